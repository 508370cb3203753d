#!/bin/sh
# usage: faults.sh CASE FS [OPTION...]
# Runs one row of faults.txt under all three faults, and reports every failure. The options go to `vmq power-test`.
set -eu
here=$(dirname "$0")
name=${1:?usage: faults.sh CASE FS [OPTION...]}
fs=${2:?usage: faults.sh CASE FS [OPTION...]}
shift 2

row=$(awk -v name="$name" -v fs="$fs" '$1 == name && $2 == fs' "$here/faults.txt")
if [ -z "$row" ]; then
    echo "faults.sh: faults.txt has no case '$name' on '$fs'" >&2
    exit 2
fi
read -r _ _ _ _ _ states variable <<END
$row
END

exec "$here/run.sh" "$name" --fs "$fs" --fault write-error --fault flush-error --fault full --keep-going \
    --states "$states" ${variable:+--env "$variable"} "$@"
