/* Holds a write log and its promises. */
#include "src/harness/power/record/recording.h"

#include <string.h>
#include <unistd.h>

#define SHOWN_PROMISE_BYTES 200
/* A machine's own disks may have any size that a log can tell. */
#define MOST_DISK_SIZE ((guint64)VMQ_SECTOR_SIZE << VMQ_LOG_DISK_SHIFT)

VmqRecording *vmq_recording_new(VmqSchedule schedule)
{
    VmqRecording *recording = g_new(VmqRecording, 1);
    *recording = (VmqRecording){.schedule = schedule,
                                .promised = g_string_new(NULL),
                                .promise_cuts = g_array_new(FALSE, FALSE, sizeof(guint)),
                                .messages = g_string_new(NULL),
                                .status = -1};
    return recording;
}

VmqRecording *vmq_recording_new_faulted(const VmqRecording *origin, VmqFaultPoint fault)
{
    VmqRecording *recording = vmq_recording_new(origin->schedule);
    recording->origin = origin;
    recording->fault = fault;
    return recording;
}

VmqRecording *vmq_recording_new_recovery(const VmqRecording *origin, const char *id,
                                         const VmqCrashState *state, VmqSchedule schedule)
{
    VmqRecording *recording = vmq_recording_new(schedule);
    recording->origin = origin;
    recording->first_cut = g_strdup(id);
    recording->first_state = state;
    g_string_append_len(recording->promised, origin->promised->str,
                        (gssize)vmq_recording_promised_by(origin, state->cut));
    g_array_set_size(recording->promise_cuts, vmq_crash_promises_at(origin->promise_cuts, state->cut));
    return recording;
}

VmqRecording *vmq_recording_new_like(const VmqRecording *other)
{
    if (other->first_cut)
        return vmq_recording_new_recovery(other->origin, other->first_cut, other->first_state,
                                          other->schedule);
    return vmq_recording_new_faulted(other->origin, other->fault);
}

void vmq_recording_free(VmqRecording *recording)
{
    g_array_unref(recording->promise_cuts);
    g_string_free(recording->promised, TRUE);
    g_string_free(recording->messages, TRUE);
    g_clear_pointer(&recording->model, vmq_crash_model_free);
    g_clear_pointer(&recording->log, vmq_write_log_free);
    g_clear_pointer(&recording->trace, vmq_fs_trace_free);
    g_clear_error(&recording->mishap);
    g_free(recording->trace_text);
    g_free(recording->first_cut);
    g_free(recording);
}

gboolean vmq_recording_open_log(VmqRecording *recording, const VmqPowerPlan *plan, const char *path,
                                GError **error)
{
    recording->log = vmq_write_log_open(path, plan->root ? MOST_DISK_SIZE : plan->size, error);
    if (!recording->log)
        return FALSE;
    recording->log->is_overlay = plan->root;
    if (recording->drops_unflushed && recording->log->failures)
        vmq_write_log_drop_unflushed(recording->log);
    return TRUE;
}

void vmq_recording_forget(VmqRecording *recording)
{
    recording->is_forgotten = TRUE;
    if (!recording->log)
        return;
    unlink(recording->log->path);
    vmq_fd_close(&recording->log->fd);
}

void vmq_recording_discard(VmqRecording *recording)
{
    vmq_recording_forget(recording);
    vmq_recording_free(recording);
}

gboolean vmq_recording_has_fault(const VmqRecording *recording)
{
    return recording->fault.kind != VMQ_FAULT_CUT;
}

gboolean vmq_recording_fault_has_fired(const VmqRecording *recording)
{
    if (recording->fault.kind == VMQ_FAULT_FULL)
        return recording->trace->failures->len > 0;
    return recording->log->failures > 0;
}

guint vmq_recording_fault_cut(const VmqRecording *recording)
{
    const GArray *failures = recording->trace->failures;
    if (!recording->log->failures && failures->len)
        return g_array_index(failures, VmqFailedCall, 0).call.cut;
    return MAX(vmq_write_log_count_at(recording->log, recording->log->failure.data), recording->model->first);
}

/* A disk that cannot flush any more never empties its cache. */
VmqCrashState *vmq_recording_end_state(const VmqRecording *recording)
{
    const VmqCrashModel *model = recording->model;
    const VmqFaultPoint fault = recording->fault;
    VmqCrashState *state =
        vmq_crash_state_new(model, model->log->count, fault.kind == VMQ_FAULT_FLUSH_ERROR && fault.lasts);
    for (guint i = 0; i < state->count; i++)
        if (model->log->entries[model->pieces[state->first_piece + i].entry].disk != fault.disk)
            state->lost[i] = FALSE;
    return state;
}

char *vmq_recording_promise(const VmqRecording *recording, guint number)
{
    if (number == 0 || number > recording->promise_cuts->len)
        return NULL;
    const char *end = recording->promised->str + recording->promised->len;
    const char *line = recording->promised->str;
    while (--number)
        line = (const char *)memchr(line, '\n', end - line) + 1;
    const gssize length = (const char *)memchr(line, '\n', end - line) - line;
    return g_utf8_make_valid(line, MIN(length, SHOWN_PROMISE_BYTES));
}

const char *vmq_schedule_describe(VmqSchedule schedule)
{
    if (schedule.classes)
        return "some files' data was written back after each write, and the journal committed";
    return schedule.commits ? "the journal was committed after each change, before any data" : "undisturbed";
}

gsize vmq_recording_promised_by(const VmqRecording *recording, guint cut)
{
    const GString *promised = recording->promised;
    const char *end = promised->str;
    for (guint lines = vmq_crash_promises_at(recording->promise_cuts, cut); lines; lines--)
        end = (const char *)memchr(end, '\n', promised->str + promised->len - end) + 1;
    return end - promised->str;
}
