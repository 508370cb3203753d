/* The disks of a machine that a power test records. Their requests pass through the supervisor, which puts
 * them into one log in the order in which they complete, and refuses those that are to fail. */
#pragma once

#include "images/crash/write-log.h"
#include "src/supervisor/disks/nbd.h"

typedef enum {
    VMQ_LOGGED_RAW,     /* the supervisor reads and writes its file */
    VMQ_LOGGED_FLASH,   /* likewise, and each write is durable at once */
    VMQ_LOGGED_RELAYED, /* QEMU has its file, and sends the entries of blklogwrites */
} VmqLoggedKind;

typedef struct {
    VmqNbdCommand command; /* a write or a flush */
    guint disk;
    guint number;   /* that many more of them, and the last fails; 0 for no fault */
    gboolean lasts; /* so do all that follow it */
} VmqRequestFault;

typedef struct VmqDiskRecorder VmqDiskRecorder;

/* It begins its log at @log_path. */
VmqDiskRecorder *vmq_disk_recorder_new(const char *log_path, GError **error);

void vmq_disk_recorder_free(VmqDiskRecorder *recorder);

/* Starts to serve the next disk, whose file is @path. Returns QEMU's socket for the caller to close, or -1.
 */
int vmq_disk_recorder_add(VmqDiskRecorder *recorder, VmqLoggedKind kind, const char *path, GError **error);

/* Requests count from this call on. */
void vmq_disk_recorder_inject(VmqDiskRecorder *recorder, VmqRequestFault fault);

/* Ends the log and the fault; the disks go on working. Fails if the host has failed a request meanwhile. */
gboolean vmq_disk_recorder_end_log(VmqDiskRecorder *recorder, GError **error);

/* Begins another log, in place of the file that is there. */
gboolean vmq_disk_recorder_begin_log(VmqDiskRecorder *recorder, GError **error);
