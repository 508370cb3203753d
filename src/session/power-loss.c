/* Rebuilds each disk from its base and its write log, without the writes that a power cut loses. */
#include "src/session/power-loss.h"

#include "images/crash/disk.h"
#include "images/crash/plan.h"
#include "src/machine/disks.h"
#include "src/qemu/failing-disk.h"

#include <string.h>
#include <sys/stat.h>

#define SUFFIX_BASE ".base"
#define SECTOR_SIZE 4096

/* What is known of one disk while its machine was being paused. */
typedef struct {
    guint64 log_size;      /* at the start */
    guint64 guest_flushes; /* no fewer than the guest completed since then */
    gboolean has_write_cache;
} Pause;

/* The paths of the disks that --record-writes records. */
static GStrv list_disks(const VmqMachine *machine)
{
    g_autoptr(GArray) disks = vmq_config_disks(machine->config);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (guint i = 0; i < disks->len; i++) {
        const VmqDisk *disk = &g_array_index(disks, VmqDisk, i);
        g_autofree char *path = vmq_machine_path(machine, disk->file);
        if (disk->role != VMQ_DISK_TEST)
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

gboolean vmq_power_loss_check(const VmqMachineConfig *config, GError **error)
{
    if (!config->options.record_writes) {
        vmq_fail(error, VMQ_ERROR_NOT_RECORDED,
                 "machine '%s' keeps no log of its writes, so vmq cannot tell which were not flushed",
                 config->name);
        return vmq_error_hint(error, "make it with 'vmq up %s --record-writes'", config->name);
    }
    return vmq_power_loss_check_bus(config, error);
}

gboolean vmq_power_loss_check_bus(const VmqMachineConfig *config, GError **error)
{
    if (config->hardware.disk_bus != VMQ_DISK_BUS_NVME)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_NOT_RECORDED,
             "writes to NVMe disks cannot be recorded: QEMU does not log which of them the guest forces past "
             "the cache (FUA)");
    return vmq_error_hint(error, "use a profile with 'disk-bus = virtio'");
}

static gboolean begin_logs(const VmqMachine *machine, GError **error)
{
    if (!vmq_power_loss_check(machine->config, error))
        return FALSE;
    g_auto(GStrv) disks = list_disks(machine);
    for (char **disk = disks; *disk; disk++) {
        g_autofree char *base = g_strconcat(*disk, SUFFIX_BASE, NULL);
        g_autofree char *log = g_strconcat(*disk, VMQ_SUFFIX_LOG, NULL);
        if (!vmq_file_copy(*disk, base, error) || !vmq_file_make_blank(log, 0, error))
            return FALSE;
    }
    return TRUE;
}

gboolean vmq_power_loss_prepare(const VmqMachine *machine, GError **error)
{
    return !machine->config->options.record_writes || begin_logs(machine, error);
}

/* The device with the disk at @path, in a reply to query-blockstats. With @member, what that member holds of
 * it, in a reply to query-block. */
static JsonObject *find_device(JsonNode *reply, const char *member, const char *path)
{
    g_autofree char *node = g_path_get_basename(path);
    *strchr(node, '.') = '\0';
    JsonArray *devices = JSON_NODE_HOLDS_ARRAY(reply) ? json_node_get_array(reply) : NULL;
    for (guint i = 0; devices && i < json_array_get_length(devices); i++) {
        JsonNode *element = json_array_get_element(devices, i);
        JsonObject *device = JSON_NODE_HOLDS_OBJECT(element) ? json_node_get_object(element) : NULL;
        device = member ? vmq_json_object(device, member) : device;
        if (vmq_failing_disk_is_of(vmq_json_string(device, "node-name"), node))
            return device;
    }
    return NULL;
}

/* Those that the guest has seen complete, or -1. */
static gint64 count_flushes(JsonNode *stats, const char *path)
{
    return vmq_json_int(vmq_json_object(find_device(stats, NULL, path), "stats"), "flush_operations", -1);
}

/* Only a pause leaves whole logs, but QEMU flushes when it pauses. The last flush is known for QEMU's own if
 * more were logged than the guest completed. Otherwise it stands, which loses less and is still what a disk
 * could do. */
static guint find_cut(const VmqWriteLog *log, const Pause *pause)
{
    guint64 logged = 0;
    for (guint i = vmq_write_log_count_at(log, pause->log_size); i < log->count; i++)
        logged += log->entries[i].sectors == 0;
    const gboolean last_is_qemus = logged > pause->guest_flushes && log->entries[log->count - 1].sectors == 0;
    return last_is_qemus ? log->count - 1 : log->count;
}

/* A write counts as lost if any piece of it is. */
static guint count_lost_writes(const VmqCrashModel *model, const VmqCrashState *state, guint cut)
{
    guint lost = 0;
    for (guint i = model->first_pending[cut]; i < cut; i++)
        lost += vmq_crash_count_lost(model, state, i) > 0;
    return lost;
}

/* The disk is rebuilt beside itself from its base and its log, so that a failure leaves it as a plain crash
 * would. */
static gboolean cut_disk(const char *disk, const Pause *pause, GRand *random, VmqPowerLossCounts *counts,
                         GError **error)
{
    g_autofree char *base = g_strconcat(disk, SUFFIX_BASE, NULL);
    g_autofree char *path = g_strconcat(disk, VMQ_SUFFIX_LOG, NULL);
    g_autoptr(VmqWriteLog) log = vmq_write_log_open(path, G_MAXUINT64, error);
    if (!log)
        return FALSE;
    g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, 0, SECTOR_SIZE, error);
    if (!model)
        return FALSE;
    const guint cut = find_cut(log, pause);
    g_autofree VmqCrashState *state =
        random ? vmq_crash_state_random(model, cut, random) : vmq_crash_state_new(model, cut, TRUE);
    const guint lost = count_lost_writes(model, state, cut);
    counts->pending_writes += cut - model->first_pending[cut];
    counts->lost_writes += lost;
    if (lost) {
        if (!vmq_crash_write_qcow2(model, state, 0, base, error) || !vmq_file_rename(base, disk, error))
            return FALSE;
    }
    if (!vmq_tree_remove(path, error))
        return FALSE;
    return vmq_tree_remove(base, error);
}

