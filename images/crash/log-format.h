/* What the writer and the reader of a write log agree on. It is the kernel's dm-log-writes format with
 * sectors of 512 bytes, and two additions: several disks, and requests that failed. */
#pragma once

#include <glib.h>

#define VMQ_SECTOR_SIZE 512
#define VMQ_LOG_MAGIC G_GUINT64_CONSTANT(0x6a736677736872)
#define VMQ_LOG_VERSION 1

/* The bits of an entry's sector from this one on are the number of its disk, from 0. */
#define VMQ_LOG_DISK_SHIFT 48
#define VMQ_LOG_MOST_DISKS 32

typedef enum {
    VMQ_LOG_WRITE = 0,
    VMQ_LOG_FLUSH = 1,
    VMQ_LOG_FUA = 2, /* a write that is durable at once */
    VMQ_LOG_DISCARD = 4,
    VMQ_LOG_FAILED = 256, /* the write or flush was refused, and no data follows */
} VmqLogFlags;

/* Little-endian. The log's first sector has the magic, the version, the count of entries and the size of a
 * sector. Each entry begins with its sector, its count of sectors and its flags. */
typedef struct {
    guint64 word[VMQ_SECTOR_SIZE / sizeof(guint64)];
} VmqLogHeader;
