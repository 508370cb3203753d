/* Holds a write log and its promises. */
#include "src/harness/power/record/recording.h"

#include <string.h>

VmqRecording *vmq_recording_new(VmqSchedule schedule)
{
    VmqRecording *recording = g_new0(VmqRecording, 1);
    recording->schedule = schedule;
    recording->promised = g_string_new(NULL);
    recording->promise_cuts = g_array_new(FALSE, FALSE, sizeof(guint));
    return recording;
}

void vmq_recording_free(VmqRecording *recording)
{
    g_array_unref(recording->promise_cuts);
    g_string_free(recording->promised, TRUE);
    g_clear_pointer(&recording->model, vmq_crash_model_free);
    g_clear_pointer(&recording->log, vmq_write_log_free);
    g_clear_pointer(&recording->trace, vmq_fs_trace_free);
    g_free(recording->trace_text);
    g_free(recording);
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
