/* Which orders of writeback to record, and which of their crash states to check. */
#pragma once

#include "src/harness/power/test.h"

/* The VmqSchedule to record after the undisturbed recording @first. The caller frees them. */
GArray *vmq_power_list_schedules(const VmqPowerPlan *plan, const VmqRecording *first);

/* Adds to the test's checks at most @most states of @recording that it does not have yet, and counts them.
 * The first time, those are only the most telling: the states at its flushes and promises. */
void vmq_power_choose_states(VmqPowerTest *test, const VmqRecording *recording, guint most);

/* Adds one check, which takes @state. */
void vmq_power_add_check(VmqPowerTest *test, const VmqRecording *recording, VmqCrashState *state);

/* Deletes the logs of the runs under faults and of --recover whose states have all passed. Each has a copy of
 * all that was on the disks, and there may be thousands. */
void vmq_power_forget_passed(VmqPowerTest *test);
