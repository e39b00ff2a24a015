"""Drives datasketch as a peer, on all cores:

    datasketch_lsh.py dedup|build|query|pairs INPUT OUTPUT SHINGLE THRESHOLD
"""
import json
import multiprocessing
import re
import statistics
import sys
import time

from datasketch import LeanMinHash, MinHash, MinHashLSH
from xxhash import xxh32_intdigest

job, source, output, shingle, threshold = sys.argv[1:]
unit, size = shingle.split(":")
size, threshold = int(size), float(threshold)
TOKEN = re.compile(r"[\u3041-\u9fff]|[^\W_\u3041-\u9fff]+")
# Copying an empty sketch reuses its permutations, as MinHash.bulk does.
EMPTY = MinHash(num_perm=128, hashfunc=xxh32_intdigest)


def sketch(text):
    tokens = TOKEN.findall(text.lower())
    if unit == "char":
        joined = " ".join(tokens)
        shingles = {joined[i : i + size] for i in range(max(1, len(joined) - size + 1))}
    else:
        shingles = set(map(" ".join, zip(*(tokens[i:] for i in range(size))))) or {" ".join(tokens)}
    result = EMPTY.copy()
    result.update_batch([s.encode() for s in shingles])
    return result


def sign(line):
    record = json.loads(line)
    return record["id"], LeanMinHash(sketch(record["text"]))


def main():
    with open(source, "rb") as file:
        lines = file.readlines()
    with multiprocessing.get_context("fork").Pool() as pool, open(output, "wb") as out:
        signed = pool.imap(sign, lines, chunksize=256)
        index = MinHashLSH(threshold=threshold, num_perm=128)
        for line, (key, signature) in zip(lines, signed):
            if job == "pairs":
                for match in index.query(signature):
                    out.write(json.dumps({"a": match, "b": key}).encode() + b"\n")
            elif job == "dedup":
                if index.query(signature):
                    continue
                out.write(line)
            index.insert(key, signature, check_duplication=False)
    if job == "query":
        texts = [json.loads(line)["text"] for line in lines[:: max(1, len(lines) // 2000)]]
        for _ in range(2):
            times = []
            for text in texts:
                start = time.perf_counter()
                index.query(sketch(text))
                times.append(time.perf_counter() - start)
        print(statistics.median(times))


if __name__ == "__main__":
    main()
