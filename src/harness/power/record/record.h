/* Recording the workload. Each function adds a recording to the test, and leaves the run with no machine
 * unless something went wrong on it. */
#pragma once

#include "src/harness/power/test.h"

/* The undisturbed recording, in the machine that the run has. Its parts are the run's steps. */
gboolean vmq_power_record_first(VmqPowerTest *test, GError **error);

/* Another, from the same start in a new machine, within the step that is under way. */
gboolean vmq_power_record_again(VmqPowerTest *test, VmqSchedule schedule, GError **error);
