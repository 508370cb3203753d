/* Counting what a power test has covered. */
#pragma once

#include "src/harness/power/test.h"

/* Sets the counts of the run's findings, and its summary, from the checks. Call it once. */
void vmq_power_summarise(VmqPowerTest *test);
