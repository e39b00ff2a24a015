"""Drives scikit-surprise's most accurate neighbour method as a peer:

    surprise_knn.py TRAIN.csv TEST.csv

It prints the RMSE, and the seconds taken with and without the imports.
"""
import time

started = time.perf_counter()

import csv
import sys

from surprise import Dataset, KNNBaseline, Reader, accuracy

imported = time.perf_counter()
reader = Reader(line_format="user item rating timestamp", sep=",", skip_lines=1, rating_scale=(0.5, 5))
train = Dataset.load_from_file(sys.argv[1], reader).build_full_trainset()
with open(sys.argv[2], newline="") as file:
    test = [(user, item, float(rating)) for user, item, rating, _ in list(csv.reader(file))[1:]]
model = KNNBaseline(sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False)
rmse = accuracy.rmse(model.fit(train).test(test), verbose=False)
finished = time.perf_counter()
print(f"rmse {rmse:.4f} in {finished - started:.2f} s, {finished - imported:.2f} s after imports")
