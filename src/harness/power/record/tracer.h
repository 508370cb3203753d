/* The host's end of `vmq-power trace`: it takes the records, and notes how long the write log is at each
 * mark. */
#pragma once

#include "src/harness/power/record/call-sites.h"
#include "src/harness/power/test.h"

typedef struct VmqTracer VmqTracer;

/* It will fill in @recording's promises and trace, and add to @sites. What else the command prints is also
 * shown by @run, if that is not NULL. It borrows them all. */
VmqTracer *vmq_tracer_new(const VmqGuest *guest, VmqRecording *recording, VmqCallSites *sites,
                          VmqTestRun *run);
void vmq_tracer_free(VmqTracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqTracer, vmq_tracer_free)

/* How to run the recording's command, which is the workload or --recover. It borrows from @tracer. */
VmqJobSpec vmq_tracer_job(VmqTracer *tracer, const VmqPowerTest *test, gboolean is_contained);

/* After the job, whatever became of it: fails if the tracer was at fault, or was sent too much. */
gboolean vmq_tracer_check(const VmqTracer *tracer, GError **error);

/* If the tracer has ended the workload because that cannot be traced, a static phrase such as "needs ptrace
 * for itself"; or else NULL. */
const char *vmq_tracer_withdrawal(const VmqTracer *tracer);

guint vmq_tracer_count_promises(const VmqTracer *tracer);
gboolean vmq_tracer_has_seen_error(const VmqTracer *tracer);

/* The size that the log has now. */
guint64 vmq_tracer_log_size(const VmqTracer *tracer);

/* Ends a trace that was cut off, at this moment. FALSE if it had its end already. */
gboolean vmq_tracer_cut_off(VmqTracer *tracer);

/* Adds a last version of the files of --atomic, from their `entry` @records. */
void vmq_tracer_add_version(VmqTracer *tracer, const char *records);

/* Once the recording has its log and its model: places the promises and the calls in them. What the machine
 * logged begins @shift bytes further on in that log. */
gboolean vmq_tracer_finish(VmqTracer *tracer, guint64 shift, GError **error);
