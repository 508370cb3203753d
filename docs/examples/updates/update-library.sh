#!/bin/sh
# Usage: update-library.sh cp|cat|dd|rename [NEW]
# Installs NEW as libkmod, without which systemd does not start. The default is a copy of the present one.
set -eu
library=$(realpath /usr/lib/*/libkmod.so.2)
new=${2:-/run/libkmod.new}
[ $# -gt 1 ] || cp "$library" "$new"

case $1 in
cp) cp "$new" "$library" ;;
cat) cat "$new" >"$library" ;;
dd) dd if="$new" of="$library" bs=32k conv=notrunc status=none ;;
rename)
    cp "$new" "$library.new"
    sync "$library.new"
    mv "$library.new" "$library"
    ;;
*) exit 2 ;;
esac
sync "$library" "${library%/*}"
echo updated
