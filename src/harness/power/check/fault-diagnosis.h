/* The diagnosis of what a failing or full disk has left. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/trace/compare.h"

/* @scene is NULL if the files could not be looked at. The caller unreferences the result. */
VmqDiagnosis *vmq_power_diagnose_fault(const VmqPowerCheck *check, const VmqCrashScene *scene);
