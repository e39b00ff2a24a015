"""Time simidx's edit distance and rapidfuzz's on the same pairs, one after the other.

    go test -c -o /tmp/rerank.test ./rerank
    python bench/peers/edit_rapidfuzz.py /tmp/rerank.test

The Go benchmark writes its pairs and distances to a file. rapidfuzz must agree on
every distance. Its time is that of its fastest way: with or without score_hint, and
for distances one call a pair or one call for all pairs, which leaves out Python.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque

import rapidfuzz
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

ROUNDS = 3
SECONDS = 0.06  # a round
HINT = 31  # the smallest that rapidfuzz uses; it doubles from there


def time_simidx(binary):
    """Return the cases, and the best nanoseconds a pair by (case, mode)."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "pairs.json")
        output = subprocess.run(
            [binary, "-test.run=^$", "-test.bench=^BenchmarkEdit$", "-test.cpu=1",
             f"-test.benchtime={SECONDS}s", f"-test.count={ROUNDS}"],
            env={**os.environ, "SIMIDX_EDIT_PAIRS": path}, check=True, capture_output=True, text=True,
        ).stdout
        with open(path, encoding="utf-8") as file:
            cases = json.load(file)
    best = {}
    for name, mode, nanos in re.findall(r"BenchmarkEdit/(\S+)/(\w+)\s+\d+\s+([\d.]+) ns/op", output):
        best[name, mode] = min(float(nanos), best.get((name, mode), float("inf")))
    return cases, best


def time_way(run, pairs):
    best = float("inf")
    for _ in range(ROUNDS):
        start, passes = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < SECONDS:
            run()
            passes += 1
        best = min(best, elapsed / passes / pairs * 1e9)
    return best


def ways(mode, first, second):
    function = Levenshtein.distance if mode == "distance" else Levenshtein.editops

    def hinted():
        for a, b in zip(first, second):
            function(a, b, score_hint=HINT)

    yield "plain", lambda: deque(map(function, first, second), maxlen=0)
    yield "hinted", hinted
    if mode == "distance":
        yield "plain batch", lambda: cpdist(first, second, scorer=function)
        yield "hinted batch", lambda: cpdist(first, second, scorer=function, score_hint=HINT)


def main():
    cases, ours = time_simidx(sys.argv[1])
    print(f"| pairs | result | simidx, µs | rapidfuzz {rapidfuzz.__version__}, µs | its fastest way | ratio |")
    print("|---|---|---|---|---|---|")
    for case in cases:
        name, (first, second) = case["name"], zip(*case["pairs"])
        if list(map(Levenshtein.distance, first, second)) != case["distances"]:
            sys.exit(f"{name}: the distances differ")
        for mode in "distance", "alignment":
            theirs, way = min((time_way(run, len(first)), way) for way, run in ways(mode, first, second))
            own = ours[name, mode]
            print(f"| {name} | {mode} | {own / 1000:.4g} | {theirs / 1000:.4g} | {way} | {theirs / own:.1f}× |")


if __name__ == "__main__":
    main()
