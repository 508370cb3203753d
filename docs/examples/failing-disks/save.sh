#!/bin/sh
# usage: save.sh in-place|rename
# Replaces the file "settings". Both ways stop at the first error, but only a rename keeps the old file until then.
set -eu

case $1 in
in-place)
    echo colour=blue >settings
    sync settings
    ;;
rename)
    echo colour=blue >settings.new
    sync settings.new
    mv settings.new settings
    sync .
    ;;
*) exit 2 ;;
esac
echo saved
