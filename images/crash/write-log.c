/* Indexes and checks a log in the dm-log-writes format. */
#include "images/crash/write-log.h"

#include "src/base/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_ENTRIES (1 << 28)

static gboolean fail_bad(const VmqWriteLog *log, const char *what, guint64 offset, GError **error)
{
    return vmq_fail(error, VMQ_ERROR_BAD_LOG, "the write log '%s' %s, at byte %" G_GUINT64_FORMAT, log->path,
                    what, offset);
}

static gboolean read_at(const VmqWriteLog *log, guint64 offset, void *buffer, gsize size, GError **error)
{
    const gssize count = pread(log->fd, buffer, size, (off_t)offset);
    if (count < 0)
        return vmq_fail_errno(error, "cannot read '%s'", log->path);
    if ((gsize)count != size)
        return fail_bad(log, "is cut short", offset + count, error);
    return TRUE;
}

static gboolean read_header(const VmqWriteLog *log, guint64 offset, VmqLogHeader *header, GError **error)
{
    if (!read_at(log, offset, header, sizeof *header, error))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(header->word); i++) {
        header->word[i] = GUINT64_FROM_LE(header->word[i]);
        if (i >= 4 && header->word[i])
            return fail_bad(log, "is corrupt", offset, error);
    }
    return TRUE;
}

/* FALSE if @header makes no sense. */
static gboolean parse_entry(const VmqLogHeader *header, guint64 disk_sectors, VmqLogEntry *entry)
{
    const guint64 disk = header->word[0] >> VMQ_LOG_DISK_SHIFT;
    const guint64 sector = header->word[0] - (disk << VMQ_LOG_DISK_SHIFT);
    const guint64 sectors = header->word[1];
    const guint64 kind = header->word[2] & ~(guint64)VMQ_LOG_FAILED;
    *entry = (VmqLogEntry){.sector = sector,
                           .sectors = (guint32)sectors,
                           .disk = (guint8)disk,
                           .is_forced = kind == VMQ_LOG_FUA};
    if (disk >= VMQ_LOG_MOST_DISKS)
        return FALSE;
    if (kind == VMQ_LOG_FLUSH)
        return sectors == 0;
    return (kind == VMQ_LOG_WRITE || kind == VMQ_LOG_FUA || kind == VMQ_LOG_DISCARD) && sectors > 0 &&
           sectors <= G_MAXUINT32 && sector < disk_sectors && sectors <= disk_sectors - sector;
}

/* QEMU's count of entries can lag behind, so the file's end decides, and the count is only a minimum. */
static gboolean scan(VmqWriteLog *log, guint64 size, guint64 disk_size, GArray *entries, GError **error)
{
    VmqLogHeader header;
    if (!read_header(log, 0, &header, error))
        return FALSE;
    if (header.word[0] != VMQ_LOG_MAGIC || header.word[1] != VMQ_LOG_VERSION ||
        header.word[3] != VMQ_SECTOR_SIZE)
        return fail_bad(log, "is not in the format of dm-log-writes", 0, error);
    const guint64 promised = header.word[2];
    guint64 offset = VMQ_SECTOR_SIZE;
    for (guint64 seen = 0; offset < size || seen < promised; seen++) {
        if (!read_header(log, offset, &header, error))
            return FALSE;
        VmqLogEntry entry;
        if (!parse_entry(&header, disk_size / VMQ_SECTOR_SIZE, &entry) || seen == MOST_ENTRIES)
            return fail_bad(log, "is corrupt", offset, error);
        offset += VMQ_SECTOR_SIZE;
        entry.data = offset;
        if ((header.word[2] & VMQ_LOG_FAILED) && log->failures++ == 0)
            log->failure = entry;
        if (header.word[2] & (VMQ_LOG_DISCARD | VMQ_LOG_FAILED))
            continue;
        g_array_append_val(entries, entry);
        offset += header.word[1] * VMQ_SECTOR_SIZE;
    }
    if (offset != size)
        return fail_bad(log, "is cut short", size, error);
    return TRUE;
}

VmqWriteLog *vmq_write_log_open(const char *path, guint64 disk_size, GError **error)
{
    g_autoptr(VmqWriteLog) log = g_new(VmqWriteLog, 1);
    *log = (VmqWriteLog){.path = g_strdup(path), .fd = open(path, O_RDONLY | O_CLOEXEC)};
    struct stat status;
    if (log->fd < 0 || fstat(log->fd, &status) != 0) {
        vmq_fail_errno(error, "cannot read '%s'", path);
        return NULL;
    }
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(VmqLogEntry));
    if (status.st_size && !scan(log, status.st_size, disk_size, entries, error))
        return NULL;
    log->count = entries->len;
    log->entries = g_array_steal(entries, NULL);
    return g_steal_pointer(&log);
}

void vmq_write_log_free(VmqWriteLog *log)
{
    vmq_fd_close(&log->fd);
    g_free(log->entries);
    g_free(log->path);
    g_free(log);
}

guint vmq_write_log_count_at(const VmqWriteLog *log, guint64 size)
{
    guint low = 0;
    for (guint high = log->count; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (log->entries[middle].data + (guint64)log->entries[middle].sectors * VMQ_SECTOR_SIZE <= size)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

guint vmq_write_log_count_writes(const VmqWriteLog *log, guint from, guint to)
{
    guint writes = 0;
    for (guint i = from; i < to; i++)
        writes += log->entries[i].sectors > 0;
    return writes;
}

void vmq_write_log_drop_unflushed(VmqWriteLog *log)
{
    g_return_if_fail(log->failures > 0);
    const guint8 disk = log->failure.disk;
    const guint to = vmq_write_log_count_at(log, log->failure.data);
    guint kept = to;
    while (kept > 0 && (log->entries[kept - 1].disk != disk || log->entries[kept - 1].sectors > 0))
        kept--;
    for (guint i = kept; i < log->count; i++)
        if (i >= to || log->entries[i].disk != disk || log->entries[i].is_forced)
            log->entries[kept++] = log->entries[i];
    log->count = kept;
}

gboolean vmq_write_log_read(const VmqWriteLog *log, const VmqLogEntry *entry, guint32 skip, guint32 count,
                            void *buffer, GError **error)
{
    return read_at(log, entry->data + (guint64)skip * VMQ_SECTOR_SIZE, buffer, (gsize)count * VMQ_SECTOR_SIZE,
                   error);
}
