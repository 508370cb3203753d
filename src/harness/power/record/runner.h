/* Makes the recordings that start from another: of the workload under a fault, and of --recover on a crash
 * state. One runner is for one of those kinds, and for one thread at a time. */
#pragma once

#include "src/harness/power/test.h"

typedef struct VmqRunner VmqRunner;

typedef enum {
    VMQ_RUN_SHARED, /* in a machine that it keeps, where the host puts the disks back for each run */
    VMQ_RUN_AFRESH, /* in a new machine */
} VmqRunPlace;

/* It borrows @test, and starts a machine when it needs one. */
VmqRunner *vmq_runner_new(const VmqPowerTest *test);
void vmq_runner_free(VmqRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqRunner, vmq_runner_free)

/* Fills in @recording, whatever its command's status. Under a fault that has fired, a command that hangs or
 * brings the guest down is its mishap, and no error. */
gboolean vmq_runner_record(VmqRunner *runner, VmqRecording *recording, VmqRunPlace place, GError **error);

/* The new machine of the last run, if that had a mishap; or NULL. The caller frees it. */
VmqGuest *vmq_runner_take_wreck(VmqRunner *runner);

/* As vmq_checker_make_room. */
void vmq_runner_make_room(VmqRunner *runner);
