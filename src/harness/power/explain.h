/* Saying what a crash state is, and why it failed. */
#pragma once

#include "src/harness/findings.h"
#include "src/harness/power/check/check.h"

/* Where @check's cut is in its recording, and what it has lost. The caller frees it. */
VmqCutFindings *vmq_power_describe(const VmqPowerCheck *check);

/* Sets the error that tells of @check, which has one. Returns FALSE. */
gboolean vmq_power_explain(const VmqPowerCheck *check, GError **error);
