/* The host's end of `vmq-power trace`: it takes the records, and notes how long the write log is at each
 * mark. */
#pragma once

#include "src/harness/power/test.h"

typedef struct VmqTracer VmqTracer;

/* It will fill in @recording's promises and trace, and borrows all three. */
VmqTracer *vmq_tracer_new(VmqTestRun *run, VmqRecording *recording, const char *log_path);
void vmq_tracer_free(VmqTracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqTracer, vmq_tracer_free)

/* How to run the workload in the run's guest. It borrows from @tracer. */
VmqJobSpec vmq_tracer_job(VmqTracer *tracer, const VmqPowerPlan *plan, gboolean follows);

/* After the job, whatever became of it: fails if the tracer was at fault, or was sent too much. */
gboolean vmq_tracer_check(const VmqTracer *tracer, GError **error);

/* If the tracer has ended the workload because that cannot be traced, a static phrase such as "needs ptrace
 * for itself"; or else NULL. */
const char *vmq_tracer_withdrawal(const VmqTracer *tracer);

guint vmq_tracer_count_promises(const VmqTracer *tracer);

/* The size that the log has now. */
guint64 vmq_tracer_log_size(const VmqTracer *tracer);

/* Finds the source lines of the calls, where it can, from the programs that the guest still has. */
void vmq_tracer_find_sources(VmqTracer *tracer, gint64 deadline);

/* Once the recording has its log and its model: places the promises and the calls in them. */
gboolean vmq_tracer_finish(VmqTracer *tracer, GError **error);
