#!/bin/sh
# usage: luks.sh make|open
# ext4 in an encrypted volume. The cheap key derivation is only for tests: it saves seconds in each state.
set -e
if [ "$1" = make ]; then
    echo secret | cryptsetup luksFormat --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$VMQ_DISKS"
fi
echo secret | cryptsetup open "$VMQ_DISKS" vault
if [ "$1" = make ]; then
    mkfs.ext4 -q /dev/mapper/vault
else
    mount /dev/mapper/vault /data
fi
