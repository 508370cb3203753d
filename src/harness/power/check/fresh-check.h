/* Checking one crash state in a machine of its own, which is what every failure rests on. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

/* Fills in @check's result afresh. Returns the machine, or NULL, for the caller to free. Several threads may
 * call this at once, each with a check of its own. */
VmqGuest *vmq_power_check_run(const VmqPowerTest *test, VmqPowerCheck *check);
