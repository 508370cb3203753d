/* Cutting the power a second time, while --recover runs. */
#pragma once

#include "src/harness/power/check/workers.h"

/* Records --recover on some of the states that have passed, and checks the states of those recordings until
 * the test has @limit. FALSE if the test is not to go on: either a check says why, or @error does. */
gboolean vmq_power_explore_recoveries(VmqPowerTest *test, VmqWorkers *workers, guint limit, GError **error);
