"""Drives datasketch's one-pass dedup on Redis, signing on all cores:

    datasketch_redis.py dedup INPUT OUTPUT SHINGLE THRESHOLD

Redis is at 127.0.0.1, on the port in REDIS_PORT. The session buffers of
datasketch do not suit one pass, as a query cannot see what they hold.
"""
import multiprocessing
import os
import uuid

from datasketch import MinHashLSH

from datasketch_lsh import output, sign, source, threshold


def main():
    with open(source, "rb") as file:
        lines = file.readlines()
    server = {"host": "127.0.0.1", "port": int(os.environ["REDIS_PORT"])}
    storage = {"type": "redis", "basename": uuid.uuid4().hex[:11].encode(), "redis": server}
    with multiprocessing.get_context("fork").Pool() as pool, open(output, "wb") as out:
        index = MinHashLSH(threshold=threshold, num_perm=128, storage_config=storage)
        for line, (key, signature) in zip(lines, pool.imap(sign, lines, chunksize=256)):
            if not index.query(signature):
                index.insert(key, signature, check_duplication=False)
                out.write(line)


if __name__ == "__main__":
    main()
