/* The write log of a machine's disks, from QEMU's blklogwrites driver or from a VmqLogWriter. Only its index
 * is held in memory. */
#pragma once

#include "images/crash/log-format.h"
#include "src/base/files.h"

#include <stdbool.h>

/* The most sectors that one call of vmq_write_log_read takes. */
#define VMQ_LOG_MOST_READ 2048

typedef struct {
    guint64 sector;  /* on the disk */
    guint64 data;    /* where in the log its sectors begin */
    guint32 sectors; /* 0 for a flush */
    guint8 disk;
    bool is_forced; /* it needs no flush, as in a flash chip */
} VmqLogEntry;

/* Its sector, as a number that no other disk has. */
static inline guint64 vmq_log_entry_place(const VmqLogEntry *entry)
{
    return (guint64)entry->disk << VMQ_LOG_DISK_SHIFT | entry->sector;
}

typedef struct {
    char *path;
    VmqFd fd;
    /* In the order in which they completed. Discards, which a disk may ignore, are left out. */
    VmqLogEntry *entries;
    guint count;

    guint failures;      /* requests that were refused, which are left out too */
    VmqLogEntry failure; /* the first of them, if there is one */

    gboolean is_overlay; /* for the caller to set: the disks were not blank when it began */
} VmqWriteLog;

/* Indexes the log of disks of @disk_size bytes. An empty file is a log with no entries. One that is cut
 * short or makes no sense is VMQ_ERROR_BAD_LOG. */
VmqWriteLog *vmq_write_log_open(const char *path, guint64 disk_size, GError **error);
void vmq_write_log_free(VmqWriteLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqWriteLog, vmq_write_log_free)

/* How many entries were whole when the file had @size bytes. Every request that the guest had seen complete
 * by then is among them. */
guint vmq_write_log_count_at(const VmqWriteLog *log, guint64 size);

/* How many of the entries from @from up to @to are writes. */
guint vmq_write_log_count_writes(const VmqWriteLog *log, guint from, guint to);

/* Leaves out the writes that its first failure, which is a flush, should have made durable. */
void vmq_write_log_drop_unflushed(VmqWriteLog *log);

/* Reads @count sectors of @entry, after its first @skip. Several threads may do so at once. */
gboolean vmq_write_log_read(const VmqWriteLog *log, const VmqLogEntry *entry, guint32 skip, guint32 count,
                            void *buffer, GError **error);
