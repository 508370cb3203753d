/* What a power test leaves of the one crash state that it shows. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

/* Adds what the checker printed to the run's output.log. */
void vmq_power_keep_output(VmqPowerTest *test, const VmqPowerCheck *check);

/* If the test is to keep its machine, leaves one with @check's state mounted. The checker may repair or
 * change what it finds, so it has not run there. */
void vmq_power_keep_machine(VmqPowerTest *test, const VmqPowerCheck *check);

/* Adds the replay to the artifacts. Returns their directory, which the run owns; or NULL, with a note. */
const char *vmq_power_keep_replay(VmqPowerTest *test, const VmqPowerCheck *shown);

/* Makes @failed the test's failure, and keeps its output and its machine. Returns FALSE. */
gboolean vmq_power_fail_with(VmqPowerTest *test, const VmqPowerCheck *failed, GError **error);

/* TRUE if @check, which is done, has passed. Otherwise it becomes the test's failure, or its error. */
gboolean vmq_power_require_pass(VmqPowerTest *test, const VmqPowerCheck *check, GError **error);
