#!/bin/sh
# Usage: make-disk.sh. Writes disk.raw and update.gz here, with no privileges.
# The disk has systemd-boot, version 1 of a system in slot a, and an empty slot b. The update is version 2.
set -eu
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$0")
parts=$(mktemp -d ./parts.XXXXXX)
trap 'rm -rf "$parts"' EXIT
esp_mib=40
slot_mib=12

export_image() {
    vmq image export "$1" "$parts/$1" >/dev/null
    qemu-img convert -O raw "$parts/$1/disk.qcow2" "$parts/$1.raw"
}

# usage: make_slot VERSION
make_slot() {
    echo "$1" >"$parts/root/etc/version"
    (cd "$parts/root" && find etc/version etc/vmq usr -type f -exec md5sum {} + >etc/md5sums)
    mke2fs -q -t ext4 -b 4096 -d "$parts/root" "$parts/slot-$1" "${slot_mib}M" >/dev/null
}

# usage: place FILE MEBIBYTE
place() {
    dd if="$1" of=disk.raw bs=1M seek="$2" conv=notrunc,sparse status=none
}

# The system is tiny's: busybox and vmq's agent.
export_image tiny
mkdir "$parts/root"
debugfs -R "rdump / $parts/root" "$parts/tiny.raw" 2>/dev/null
rm -r "$parts"/root/usr/lib/modules "$parts"/root/usr/lib/*-linux-gnu
make_slot 1
make_slot 2
gzip <"$parts/slot-2" >update.gz

# The kernel is debian's, which has the module for UEFI variables.
export_image debian
mkdir -p "$parts/initrd" "$parts/esp/EFI/BOOT" "$parts/esp/loader/entries"
release=$(debugfs -R 'ls -p /usr/lib/modules' "$parts/debian.raw" 2>/dev/null | cut -d/ -f6 | grep '^[0-9]')
debugfs -R "cat /usr/lib/modules/$release/kernel/fs/efivarfs/efivarfs.ko" "$parts/debian.raw" \
    >"$parts/initrd/efivarfs.ko" 2>/dev/null
install "$here/init" "$parts/initrd"
(cd "$parts/initrd" && printf '%s\n' * | ../root/usr/bin/busybox cpio -o -H newc >../esp/initrd-ab)
cp "$parts/debian/kernel" "$parts/debian/initrd" "$parts/esp"

cp /usr/lib/systemd/boot/efi/systemd-bootx64.efi "$parts/esp/EFI/BOOT/BOOTX64.EFI"
echo 'default a.conf' >"$parts/esp/loader/loader.conf"
for slot in a:/dev/vda2 b:/dev/vda3; do
    printf '%s\n' 'linux /kernel' 'initrd /initrd' 'initrd /initrd-ab' \
        "options console=ttyS0 quiet no_timer_check tsc=reliable cryptomgr.notests slot=${slot#*:}" \
        >"$parts/esp/loader/entries/${slot%:*}.conf"
done
mformat -C -F -T $((esp_mib * 2048)) -i "$parts/esp.raw" ::
mcopy -s -i "$parts/esp.raw" "$parts"/esp/* ::

rm -f disk.raw
truncate -s $((1 + esp_mib + 2 * slot_mib + 1))M disk.raw
printf '%s\n' 'label: gpt' "1MiB,${esp_mib}MiB,U" ",${slot_mib}MiB,L" ",${slot_mib}MiB,L" | sfdisk -q disk.raw
place "$parts/esp.raw" 1
place "$parts/slot-1" $((1 + esp_mib))
