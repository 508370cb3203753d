/* Holds a diagnosis, and lays it out as text. */
#include "src/harness/diagnosis.h"

#include <string.h>

#define SHOWN_FILES 5

static void clear_file(gpointer data)
{
    VmqFileFinding *file = data;
    g_free(file->path);
    g_free(file->message);
}

static void clear_call(gpointer data)
{
    VmqCallFinding *call = data;
    g_free(call->program);
    g_free(call->path);
    g_free(call->new_path);
    g_free(call->source);
}

VmqDiagnosis *vmq_diagnosis_new(void)
{
    VmqDiagnosis *diagnosis = g_atomic_rc_box_new0(VmqDiagnosis);
    diagnosis->files = g_array_new(FALSE, FALSE, sizeof(VmqFileFinding));
    diagnosis->calls = g_array_new(FALSE, FALSE, sizeof(VmqCallFinding));
    g_array_set_clear_func(diagnosis->files, clear_file);
    g_array_set_clear_func(diagnosis->calls, clear_call);
    return diagnosis;
}

VmqDiagnosis *vmq_diagnosis_ref(VmqDiagnosis *diagnosis)
{
    return g_atomic_rc_box_acquire(diagnosis);
}

static void clear_diagnosis(gpointer data)
{
    VmqDiagnosis *diagnosis = data;
    g_array_unref(diagnosis->files);
    g_array_unref(diagnosis->calls);
    g_free(diagnosis->sequel);
    g_free(diagnosis->hint);
    g_free(diagnosis->cause);
}

void vmq_diagnosis_unref(VmqDiagnosis *diagnosis)
{
    g_atomic_rc_box_release_full(diagnosis, clear_diagnosis);
}

const char *vmq_loss_word(VmqLoss loss)
{
    static const char *const words[] = {[VMQ_LOSS_EMPTY] = "all-data",
                                        [VMQ_LOSS_SIZE] = "size",
                                        [VMQ_LOSS_DATA] = "data",
                                        [VMQ_LOSS_MAPPED] = "mapped-data",
                                        [VMQ_LOSS_REPLACED] = "replacement",
                                        [VMQ_LOSS_MISSING] = "name",
                                        [VMQ_LOSS_REMOVAL] = "removal",
                                        [VMQ_LOSS_UNFINISHED] = "rest-of-update"};
    return words[loss];
}

const char *vmq_fate_word(VmqFate fate)
{
    static const char *const words[] = {[VMQ_FATE_LOST] = "lost",
                                        [VMQ_FATE_LANDED] = "landed",
                                        [VMQ_FATE_NOT_MADE] = "not-made",
                                        [VMQ_FATE_FAILED] = "failed",
                                        [VMQ_FATE_NEXT] = "next"};
    return words[fate];
}

static char *format_operands(const VmqCallFinding *call)
{
    GString *text = g_string_new(call->path);
    if (call->new_path)
        g_string_append_printf(text, " -> %s", call->new_path);
    if (call->count > 1)
        g_string_append_printf(text, " (%u times)", call->count);
    return g_string_free(text, FALSE);
}

static void append_calls(GString *text, const GArray *calls)
{
    int widths[3] = {0};
    for (guint i = 0; i < calls->len; i++) {
        const VmqCallFinding *call = &g_array_index(calls, VmqCallFinding, i);
        g_autofree char *operands = format_operands(call);
        widths[0] = MAX(widths[0], (int)strlen(call->program));
        widths[1] = MAX(widths[1], (int)strlen(call->call));
        widths[2] = MAX(widths[2], (int)strlen(operands));
    }
    for (guint i = 0; i < calls->len; i++) {
        const VmqCallFinding *call = &g_array_index(calls, VmqCallFinding, i);
        g_autofree char *operands = format_operands(call);
        g_string_append_printf(text, "  %-*s   %-*s   %-*s   %s", widths[0], call->program, widths[1],
                               call->call, widths[2], operands, call->note);
        if (call->source)
            g_string_append_printf(text, " (%s)", call->source);
        g_string_append_c(text, '\n');
    }
}

char *vmq_diagnosis_format(const VmqDiagnosis *diagnosis)
{
    GString *text = g_string_new(NULL);
    const guint shown = MIN(diagnosis->files->len, SHOWN_FILES);
    for (guint i = 0; i < shown; i++)
        g_string_append_printf(text, "%s\n", g_array_index(diagnosis->files, VmqFileFinding, i).message);
    const guint others = diagnosis->files->len - shown + diagnosis->more_files;
    if (others)
        g_string_append_printf(text, "and %u more file%s\n", others, others == 1 ? " differs" : "s differ");
    append_calls(text, diagnosis->calls);
    if (diagnosis->more_calls)
        g_string_append_printf(text, "  and %u more\n", diagnosis->more_calls);
    if (diagnosis->sequel)
        g_string_append_printf(text, "%s\n", diagnosis->sequel);
    if (diagnosis->hint)
        g_string_append_printf(text, "hint: %s\n", diagnosis->hint);
    return g_string_free(text, FALSE);
}
