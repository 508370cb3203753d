#!/bin/sh
# Runs in a Linux guest. With VMQ_ACTION=fill, it uses up the space of each file system on the disk whose serial
# number is VMQ_SERIAL. With VMQ_ACTION=free, it gives that back. It exits with 3 if none is mounted.
export LC_ALL=C

# ATA and NVMe pad their serial numbers, and ATA's has a header. A tool that cannot run, as on a failing root
# disk, must not pass for a disk that is not mounted.
find_disk() {
    for file in /sys/block/vd*/serial /sys/block/nvme*/device/serial /sys/block/sd*/device/vpd_pg80; do
        [ -e "$file" ] || continue
        case $file in
        */serial) read -r serial <"$file" ;;
        *) serial=$(tail -c +5 "$file" | tr -d ' \0') || exit 1 ;;
        esac
        disk=${file#/sys/block/}
        disk=${disk%%/*}
        [ "$serial" = "$VMQ_SERIAL" ] && return
    done
    return 1
}

# Adds a device to $devices, by name and number, with its partitions and what is built on it, such as LUKS or LVM.
add_device() {
    read -r number <"/sys/class/block/$1/dev"
    devices="$devices /dev/$1 $number "
    for above in /sys/class/block/"$1"/"$1"* /sys/class/block/"$1"/holders/*; do
        [ ! -e "$above/dev" ] || add_device "${above##*/}"
    done
}

is_on_disk() {
    case $devices in *" $1 "*) return 0 ;; esac
    return 1
}

# reserve FILE: takes most of the space without writing to it, where the file system can.
reserve() {
    step=$(($(stat -f -c '%f * %S' .)))
    while [ "$step" -ge 1048576 ]; do
        fallocate -o "$(stat -c %s "$1")" -l "$step" "$1" 2>/dev/null && continue
        [ "$(stat -f -c %a .)" -gt 0 ] || break
        step=$((step / 2))
    done
}

# A file's size has a limit, and a sync can release space, so this goes on until a new file stays empty. The data
# is random, for a file system that compresses.
fill() {
    count=0
    while file=.vmq-full.$((count += 1)); do
        [ ! -e "$file" ] || continue
        sync -f .
        if said=$({ true >"$file"; } 2>&1); then
            reserve "$file"
            said=$(dd if=/dev/urandom bs=65536 2>&1 >>"$file")
        fi
        [ -s "$file" ] || break
    done
    rm -f "$file"
    case $said in *'No space left'*) return 0 ;; esac
    echo "$PWD: $said" >&2
    return 1
}

# Some file systems release blocks only when the deletion is on the disk.
free() {
    rm -f .vmq-full.* && sync -f .
}

# Reads the lines of mountinfo.
visit_mounts() {
    status=3
    while read -r id _ number _ dir options rest; do
        # shellcheck disable=SC2086 # the type, the source and the file system's own options
        set -- ${rest#*- }
        # Btrfs has device numbers of its own.
        is_on_disk "$number" || { [ "$1" = btrfs ] && is_on_disk "$(readlink -f "$2")"; } || continue
        case "$VMQ_ACTION $options, $3," in 'fill ro,'* | 'fill '*' ro,'*) continue ;; esac
        dir=$(printf %b "$dir")
        # Another mount may hide this one.
        { [ -d "$dir" ] && grep -q "^mnt_id:[[:space:]]*$id\$" /proc/self/fdinfo/3 3<"$dir"; } || continue
        cd "$dir" || return 1
        if [ "$VMQ_ACTION" = fill ]; then fill; else free; fi || return 1
        status=0
    done
    return $status
}

find_disk || exit 3
devices=
add_device "$disk"
# The kernel writes a space in a path as \040, and printf reads \0040.
mounts=$(sed 's/\\/\\0/g' /proc/self/mountinfo) || exit 1
printf '%s\n' "$mounts" | visit_mounts
