#!/bin/bash
# Times whole jobs: simidx on PostgreSQL, and datasketch on a Redis of its own.
#
#   .ci/databases postgres bench/peers/redis.sh SIMIDX CORPUS
#
# PATH must have redis-server, and a python with datasketch, redis and xxhash.
set -euo pipefail
simidx=$1 corpus=$2 work=$(mktemp -d) TIMEFORMAT='%R s'
export REDIS_PORT=${REDIS_PORT:-26379}
# Redis keeps nothing on disk, which is its fastest.
redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --dir "$work" --save '' >"$work/log" &
redis=$!
trap 'kill $redis; rm -rf "$work"' EXIT

time "$simidx" add "$corpus" --index "$SIMIDX_TEST_POSTGRES&index=add$$"
time "$simidx" dedup "$corpus" -o "$work/simidx.jsonl" --index "$SIMIDX_TEST_POSTGRES&index=dedup$$"
grep -q 'Ready to accept' "$work/log"
time python -B "$(dirname "$0")/datasketch_redis.py" dedup "$corpus" "$work/datasketch.jsonl" word:3 0.8
echo "datasketch kept $(wc -l <"$work/datasketch.jsonl")"
