/* Cutting the workload's power. */
#pragma once

#include "src/harness/power/check/workers.h"

/* Each of these checks states until the test has @limit of them, or there are no more. It returns FALSE if
 * the test is not to go on: either a check says why, or @error does. */

/* Makes a recording for each order of writeback that there is room for, and counts the others in @left_out.
 */
gboolean vmq_power_explore_cuts(VmqPowerTest *test, VmqWorkers *workers, guint limit, guint *left_out,
                                GError **error);

/* More states of those recordings. */
gboolean vmq_power_add_cuts(VmqPowerTest *test, VmqWorkers *workers, guint limit);
