#!/bin/sh
# Usage: update.sh safe|unsafe|check
# Writes update.gz to slot b, makes that the loader's default, and reboots into it.
set -eu

write_slot() {
    zcat /work/update.gz | dd of=/dev/vda3 bs=4M iflag=fullblock conv=fsync status=none
}

# A variable is set by one write: its attributes (7: it outlasts a power cut), and then its value, in UTF-16.
switch_slot() {
    printf '\7\0\0\0b\0.\0c\0o\0n\0f\0\0\0' >/run/variable
    dd if=/run/variable of=/sys/firmware/efi/efivars/LoaderEntryDefault-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f status=none
}

safe() {
    write_slot
    switch_slot
    echo updated
    reboot
}

unsafe() {
    switch_slot
    write_slot
    echo updated
    reboot
}

# The system that runs is whole. It is the new one if that was promised.
check() {
    cd /
    echo "version $(cat etc/version) runs"
    md5sum -cs etc/md5sums
    [ ! -s "$VMQ_ACKED" ] || grep -qx 2 etc/version
}

"$@"
