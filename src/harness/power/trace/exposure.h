/* What a workload puts at risk on a machine's own disks. A state that does not boot cannot be looked into, so
 * this goes by the calls alone. */
#pragma once

#include "src/harness/diagnosis.h"
#include "src/harness/power/trace/trace.h"

typedef enum {
    VMQ_RISK_NONE,
    VMQ_RISK_OVERWRITE, /* it changes, in place, a file or a device that was there before */
    VMQ_RISK_REMOVAL,   /* it takes the name of such a file away */
    VMQ_RISK_SWITCH,    /* it puts something in place by its name, or changes the firmware's variables */
} VmqRisk;

/* A VmqRisk for each call of @trace. The caller frees them. */
VmqRisk *vmq_rate_calls(const VmqFsTrace *trace);

/* FALSE for the paths of logs, manuals and the like. */
gboolean vmq_path_may_matter_to_boot(const char *path);

/* NULL if the trace has nothing to say of @cut. The caller unreferences it. */
VmqDiagnosis *vmq_diagnose_exposure(const VmqFsTrace *trace, guint cut);
