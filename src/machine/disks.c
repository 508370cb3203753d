/* Derives a machine's disks from its options. */
#include "src/machine/disks.h"

#include "src/base/units.h"
#include "src/machine/layout.h"

/* Beyond the RAM, for the swap header and what is already swapped out. */
#define SWAP_SLACK (64 * VMQ_MIB)

static VmqDisk extra_disk(const VmqMachineConfig *config, guint index)
{
    const char *given = config->options.disks.items[index];
    VmqDisk disk = {.role = VMQ_DISK_EXTRA, .recorded = config->options.record_writes};
    g_snprintf(disk.node, sizeof disk.node, "disk%u", index + 1);
    g_snprintf(disk.file, sizeof disk.file, VMQ_FILE_DISK, index + 1);
    if (g_path_is_absolute(given))
        disk.source = given;
    else
        vmq_parse_size(given, &disk.size, NULL);
    return disk;
}

static VmqDisk test_disk(const VmqMachineConfig *config, guint index)
{
    VmqDisk disk = {VMQ_DISK_TEST, "data", .size = config->added.test_disk_size};
    if (index > 0)
        g_snprintf(disk.node, sizeof disk.node, "data%u", index + 1);
    g_snprintf(disk.file, sizeof disk.file, "%s" VMQ_SUFFIX_RAW, disk.node);
    return disk;
}

GArray *vmq_config_disks(const VmqMachineConfig *config)
{
    GArray *disks = g_array_new(FALSE, FALSE, sizeof(VmqDisk));
    const gboolean recorded = config->options.record_writes;
    if (config->digest) {
        const VmqDisk root = {VMQ_DISK_ROOT, "root", VMQ_FILE_ROOT, .size = config->options.root_size,
                              .recorded = recorded};
        g_array_append_val(disks, root);
    }
    if (config->has_swap) {
        const VmqDisk swap = {VMQ_DISK_SWAP, "swap", VMQ_FILE_SWAP,
                              .size = vmq_config_memory(config) + SWAP_SLACK, .recorded = recorded};
        g_array_append_val(disks, swap);
    }
    for (guint i = 0; i < config->options.disks.count; i++) {
        const VmqDisk extra = extra_disk(config, i);
        g_array_append_val(disks, extra);
    }
    for (guint i = 0; config->added.test_disk_size && i <= config->added.more_test_disks; i++) {
        const VmqDisk test = test_disk(config, i);
        g_array_append_val(disks, test);
    }
    return disks;
}

GArray *vmq_config_tested_disks(const VmqMachineConfig *config)
{
    const gboolean are_own = config->added.tests_own_disks;
    GArray *disks = vmq_config_disks(config);
    for (guint i = disks->len; i-- > 0;) {
        const VmqDiskRole role = g_array_index(disks, VmqDisk, i).role;
        if (role == VMQ_DISK_SWAP || (role != VMQ_DISK_TEST && !are_own))
            g_array_remove_index(disks, i);
    }
    const VmqDisk flash = {VMQ_DISK_FLASH, VMQ_NODE_VARS, VMQ_FILE_VARS, .size = 0};
    if (are_own && config->options.firmware == VMQ_FIRMWARE_UEFI)
        g_array_append_val(disks, flash);
    return disks;
}

int vmq_config_find_logged_disk(const VmqMachineConfig *config, const char *node)
{
    g_autoptr(GArray) disks = vmq_config_tested_disks(config);
    for (guint i = 0; config->added.test_disk_recorded && i < disks->len; i++)
        if (g_str_equal(g_array_index(disks, VmqDisk, i).node, node))
            return (int)i;
    return -1;
}

gboolean vmq_disk_is_raw(const VmqDisk *disk)
{
    return disk->role == VMQ_DISK_TEST || disk->role == VMQ_DISK_FLASH;
}

GStrv vmq_config_written_files(const VmqMachineConfig *config)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_autoptr(GArray) disks = vmq_config_disks(config);
    for (guint i = 0; i < disks->len; i++)
        g_strv_builder_add(files, g_array_index(disks, VmqDisk, i).file);
    if (config->options.firmware == VMQ_FIRMWARE_UEFI)
        g_strv_builder_add(files, VMQ_FILE_VARS);
    return g_strv_builder_end(files);
}
