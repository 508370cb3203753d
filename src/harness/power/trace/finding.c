/* Cleans the guest's texts, and counts calls that repeat. */
#include "src/harness/power/trace/finding.h"

char *vmq_show_text(const char *text)
{
    char *shown = g_utf8_make_valid(text, -1);
    for (char *at = shown; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    return shown;
}

char *vmq_show_path(const char *path)
{
    return vmq_show_text(vmq_path_under_test(path));
}

void vmq_diagnosis_add_file(VmqDiagnosis *diagnosis, const char *path, VmqLoss loss, char *message)
{
    const VmqFileFinding finding = {vmq_show_path(path), loss, message};
    g_array_append_val(diagnosis->files, finding);
}

static gboolean is_shown_as(const char *text, const char *shown)
{
    g_autofree char *own = text && *text ? vmq_show_text(text) : NULL;
    return g_strcmp0(own, shown && *shown ? shown : NULL) == 0;
}

gboolean vmq_diagnosis_repeats_call(const VmqDiagnosis *diagnosis, const VmqFsCall *call, VmqFate fate)
{
    if (!diagnosis->calls->len)
        return FALSE;
    const VmqCallFinding *last = &g_array_index(diagnosis->calls, VmqCallFinding, diagnosis->calls->len - 1);
    return last->fate == fate && last->call == vmq_fs_call_name(call->kind) &&
           is_shown_as(call->program, last->program) &&
           is_shown_as(vmq_path_under_test(call->path), last->path) &&
           is_shown_as(vmq_path_under_test(call->new_path), last->new_path) &&
           is_shown_as(call->source, last->source);
}

void vmq_diagnosis_add_call(VmqDiagnosis *diagnosis, const VmqFsCall *call, VmqFate fate, const char *note)
{
    GArray *calls = diagnosis->calls;
    VmqCallFinding *last = calls->len ? &g_array_index(calls, VmqCallFinding, calls->len - 1) : NULL;
    if (last && vmq_diagnosis_repeats_call(diagnosis, call, fate) &&
        (fate != VMQ_FATE_FAILED || last->note == note)) {
        last->count++;
        return;
    }
    const VmqCallFinding finding = {.program = vmq_show_text(call->program),
                                    .call = vmq_fs_call_name(call->kind),
                                    .path = vmq_show_path(call->path),
                                    .new_path = *call->new_path ? vmq_show_path(call->new_path) : NULL,
                                    .source = call->source ? vmq_show_text(call->source) : NULL,
                                    .count = 1,
                                    .fate = fate,
                                    .note = note};
    g_array_append_val(calls, finding);
}
