/* Minimising a failure: restoring lost writes, and keeping only the losses that it needs. */
#pragma once

#include "src/harness/power/check/checker.h"

/* A state at the same cut that fails in the same way, and loses as little as could be found in a bounded
 * number of checks. The caller frees it. */
VmqCrashState *vmq_power_minimise(const VmqPowerTest *test, VmqChecker *checker, const VmqPowerCheck *failed);
