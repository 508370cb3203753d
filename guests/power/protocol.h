/* What vmq-power and the host say to each other. docs/agent-protocol.md describes the records.
 *
 * A record is one line of words with single spaces between them. In a word, each byte that is not printable
 * ASCII, a space and '%' are written as %XX, and an empty word is a lone '%'. */
#pragma once

#define VMQ_POWER_PROGRAM "/vmq-power"
/* Where the machine's own disks are under test, the program is in a file system in memory. */
#define VMQ_POWER_MEMORY "/run/vmq-power"
#define VMQ_POWER_DIR "/data"
#define VMQ_POWER_ACKED "/run/vmq-acked"
#define VMQ_POWER_FIRMWARE_VARIABLES "/sys/firmware/efi/"

enum {
    /* Files that have unsynced data at the same time are put into different classes, while these last. */
    VMQ_POWER_CLASSES = 6,
    /* Of each write, this much is hashed. */
    VMQ_POWER_MOST_HASHED = 65536,
};

/* How a command is traced. */
typedef enum {
    VMQ_TRACE_HOLDS_TIMERS = 1 << 0, /* the kernel writes nothing back by the clock */
    VMQ_TRACE_COMMITS = 1 << 1,      /* the journal is committed after each change */
    VMQ_TRACE_FOLLOWS = 1 << 2,      /* the command can bear a tracer */
    VMQ_TRACE_ROOT = 1 << 3,         /* all the machine's disks are under test, and it may reboot */
    VMQ_TRACE_CONTAINED = 1 << 4,    /* nothing that it does outside the disks under test outlasts it */
    VMQ_TRACE_ERRORS = 1 << 5,       /* calls that the disk or the file system has failed are reported */
    VMQ_TRACE_FILLS = 1 << 6,        /* the file system is filled before a certain call, until a call fails */
    VMQ_TRACE_STAYS_FULL = 1 << 7,   /* and before each later call too */
    VMQ_TRACE_LEAVES_ROOM = 1 << 8,  /* but at first half of that write still fits */
    VMQ_TRACE_DRAINS = 1 << 9,       /* after its end, the data that it has not synced is written back */
} VmqTraceFlags;

/* The errors that are reported. A write that took only some of its bytes has the word "short". */
#define VMQ_FS_ERRORS(X) X(EIO) X(ENOSPC) X(EROFS) X(EDQUOT) X(EUCLEAN) X(EBADMSG)

/* The calls that change a file system or make it durable, by their effect. */
#define VMQ_FS_CALLS(X) \
    X(CREATE, "create") \
    X(WRITE, "write") \
    X(TRUNCATE, "truncate") \
    X(FALLOCATE, "fallocate") \
    X(MMAP, "mmap") \
    X(CHMOD, "chmod") \
    X(RENAME, "rename") \
    X(EXCHANGE, "exchange") \
    X(LINK, "link") \
    X(SYMLINK, "symlink") \
    X(MKDIR, "mkdir") \
    X(UNLINK, "unlink") \
    X(RMDIR, "rmdir") \
    X(FSYNC, "fsync") \
    X(FDATASYNC, "fdatasync") \
    X(MSYNC, "msync") \
    X(SYNC, "sync")

typedef enum {
#define VMQ_FS_CALL_CONSTANT(name, word) VMQ_FS_##name,
    VMQ_FS_CALLS(VMQ_FS_CALL_CONSTANT)
} VmqFsCallKind;

#define VMQ_FS_CALL_WORD(name, word) word,
