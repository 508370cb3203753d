/* Says what is wrong with a crash state, and the usual cure. */
#pragma once

#include "src/harness/power/trace/compare.h"

/* NULL if the trace has nothing to say of it. The caller unreferences it. */
VmqDiagnosis *vmq_diagnose(const VmqCrashScene *scene);

/* For the state after a fault that is no cut: adds the files that are not as the program had left them. If
 * a promise before the fault is to blame, it also adds that call and the hint. */
void vmq_diagnose_files(const VmqCrashScene *scene, VmqDiagnosis *diagnosis);
