/* Running the workload under failing disks, and checking what each run leaves. */
#pragma once

#include "src/harness/power/check/workers.h"

/* Shares the states that are left among the plan's faults that are no cuts. FALSE if the test is not to go
 * on: either a check says why, or @error does. */
gboolean vmq_power_explore_faults(VmqPowerTest *test, VmqWorkers *workers, GError **error);

/* How many kinds of those @plan has. */
guint vmq_power_count_fault_kinds(const VmqPowerPlan *plan);
