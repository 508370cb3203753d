/* Gives each disk and CD its block nodes, its place on a bus and its place in the boot order. */
#include "src/qemu/argv-storage.h"

#include "src/base/files.h"
#include "src/machine/cloud-seed.h"
#include "src/machine/disks.h"
#include "src/machine/layout.h"

/* QEMU 7.2 can garble its log when zeros are written beside another request, so a recorded disk does not
 * offer that. Merged requests can have so many parts that, with the log's header, they exceed IOV_MAX. */
#define PLAIN_WRITES_ONLY ",write-zeroes=off,discard=off,request-merging=off"

/* The file is the test's own, and the host need never sync it. */
static JsonObject *scratch_file(const char *path)
{
    JsonObject *file = vmq_json_new("driver", "file", "filename", path, NULL);
    JsonObject *cache = json_object_new();
    json_object_set_boolean_member(cache, "no-flush", TRUE);
    json_object_set_object_member(file, "cache", cache);
    return file;
}

/* Logs the requests to the node @inner. Takes @log, the options of the node that gets them. */
static void add_recorder(VmqArgv *b, const char *node, const char *inner, JsonObject *log)
{
    g_autoptr(JsonObject) options =
        vmq_json_new("driver", "blklogwrites", "node-name", node, "file", inner, NULL);
    json_object_set_object_member(options, "log", log);
    json_object_set_int_member(options, "log-sector-size", 512);
    json_object_set_int_member(options, "log-super-update-interval", 1);
    vmq_argv_add_json(b, "-blockdev", options);
}

/* The board's own ATA controller has six ports on q35, and two pairs on pc. The caller frees the result. */
static char *take_ata_slot(VmqArgv *b, const char *device)
{
    const guint units = b->board == VMQ_BOARD_Q35 ? 1 : 2;
    const guint slot = b->ata_slots++;
    return g_strdup_printf("%s,bus=ide.%u,unit=%u", device, slot / units, slot % units);
}

/* The caller frees the disk's device and place. */
static char *take_disk_slot(VmqArgv *b, const VmqDisk *disk)
{
    if (vmq_hardware_has_ata_disks(b->hardware))
        return take_ata_slot(b, "ide-hd");
    if (b->hardware->disk_bus == VMQ_DISK_BUS_NVME)
        return g_strdup("nvme");
    const gboolean is_logged =
        disk->recorded || vmq_config_find_logged_disk(b->launch->config, disk->node) >= 0;
    return g_strconcat("virtio-blk-pci", is_logged ? PLAIN_WRITES_ONLY : "", NULL);
}

static void add_test_node(VmqArgv *b, const VmqDisk *disk, const char *path)
{
    if (vmq_argv_add_logged_raw(b, disk->node))
        return;
    g_autoptr(JsonObject) options = scratch_file(path);
    vmq_json_set_string(options, "node-name", disk->node);
    vmq_argv_add_json(b, "-blockdev", options);
}

/* Adds the disk's file, and above it whatever stands between that and the guest. */
static void add_block_nodes(VmqArgv *b, const VmqDisk *disk)
{
    g_autofree char *path = vmq_path(b->launch->dir, disk->file);
    if (disk->role == VMQ_DISK_TEST) {
        add_test_node(b, disk, path);
        return;
    }
    const int number = vmq_config_find_logged_disk(b->launch->config, disk->node);
    g_autofree char *file_node = g_strconcat(disk->node, disk->recorded || number >= 0 ? "-inner" : "", NULL);
    g_autofree char *log = g_strconcat(path, VMQ_SUFFIX_LOG, NULL);
    vmq_argv_add_block_node(b, file_node, "qcow2", path, FALSE);
    if (number >= 0)
        add_recorder(b, disk->node, file_node, vmq_argv_logged_disk((guint)number));
    else if (disk->recorded)
        add_recorder(b, disk->node, file_node, scratch_file(log));
}

static void add_bootable_device(VmqArgv *b, const VmqDisk *disk, guint boot_index)
{
    g_autofree char *device = take_disk_slot(b, disk);
    vmq_argv_add(b, "-device", "%s,drive=%s,serial=vmq-%s,bootindex=%u", device, disk->node, disk->node,
                 boot_index);
}

