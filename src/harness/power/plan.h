/* What a power test is asked to do. */
#pragma once

#include "guests/machine-options.h"
#include "guests/power/protocol.h"
#include "src/harness/fault.h"

#define VMQ_FILE_SYSTEM_CHOICES "ext4|xfs|btrfs|vfat|f2fs|exfat"
typedef enum {
    VMQ_FILE_SYSTEM_EXT4,
    VMQ_FILE_SYSTEM_XFS,
    VMQ_FILE_SYSTEM_BTRFS,
    VMQ_FILE_SYSTEM_VFAT,
    VMQ_FILE_SYSTEM_F2FS,
    VMQ_FILE_SYSTEM_EXFAT,
} VmqFileSystem;

#define VMQ_WRITEBACK_CHOICES "all|natural"
typedef enum {
    VMQ_WRITEBACK_ALL,
    VMQ_WRITEBACK_NATURAL,
} VmqWriteback;

/* Settings, in the sense of settings.h. The test only reads it, from several threads; whoever made it frees
 * its members. Commands are lines for the guest's shell. */
typedef struct {
    VmqGiven given;
    const char *image; /* NULL for the default */

    char *setup;        /* or NULL */
    char *workload;     /* a replay needs none */
    char *recover;      /* or NULL */
    char *check;        /* NULL if the next is not empty, or the machine's own disks are under test */
    VmqTextList atomic; /* paths, as the user gave them */
    GStrv env;
    const char *user; /* NULL for root */

    gboolean root; /* the machine's own disks are under test, so none is added */
    char *mkfs;    /* NULL to make the file system @fs */
    char *mount;   /* or NULL */
    guint disks;   /* that are added */
    VmqFileSystem fs;
    guint64 size;        /* of each */
    guint sector_size;   /* in bytes: where a write can tear */
    char *mount_options; /* or NULL */

    gboolean faults[VMQ_N_FAULT_KINDS]; /* at least one is set */
    VmqWriteback writeback;
    gboolean isolate;
    guint states; /* the most that are covered */
    guint seed;
    guint jobs;
    gboolean keep_going;     /* after a state has failed */
    GTimeSpan check_timeout; /* only if VMQ_IS_GIVEN; otherwise it follows from the checker's usual time */

    VmqMachineOptions machine;
} VmqPowerPlan;
