#!/bin/sh
# usage: mirror.sh make|open
# ext4 on an md mirror. The disks are blank, and so need no first sync.
# shellcheck disable=SC2086 # $VMQ_DISKS is a list
set -e
if [ "$1" = make ]; then
    mdadm --create /dev/md0 --run --level 1 --raid-devices 2 --assume-clean $VMQ_DISKS
    mkfs.ext4 -q /dev/md0
else
    mdadm --assemble /dev/md0 --run $VMQ_DISKS
    mount /dev/md0 /data
fi
