/* A machine's disks, as one list from which they are made, attached, recorded and saved. */
#pragma once

#include "src/machine/config.h"

#define VMQ_NODE_VARS "vars"

typedef enum {
    VMQ_DISK_ROOT,  /* an overlay on the image */
    VMQ_DISK_SWAP,  /* to hibernate to */
    VMQ_DISK_EXTRA, /* of --disk */
    VMQ_DISK_TEST,  /* added by a power test. It is raw; those above are qcow2 */
    VMQ_DISK_FLASH, /* the firmware's variables, which only vmq_config_tested_disks lists. It is raw */
} VmqDiskRole;

typedef struct {
    VmqDiskRole role;
    char node[16];      /* its name in QEMU; the guest sees the serial number "vmq-" and this */
    char file[24];      /* in the machine's directory */
    const char *source; /* the user's file that it starts as a copy of, borrowed; or NULL */
    guint64 size;       /* 0 for that of the source or the image */
    gboolean recorded;  /* its writes and flushes are logged beside it */
} VmqDisk;

/* An array of VmqDisk, in the order in which the guest finds them. The caller frees it. */
GArray *vmq_config_disks(const VmqMachineConfig *config);

/* Those that a power test cuts, in the order of their numbers in its write log. The caller frees it. */
GArray *vmq_config_tested_disks(const VmqMachineConfig *config);

/* The number of the disk @node among those, if this machine records them; or else -1. */
int vmq_config_find_logged_disk(const VmqMachineConfig *config, const char *node);

gboolean vmq_disk_is_raw(const VmqDisk *disk);

/* The files of a machine's directory that its guest writes: disks and firmware variables. The caller frees
 * them. */
GStrv vmq_config_written_files(const VmqMachineConfig *config);
