#!/bin/sh
# usage: lvm.sh make|open
# ext4 on a logical volume that takes all the disks.
# shellcheck disable=SC2086 # $VMQ_DISKS is a list
set -e
if [ "$1" = make ]; then
    vgcreate pool $VMQ_DISKS
    lvcreate --name data --extents 100%FREE pool
    mkfs.ext4 -q /dev/pool/data
else
    vgchange -ay pool
    mount /dev/pool/data /data
fi
