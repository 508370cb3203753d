/* What a power test does to the disks under a workload. */
#pragma once

#include <glib.h>

#define VMQ_FAULT_CHOICES "cut|write-error|flush-error|full"
typedef enum {
    VMQ_FAULT_CUT,
    VMQ_FAULT_WRITE_ERROR,
    VMQ_FAULT_FLUSH_ERROR,
    VMQ_FAULT_FULL,
} VmqFaultKind;
#define VMQ_N_FAULT_KINDS (VMQ_FAULT_FULL + 1)

/* One point at which a disk fails or fills. All zero is none, since a cut is worked out afterwards. */
typedef struct {
    VmqFaultKind kind;
    guint disk;     /* from 0 */
    guint number;   /* from 1: the workload's write or flush on that disk, or its call before which all is
                       filled */
    gboolean lasts; /* to the workload's end */
    gboolean leaves_room; /* for half of that call, which is a write */
} VmqFaultPoint;

/* Such as "write-error". */
const char *vmq_fault_word(VmqFaultKind kind);

/* Such as "write 3 failed once". The caller frees it. */
char *vmq_fault_describe(VmqFaultPoint fault);
