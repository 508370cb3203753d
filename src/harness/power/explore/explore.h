/* Exploring the crash states of a workload, up to a verdict. */
#pragma once

#include "src/harness/power/test.h"

/* For a test that has its undisturbed recording. It makes the others, and fills in the run's findings. */
gboolean vmq_power_explore(VmqPowerTest *test, GError **error);
