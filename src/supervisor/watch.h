/* Follows a machine from a vmq command: its events in order, and what they prove. */
#pragma once

#include "src/base/error.h"
#include "src/machine/machine.h"
#include "src/machine/state.h"

#include <poll.h>

typedef struct {
    const VmqMachine *machine;
    VmqMachineState state; /* as of the last event that vmq_watch_next gave */

    VmqEventReader *reader;
    VmqEvent *event;
    VmqFd notifications; /* -1 once the supervisor is gone */
    gboolean settled;
    gboolean traces_events; /* only those that come after the watch began */
} VmqWatch;

/* A watch that has seen no event yet. @machine must outlive it. */
VmqWatch *vmq_watch_new_from_start(const VmqMachine *machine);

/* A watch that has seen all events up to now. */
VmqWatch *vmq_watch_new(const VmqMachine *machine);

void vmq_watch_free(VmqWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqWatch, vmq_watch_free)

/* The next event, valid until the next call; NULL if there is none yet. If the supervisor was killed, the
 * last is a VMQ_EXIT that is not in the log; or, while something still holds the machine, the state becomes
 * unknown. */
const VmqEvent *vmq_watch_next(VmqWatch *watch);

/* Takes all events up to now. */
void vmq_watch_catch_up(VmqWatch *watch);

/* Follows the machine's new supervisor, after this command has started one. */
void vmq_watch_reconnect(VmqWatch *watch);

/* Whether nothing more can come. */
gboolean vmq_watch_has_ended(const VmqWatch *watch);

/* Waits until the event or serial log may have grown, or one of the @count (at most 3) @others is ready.
 * FALSE if @deadline has passed. */
gboolean vmq_watch_wait(VmqWatch *watch, struct pollfd *others, gsize count, gint64 deadline);

/* An outcome as an error: its code, and static words that follow the machine's name. */
typedef struct {
    VmqErrorCode code;
    const char *what;
} VmqEnding;

VmqEnding vmq_outcome_ending(VmqOutcome outcome);

/* Sets the error that says why the guest cannot do what was asked, from its state, with the evidence. Returns
 * FALSE. */
gboolean vmq_watch_explain(const VmqWatch *watch, GError **error);

/* Adds the disks' faults, and the last lines of the console and of QEMU, to @error. Returns FALSE. */
gboolean vmq_watch_add_evidence(const VmqWatch *watch, GError **error);
