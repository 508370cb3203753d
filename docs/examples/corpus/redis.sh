#!/bin/sh
# A Redis server with an append-only file counts to three, and each reply is a promise. FSYNC is its appendfsync.
# KEY_SIZE is the length of the counter's name, and so decides how fast the file grows.
set -eu
key=$(printf "%0${KEY_SIZE-5}d" 0)

client() {
    redis-cli -s /tmp/redis.sock --raw "$@"
}

# Fails if the server refuses its files.
start_server() {
    redis-server --port 0 --unixsocket /tmp/redis.sock --dir /data --save '' --loglevel warning \
        --appendonly yes --appendfsync "$FSYNC" >&2 &
    until [ -S /tmp/redis.sock ] && [ "$(client ping)" = PONG ]; do
        kill -0 $!
        sleep 0.1
    done
}

stop_server() {
    client shutdown
    wait
}

setup() {
    start_server
    client set "$key" 0
    stop_server
}

workload() {
    start_server
    client -e -r 3 incr "$key"
    stop_server
}

check() {
    start_server
    found=$(client get "$key")
    stop_server
    promised=$(wc -l <"$VMQ_ACKED")
    echo "the count is $found, and $promised was promised"
    [ "$found" -ge "$promised" ]
}

"$@"