static guint64 log_size(const char *disk)
{
    g_autofree char *path = g_strconcat(disk, VMQ_SUFFIX_LOG, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? (guint64)status.st_size : G_MAXUINT64;
}

/* A guest can turn the cache off. Each write is then durable, though the log may show no flush. */
static gboolean has_write_cache(JsonNode *devices, const char *disk)
{
    JsonObject *cache = vmq_json_object(find_device(devices, "inserted", disk), "cache");
    return !cache || vmq_json_bool(cache, "writeback");
}

/* Pauses the guest, and fills one of @pauses for each of @disks. */
static gboolean pause_guest(const VmqGuest *guest, char *const *disks, Pause *pauses, gint64 deadline,
                            GError **error)
{
    const VmqMachine *machine = guest->machine;
    g_autoptr(JsonNode) before = vmq_client_qmp(machine, "query-blockstats", NULL, deadline, error);
    if (!before)
        return FALSE;
    for (guint i = 0; disks[i]; i++)
        pauses[i].log_size = log_size(disks[i]);
    if (!vmq_guest_qmp(guest, "stop", NULL, deadline, error))
        return FALSE;
    g_autoptr(JsonNode) after = vmq_client_qmp(machine, "query-blockstats", NULL, deadline, error);
    if (!after)
        return FALSE;
    g_autoptr(JsonNode) devices = vmq_client_qmp(machine, "query-block", NULL, deadline, error);
    if (!devices)
        return FALSE;
    for (guint i = 0; disks[i]; i++) {
        const gint64 earlier = count_flushes(before, disks[i]);
        const gint64 later = count_flushes(after, disks[i]);
        pauses[i].guest_flushes = earlier < 0 || later < earlier ? G_MAXUINT64 : (guint64)(later - earlier);
        pauses[i].has_write_cache = has_write_cache(devices, disks[i]);
    }
    return TRUE;
}

gboolean vmq_power_loss_cut(VmqGuest *guest, GRand *random, gint64 deadline, VmqPowerLossCounts *counts,
                            GError **error)
{
    g_return_val_if_fail(guest->machine->config->options.record_writes, FALSE);
    g_return_val_if_fail(counts != NULL, FALSE);
    const VmqMachine *machine = guest->machine;
    /* If this command fails or is killed before QEMU has ended, a guest that was running goes on. */
    g_auto(VmqFd) resumer = -1;
    if (guest->state->run_state == VMQ_STATE_RUNNING)
        resumer = vmq_client_connect(machine, VMQ_CONNECT_PAUSE, NULL);
    g_auto(GStrv) disks = list_disks(machine);
    g_autofree Pause *pauses = g_new0(Pause, g_strv_length(disks) + 1);
    g_debug("%s: waiting for QEMU to pause and end, for a power cut", machine->name);
    if (!pause_guest(guest, disks, pauses, deadline, error))
        return FALSE;
    if (!vmq_client_end(machine, vmq_outcome_word(VMQ_OUTCOME_CRASH), "its power was cut", error))
        return FALSE;
    vmq_fd_close(&resumer);
    *counts = (VmqPowerLossCounts){0};
    for (guint i = 0; disks[i]; i++)
        if (pauses[i].has_write_cache && !cut_disk(disks[i], &pauses[i], random, counts, error))
            return FALSE;
    return TRUE;
}
