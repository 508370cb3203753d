/* What the machines of a power test have in common. Several threads may call these at once. */
#pragma once

#include "src/harness/power/test.h"

/* What a new machine is for. */
typedef struct {
    VmqLifetime lifetime;
    gboolean is_recorded;
    const VmqDiskState *own_disks; /* what it boots from, where those are under test; or NULL */
} VmqPowerMachine;

/* A new one, which may not be ready yet. The disks that the test adds are blank. The caller frees it. */
VmqGuest *vmq_power_machine_new(const VmqPowerTest *test, VmqPowerMachine wanted, gint64 *deadline,
                                GError **error);

/* The same with no state, once it is usable and has the program of guests/power/. */
VmqGuest *vmq_power_machine_start(const VmqPowerTest *test, gboolean is_recorded, GError **error);

/* Puts @state on the disks under test. The guest must have nothing of them mounted or cached. */
gboolean vmq_power_write_state(const VmqMachine *machine, const VmqDiskState *state, GError **error);

/* Gives @guest the file of $VMQ_ACKED, with what @recording had promised by @cut. */
gboolean vmq_power_give_promises(VmqGuest *guest, const VmqRecording *recording, guint cut, gint64 deadline,
                                 GError **error);

/* Removes the run's machine, if it has one, even if that was made to be kept: nothing went wrong on it. */
void vmq_power_discard_machine(VmqTestRun *run);

/* The path in a guest of the program of guests/power/, which is static; and the way to get it there. */
const char *vmq_power_program(const VmqPowerPlan *plan);
gboolean vmq_power_put_program(const VmqPowerTest *test, VmqGuest *guest, gint64 deadline, GError **error);

/* The `entry` records of the files of --atomic, from that program. The caller frees them. */
char *vmq_power_list_atomic(const VmqPowerPlan *plan, VmqGuest *guest, gint64 deadline, GError **error);

/* Where the user's commands start; NULL for the work directory. */
const char *vmq_power_start_dir(const VmqPowerPlan *plan);

/* The caller frees these. The paths are absolute. */
GStrv vmq_power_checker_environment(const VmqPowerPlan *plan);
GStrv vmq_power_atomic_paths(const VmqPowerPlan *plan);

/* Sets the time that a checker is given to @fallback, unless the plan has one. */
void vmq_power_set_check_time(VmqPowerTest *test, GTimeSpan fallback);
