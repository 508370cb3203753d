/* Replays the landed sectors of a state: directly into a raw file, through qemu-io, or into another log. */
#include "images/crash/disk.h"

#include "images/scratch.h"
#include "src/base/error.h"
#include "src/base/spawn.h"
#include "src/base/units.h"

#include <fcntl.h>
#include <unistd.h>

/* How much goes to one run of qemu-io. */
#define BATCH_WRITES 500
#define BATCH_BYTES (64 * VMQ_MIB)

typedef struct {
    const char *path;
    void *buffer;
    GError **error;
    guint disk;

    VmqFd fd; /* raw */

    VmqLogWriter *writer; /* a log */

    const char *dir; /* qcow2: a directory for the data of the writes that wait */
    GPtrArray *commands;
    guint64 waiting_bytes;
} Target;

static gboolean write_sectors(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                              const Target *target)
{
    const VmqLogEntry *write = &model->log->entries[entry];
    if (!vmq_write_log_read(model->log, write, skip, count, target->buffer, target->error))
        return FALSE;
    if (lseek(target->fd, (off_t)(write->sector + skip) * VMQ_SECTOR_SIZE, SEEK_SET) < 0)
        return vmq_fail_errno(target->error, "cannot write '%s'", target->path);
    if (!vmq_fd_write_all(target->fd, target->buffer, (gsize)count * VMQ_SECTOR_SIZE))
        return vmq_fail_errno(target->error, "cannot write '%s'", target->path);
    return TRUE;
}

/* Zeros stay holes. */
static gboolean write_raw_run(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                              gpointer data)
{
    const Target *target = data;
    if (model->log->entries[entry].disk != target->disk)
        return TRUE;
    const guint64 *hashes = model->fresh + model->hashes_at[entry];
    for (; count && !hashes[skip]; count--)
        skip++;
    while (count && !hashes[skip + count - 1])
        count--;
    if (!count)
        return TRUE;
    return write_sectors(model, entry, skip, count, target);
}

gboolean vmq_crash_write_raw(const VmqCrashModel *model, const VmqCrashState *state, guint disk,
                             const char *path, GError **error)
{
    g_autofree void *buffer = g_malloc(VMQ_LOG_MOST_READ * VMQ_SECTOR_SIZE);
    g_auto(VmqFd) fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return vmq_fail_errno(error, "cannot write '%s'", path);
    Target target = {path, buffer, error, disk, .fd = fd};
    return vmq_crash_state_walk(model, state, write_raw_run, &target);
}

static gboolean send_batch(Target *target)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "qemu-io", "-f", "qcow2", "-t", "writeback", NULL);
    for (guint i = 0; i < target->commands->len; i++)
        g_strv_builder_add_many(builder, "-c", target->commands->pdata[i], NULL);
    g_strv_builder_add_many(builder, "-c", "flush", target->path, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_ptr_array_set_size(target->commands, 0);
    target->waiting_bytes = 0;
    const VmqSpawnOptions options = {.cwd = target->dir};
    g_autofree char *output = NULL;
    return vmq_spawn_run((const char *const *)argv, &options, &output, target->error);
}

static gboolean write_qcow2_run(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                                gpointer data)
{
    Target *target = data;
    const VmqLogEntry *write = &model->log->entries[entry];
    if (write->disk != target->disk)
        return TRUE;
    const guint size = count * VMQ_SECTOR_SIZE;
    g_autofree char *path = g_strdup_printf("%s/%u", target->dir, target->commands->len);
    unlink(path);
    if (!vmq_write_log_read(model->log, write, skip, count, target->buffer, target->error))
        return FALSE;
    if (!vmq_file_write(path, target->buffer, size, target->error))
        return FALSE;
    g_ptr_array_add(target->commands,
                    g_strdup_printf("write -q -s %u %" G_GUINT64_FORMAT " %u", target->commands->len,
                                    (write->sector + skip) * VMQ_SECTOR_SIZE, size));
    target->waiting_bytes += size;
    if (target->commands->len < BATCH_WRITES && target->waiting_bytes < BATCH_BYTES)
        return TRUE;
    return send_batch(target);
}

gboolean vmq_crash_write_qcow2(const VmqCrashModel *model, const VmqCrashState *state, guint disk,
                               const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(VmqScratch) scratch = vmq_scratch_new(parent, "writes-", error);
    if (!scratch)
        return FALSE;
    g_autofree void *buffer = g_malloc(VMQ_LOG_MOST_READ * VMQ_SECTOR_SIZE);
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(g_free);
    Target target = {path, buffer, error, disk, .dir = scratch->dir, .commands = commands};
    if (!vmq_crash_state_walk(model, state, write_qcow2_run, &target))
        return FALSE;
    return !commands->len || send_batch(&target);
}

static gboolean write_log_run(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                              gpointer data)
{
    const Target *target = data;
    const VmqLogEntry *write = &model->log->entries[entry];
    if (!vmq_write_log_read(model->log, write, skip, count, target->buffer, target->error))
        return FALSE;
    const VmqLogEntry part = {.sector = write->sector + skip, .sectors = count, .disk = write->disk};
    return vmq_log_writer_add(target->writer, &part, VMQ_LOG_FUA, target->buffer, target->error);
}

gboolean vmq_crash_write_log(const VmqCrashModel *model, const VmqCrashState *state, VmqLogWriter *writer,
                             GError **error)
{
    g_autofree void *buffer = g_malloc(VMQ_LOG_MOST_READ * VMQ_SECTOR_SIZE);
    Target target = {.buffer = buffer, .error = error, .writer = writer};
    return vmq_crash_state_walk(model, state, write_log_run, &target);
}
