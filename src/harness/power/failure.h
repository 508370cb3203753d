/* What a power test makes of the states that have failed. */
#pragma once

#include "src/harness/power/check/checker.h"

/* Diagnoses the test's failed checks and groups them by cause. It then minimises @first, and makes that the
 * test's failure. Returns FALSE. */
gboolean vmq_power_show_failures(VmqPowerTest *test, VmqChecker *checker, VmqPowerCheck *first,
                                 GError **error);
