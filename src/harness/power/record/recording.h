/* What a workload did: its writes to the disk, and the promises that it made between them. */
#pragma once

#include "images/crash/plan.h"
#include "src/base/units.h"
#include "src/harness/power/trace/trace.h"

#define VMQ_POWER_MAX_PROMISED (64 * VMQ_MIB)

/* What vmq has the guest's kernel do while the workload runs. All zero is nothing. */
typedef struct {
    gboolean holds_timers; /* it writes nothing back by the clock */
    gboolean commits;      /* it commits its journal after each change */
    guint classes;         /* a bit for each class of files whose data it writes back after each write */
} VmqSchedule;

/* It owns its members. Once it is filled, threads may share it. */
typedef struct {
    VmqSchedule schedule;
    VmqWriteLog *log;         /* NULL until it is read */
    VmqCrashModel *model;     /* likewise */
    GString *promised;        /* the lines, each with its newline */
    GArray *promise_cuts;     /* guint: for each line, the first cut at which it had been printed */
    char *trace_text;         /* NULL for a replay of format 1 that has none */
    VmqFsTrace *trace;        /* likewise */
    guint settled;            /* the cut after the workload's end, and after the commit that follows it */
    guint synced;             /* the cut from which the log has only vmq's own unmount */
    gboolean wrote_to_stderr; /* the workload did */
} VmqRecording;

VmqRecording *vmq_recording_new(VmqSchedule schedule);
void vmq_recording_free(VmqRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqRecording, vmq_recording_free)

/* Such as "undisturbed", as a static string. */
const char *vmq_schedule_describe(VmqSchedule schedule);

/* The length of the lines that were promised by @cut, at the start of @recording->promised. */
gsize vmq_recording_promised_by(const VmqRecording *recording, guint cut);
