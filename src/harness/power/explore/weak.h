/* The warnings of a power test: the ways in which its checker could not have failed. */
#pragma once

#include "src/harness/power/check/checker.h"

/* For a test whose states have all passed. It may take one more check, and fails only if that cannot be run.
 */
gboolean vmq_power_warn_if_weak(VmqPowerTest *test, VmqChecker *checker, GError **error);
