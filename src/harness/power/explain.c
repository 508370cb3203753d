/* Counts the writes, flushes and promises before a cut, and puts them in words. */
#include "src/harness/power/explain.h"

#include "src/base/error.h"
#include "src/harness/result.h"
#include "src/serial/filter.h"

#include <string.h>

#define SHOWN_LOSSES 8
#define MOST_LISTED_LOSSES 1000
#define SHOWN_OUTPUT_LINES 20

static void add_losses(VmqCutFindings *cut, const VmqCrashModel *model, const VmqCrashState *state)
{
    const guint first_pending = model->first_pending[state->cut];
    guint number = vmq_write_log_count_writes(model->log, model->first, first_pending);
    for (guint i = first_pending; i < state->cut; i++) {
        const VmqLogEntry *entry = &model->log->entries[i];
        const guint64 lost_sectors = vmq_crash_count_lost(model, state, i);
        number += entry->sectors > 0;
        cut->pending_writes += vmq_crash_is_pending(model, i, state->cut);
        if (!lost_sectors || ++cut->lost_writes > MOST_LISTED_LOSSES)
            continue;
        const VmqLostWrite write = {.number = number,
                                    .disk = entry->disk,
                                    .offset = entry->sector * VMQ_SECTOR_SIZE,
                                    .bytes = (guint64)entry->sectors * VMQ_SECTOR_SIZE,
                                    .lost_bytes = lost_sectors * VMQ_SECTOR_SIZE};
        g_array_append_val(cut->lost, write);
    }
}

VmqCutFindings *vmq_power_describe(const VmqPowerCheck *check)
{
    const VmqRecording *recording = check->recording;
    const VmqCrashModel *model = recording->model;
    const VmqCrashState *state = check->state;
    const guint writes = vmq_write_log_count_writes(model->log, model->first, state->cut);
    const guint promises = vmq_crash_promises_at(recording->promise_cuts, state->cut);
    VmqCutFindings *cut = g_new(VmqCutFindings, 1);
    *cut = (VmqCutFindings){.id = g_strdup(check->id),
                            .reason = check->error ? vmq_result_reason(check->error) : NULL,
                            .fault = recording->fault,
                            .status = recording->status,
                            .first_cut = g_strdup(recording->first_cut),
                            .after_writes = writes,
                            .after_flushes = state->cut - model->first - writes,
                            .promises = promises,
                            .last_promise = vmq_recording_promise(recording, promises),
                            .lost = g_array_new(FALSE, FALSE, sizeof(VmqLostWrite)),
                            .output = g_bytes_new(check->output->str, check->output->len),
                            .diagnosis = check->diagnosis ? vmq_diagnosis_ref(check->diagnosis) : NULL};
    add_losses(cut, model, state);
    return cut;
}

static void append_losses(GString *text, const VmqCutFindings *cut)
{
    if (!cut->lost_writes) {
        if (!cut->diagnosis)
            g_string_append(text, "lost: no write; whatever is missing had not even been sent to the disk\n");
        return;
    }
    g_string_append_printf(text, "lost: %u of the %u write%s since the last flush\n", cut->lost_writes,
                           cut->pending_writes, cut->pending_writes == 1 ? "" : "s");
    for (guint i = 0; i < MIN(cut->lost->len, SHOWN_LOSSES); i++) {
        const VmqLostWrite *write = &g_array_index(cut->lost, VmqLostWrite, i);
        g_string_append_printf(text,
                               "  write %u, of %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT,
                               write->number, write->bytes, write->offset);
        if (write->disk)
            g_string_append_printf(text, " of disk %u", write->disk + 1);
        if (write->lost_bytes < write->bytes)
            g_string_append_printf(text, ", torn: %" G_GUINT64_FORMAT " bytes lost", write->lost_bytes);
        g_string_append_c(text, '\n');
    }
    if (cut->lost_writes > SHOWN_LOSSES)
        g_string_append_printf(text, "  and %u more\n", cut->lost_writes - SHOWN_LOSSES);
}

static void append_promises(GString *text, const VmqCutFindings *cut, const VmqRecording *recording)
{
    if (cut->last_promise)
        g_string_append_printf(text, "last promise (%u of %u): %s\n", cut->promises,
                               recording->promise_cuts->len, cut->last_promise);
    else
        g_string_append(text, "nothing had been promised\n");
}

static void append_cut(GString *text, const VmqCutFindings *cut, const VmqRecording *recording)
{
    if (cut->first_cut)
        g_string_append_printf(text, "--recover ran on cut %s, which had passed\n", cut->first_cut);
    g_string_append_printf(text, "power was cut %safter %u write%s and %u flush%s\n",
                           cut->first_cut ? "again " : "", cut->after_writes,
                           cut->after_writes == 1 ? "" : "s", cut->after_flushes,
                           cut->after_flushes == 1 ? "" : "es");
    append_promises(text, cut, recording);
    append_losses(text, cut);
    if (recording->schedule.commits)
        g_string_append_printf(text, "writeback: %s, as the kernel may do at any time\n",
                               vmq_schedule_describe(recording->schedule));
}

static void append_fault(GString *text, const VmqCutFindings *cut, const VmqRecording *recording)
{
    g_autofree char *fault = vmq_fault_describe(cut->fault);
    const VmqLogEntry *request = &recording->log->failure;
    g_string_append_printf(text, "%s\n", fault);
    if (recording->log->failures && request->sectors)
        g_string_append_printf(
            text, "that was a write of %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT "\n",
            (guint64)request->sectors * VMQ_SECTOR_SIZE, request->sector * VMQ_SECTOR_SIZE);
    if (recording->drops_unflushed || cut->lost_writes)
        g_string_append(text, "lost: the writes that the disk had in its cache\n");
    append_promises(text, cut, recording);
}

static void add_last_lines(GError **error, const char *title, const GString *output)
{
    g_autofree char *lines = vmq_filter_last_lines(output->str, output->len, SHOWN_OUTPUT_LINES);
    vmq_error_detail(error, title, lines);
}

gboolean vmq_power_explain(const VmqPowerCheck *check, GError **error)
{
    g_return_val_if_fail(check->error, FALSE);
    const VmqRecording *recording = check->recording;
    g_autoptr(VmqCutFindings) cut = vmq_power_describe(check);
    g_autoptr(GString) text = g_string_new(NULL);
    if (vmq_recording_has_fault(recording))
        append_fault(text, cut, recording);
    else
        append_cut(text, cut, recording);
    g_autofree char *title = g_strjoin(" ", vmq_power_check_noun(check), check->id, NULL);
    vmq_fail_as(error, vmq_error_code(check->error), check->error);
    g_prefix_error(error, "%s: ", title);
    g_autofree char *diagnosis = check->diagnosis ? vmq_diagnosis_format(check->diagnosis) : NULL;
    vmq_error_detail(error, "what went wrong", diagnosis);
    vmq_error_detail(error, title, text->str);
    if (vmq_recording_has_fault(recording))
        add_last_lines(error, "the workload's errors", recording->messages);
    add_last_lines(error, "the checker's output", check->output);
    return FALSE;
}