static void add_disks(VmqArgv *b)
{
    gboolean awaits_loader =
        b->options->disks.count > 0 && b->hardware->boot_from == VMQ_BOOT_FROM_FIRST_EXTRA_DISK;
    const guint loader_index = b->boot_index;
    if (awaits_loader)
        b->boot_index++;
    g_autoptr(GArray) disks = vmq_config_disks(b->launch->config);
    for (guint i = 0; i < disks->len; i++) {
        const VmqDisk *disk = &g_array_index(disks, VmqDisk, i);
        add_block_nodes(b, disk);
        if (disk->role == VMQ_DISK_TEST) {
            vmq_argv_add(b, "-device", "virtio-blk-pci,drive=%s,serial=vmq-%s" PLAIN_WRITES_ONLY, disk->node,
                         disk->node);
        } else if (disk->role == VMQ_DISK_EXTRA && awaits_loader) {
            add_bootable_device(b, disk, loader_index);
            awaits_loader = FALSE;
        } else {
            add_bootable_device(b, disk, b->boot_index++);
        }
    }
}

/* Adds whatever drive @number, from 1, hangs on. The caller frees the drive's device and place. */
static char *take_cd_slot(VmqArgv *b, guint number)
{
    if (b->hardware->cd_bus == VMQ_CD_BUS_USB) {
        vmq_argv_add(b, "-device", "usb-bot,id=usb-cd%u,bus=usb.0", number);
        return g_strdup_printf("scsi-cd,bus=usb-cd%u.0", number);
    }
    if (b->board != VMQ_BOARD_VIRT)
        return take_ata_slot(b, "ide-cd");
    if (number == 1)
        vmq_argv_add(b, "-device", "virtio-scsi-pci,id=scsi");
    return g_strdup("scsi-cd,bus=scsi.0");
}

/* There is always one drive, so that machines with and without a CD have the same hardware. */
static void add_cds(VmqArgv *b)
{
    const guint count = b->options->isos.count;
    const guint drives = count + b->launch->config->added.empty_cd_drives;
    for (guint i = 1; i <= MAX(drives, 1); i++) {
        g_autofree char *node = g_strdup_printf("cd%u", i);
        g_autofree char *path = g_strdup_printf("%s/" VMQ_FILE_CD, b->launch->dir, i);
        g_autofree char *device = take_cd_slot(b, i);
        if (count)
            vmq_argv_add_block_node(b, node, "raw", path, TRUE);
        vmq_argv_add(b, "-device", "%s,id=drive-%s,bootindex=%u%s%s", device, node, b->boot_index++,
                     count ? ",drive=" : "", count ? node : "");
    }
}

static void add_shares(VmqArgv *b)
{
    g_autoptr(GPtrArray) shares = vmq_config_shares(b->launch->config);
    for (guint i = 0; i < shares->len; i++) {
        const VmqShare *share = shares->pdata[i];
        g_autofree char *path = vmq_argv_escape(share->path);
        if (*path)
            vmq_argv_add(b, "-fsdev", "local,id=%s,security_model=none,multidevs=remap,readonly=%s,path=%s",
                         share->tag, share->writable ? "off" : "on", path);
        else
            vmq_argv_add(b, "-fsdev", "synth,id=%s", share->tag);
        vmq_argv_add(b, "-device", "virtio-9p-pci,fsdev=%s,mount_tag=%s", share->tag, share->tag);
    }
}

/* It comes after the other disks, so that they have the same names with and without it. */
static void add_modules(VmqArgv *b)
{
    if (!b->options->modules)
        return;
    g_autofree char *path = vmq_path(b->launch->dir, VMQ_FILE_MODULES);
    vmq_argv_add_block_node(b, "modules", "raw", path, TRUE);
    vmq_argv_add(b, "-device", "virtio-blk-pci,drive=modules,serial=vmq-modules");
}

void vmq_argv_add_storage(VmqArgv *b)
{
    add_disks(b);
    add_modules(b);
    add_cds(b);
    add_shares(b);
}

/* On a SATA bus the seed can appear after cloud-init has looked for it. The serial number keeps cloud-init
 * from probing the network for other sources. */
void vmq_argv_add_seed(VmqArgv *b)
{
    if (!vmq_seed_is_wanted(b->launch->config))
        return;
    g_autofree char *path = vmq_path(b->launch->dir, VMQ_FILE_SEED);
    vmq_argv_add_block_node(b, "seed", "raw", path, TRUE);
    vmq_argv_add(b, "-device", "virtio-blk-pci,drive=seed,serial=vmq-seed");
    vmq_argv_add(b, "-smbios", "type=1,serial=ds=nocloud");
}
