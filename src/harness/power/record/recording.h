/* What a workload did: its writes to the disk, and the promises that it made between them. */
#pragma once

#include "images/crash/plan.h"
#include "src/base/units.h"
#include "src/harness/power/plan.h"
#include "src/harness/power/trace/trace.h"

#define VMQ_POWER_MAX_PROMISED (64 * VMQ_MIB)

/* What vmq has the guest's kernel do while the workload runs. All zero is nothing. */
typedef struct {
    gboolean holds_timers; /* it writes nothing back by the clock */
    gboolean commits;      /* it commits its journal after each change */
    guint classes;         /* a bit for each class of files whose data it writes back after each write */
} VmqSchedule;

/* One state of a recording's disks. It borrows both. */
typedef struct {
    const VmqCrashModel *model;
    const VmqCrashState *state;
} VmqDiskState;

/* It owns its members, but for those that are const. Once it is filled, threads may share it. */
typedef struct VmqRecording VmqRecording;
struct VmqRecording {
    VmqSchedule schedule;
    VmqWriteLog *log;      /* NULL until it is read */
    VmqCrashModel *model;  /* likewise */
    gboolean is_forgotten; /* the log's data is gone, so no state of it can be made again */
    GString *promised;     /* the lines, each with its newline */
    GArray *promise_cuts;  /* guint: for each line, the first cut at which it had been printed */
    char *trace_text;      /* NULL for a replay of format 1 that has none */
    VmqFsTrace *trace;     /* likewise */
    guint settled;         /* the cut after the workload's end, and after the commit that follows it */
    guint synced;          /* the cut from which the log has only vmq's own unmount */
    GString *messages;     /* the end of what the command printed, other than promises */
    int status;            /* of the command; -1 if it did not end */
    GTimeSpan duration;
    gboolean has_rebooted;

    /* Of the two kinds below: the recording that has the versions of the files of --atomic. */
    const VmqRecording *origin;

    /* Of the workload under a fault. */
    VmqFaultPoint fault;
    gboolean drops_unflushed; /* the flush that failed has lost its writes */
    GError *mishap;           /* how it hung or brought the guest down, or NULL */
    gboolean is_cut_off;      /* that came before its end */

    /* Of --recover, on a state of the origin. It has that state's promises, and makes none. */
    char *first_cut;                  /* that state's id; NULL for any other recording */
    const VmqCrashState *first_state; /* NULL in a replay */
};

VmqRecording *vmq_recording_new(VmqSchedule schedule);
VmqRecording *vmq_recording_new_faulted(const VmqRecording *origin, VmqFaultPoint fault);
VmqRecording *vmq_recording_new_recovery(const VmqRecording *origin, const char *id,
                                         const VmqCrashState *state, VmqSchedule schedule);
/* One that is to be made in the same way as @other, which has an origin. */
VmqRecording *vmq_recording_new_like(const VmqRecording *other);
void vmq_recording_free(VmqRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqRecording, vmq_recording_free)

/* Indexes the log at @path, of a test with @plan. */
gboolean vmq_recording_open_log(VmqRecording *recording, const VmqPowerPlan *plan, const char *path,
                                GError **error);

/* Deletes the file of a log that this test has made. */
void vmq_recording_forget(VmqRecording *recording);

/* The same, and then frees it. */
void vmq_recording_discard(VmqRecording *recording);

gboolean vmq_recording_has_fault(const VmqRecording *recording);

/* Whether the disk has refused a request, or the file system a call. */
gboolean vmq_recording_fault_has_fired(const VmqRecording *recording);

/* The log's length when such a fault fired. */
guint vmq_recording_fault_cut(const VmqRecording *recording);

/* What a fault has left on the disks. The caller frees it. */
VmqCrashState *vmq_recording_end_state(const VmqRecording *recording);

/* The start of the promise with @number, from 1, in valid UTF-8; NULL if there is none. The caller frees it.
 */
char *vmq_recording_promise(const VmqRecording *recording, guint number);

/* Such as "undisturbed", as a static string. */
const char *vmq_schedule_describe(VmqSchedule schedule);

/* The length of the lines that were promised by @cut, at the start of @recording->promised. */
gsize vmq_recording_promised_by(const VmqRecording *recording, guint cut);
