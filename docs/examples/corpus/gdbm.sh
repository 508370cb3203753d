#!/bin/sh
# GDBM stores three keys, and promises each. OPTION is given to gdbmtool, and AFTER is its command after each store.
set -eu

setup() {
    gdbmtool --newdb db store key0 value
}

workload() {
    for key in key1 key2 key3; do
        echo "set errorexit"
        echo "store $key value"
        echo "${AFTER-}"
        echo "shell echo $key"
    done | gdbmtool ${OPTION:+"$OPTION"} db
}

check() {
    gdbmtool --read-only db list >/tmp/dump
    for key in key0 $(cat "$VMQ_ACKED"); do
        echo "looking for $key"
        grep -x "$key value" /tmp/dump
    done
}

"$@"
