/* Reads the calls around the first one that failed. */
#include "src/harness/power/trace/mishandling.h"

#include "src/harness/power/trace/finding.h"

#define MOST_CALLS 6

static const VmqFsCall *call_at(const VmqFsTrace *trace, guint index)
{
    return &g_array_index(trace->calls, VmqFsCall, index);
}

static const VmqFailedCall *failure_at(const VmqFsTrace *trace, guint index)
{
    return &g_array_index(trace->failures, VmqFailedCall, index);
}

/* A whole machine has no listing, so there a file is old unless the trace has made it. */
static gboolean was_there(const VmqFsTrace *trace, const VmqFsCall *removal)
{
    if (g_hash_table_size(trace->start) > 0)
        return g_hash_table_contains(trace->start, removal->path);
    for (const VmqFsCall *call = call_at(trace, 0); call < removal; call++)
        if (call->kind == VMQ_FS_CREATE && g_str_equal(call->path, removal->path))
            return FALSE;
    return TRUE;
}

/* The call that did away with the old contents of the file that @failure is about, or NULL. */
static const VmqFsCall *find_clearing(const VmqFsTrace *trace, const VmqFailedCall *failure)
{
    for (guint i = failure->next; i-- > 0;) {
        const VmqFsCall *call = call_at(trace, i);
        if (!g_str_equal(call->path, failure->call.path))
            continue;
        if (call->kind == VMQ_FS_TRUNCATE && call->size == 0)
            return call;
        if (call->kind == VMQ_FS_UNLINK && was_there(trace, call))
            return call;
        if (call->kind == VMQ_FS_RENAME && was_there(trace, call))
            return call;
        if (call->kind != VMQ_FS_WRITE && call->kind != VMQ_FS_CREATE && call->kind != VMQ_FS_CHMOD)
            break;
    }
    return NULL;
}

/* The first failure that has cost a file its old contents, or else the first of all; or NULL. */
static const VmqFailedCall *find_gravest(const VmqFsTrace *trace)
{
    for (guint i = 0; i < trace->failures->len; i++)
        if (find_clearing(trace, failure_at(trace, i)))
            return failure_at(trace, i);
    return trace->failures->len ? failure_at(trace, 0) : NULL;
}

/* The next call that succeeded on the same file, or NULL. */
static const VmqFsCall *find_next_on_file(const VmqFsTrace *trace, const VmqFailedCall *failure)
{
    for (guint i = failure->next; i < trace->calls->len; i++)
        if (g_str_equal(call_at(trace, i)->path, failure->call.path))
            return call_at(trace, i);
    return NULL;
}

/* Whether the file whose write or sync has failed got another name all the same. */
static gboolean is_renamed_later(const VmqFsTrace *trace, const VmqFailedCall *failure)
{
    if (failure->call.kind != VMQ_FS_WRITE && !vmq_fs_call_is_sync(failure->call.kind))
        return FALSE;
    for (guint i = failure->next; i < trace->calls->len; i++) {
        const VmqFsCall *call = call_at(trace, i);
        if (call->kind == VMQ_FS_RENAME && call->inode == failure->call.inode)
            return TRUE;
    }
    return FALSE;
}

static void add_call(VmqDiagnosis *diagnosis, const VmqFsCall *call, VmqFate fate, const char *note)
{
    const gboolean repeats = !diagnosis->more_calls && vmq_diagnosis_repeats_call(diagnosis, call, fate);
    if (repeats || diagnosis->calls->len < MOST_CALLS)
        vmq_diagnosis_add_call(diagnosis, call, fate, note);
    else
        diagnosis->more_calls++;
}

/* The failed calls from @first on, and among them those that succeeded, in their order. */
static void add_calls(const VmqFsTrace *trace, const VmqFailedCall *first, VmqDiagnosis *diagnosis)
{
    for (guint i = (guint)(first - failure_at(trace, 0)); i < trace->failures->len; i++) {
        const VmqFailedCall *failure = failure_at(trace, i);
        const gboolean is_last = i + 1 == trace->failures->len;
        const guint end = is_last ? trace->calls->len : failure[1].next - (failure[1].is_short ? 1 : 0);
        add_call(diagnosis, &failure->call, VMQ_FATE_FAILED, failure->note);
        for (guint next = failure->next; next < end; next++)
            add_call(diagnosis, call_at(trace, next), VMQ_FATE_NEXT, "then succeeded");
    }
}

static char *find_cure(const VmqFaultScene *scene, const VmqFailedCall *failure)
{
    const VmqFsCall *failed = &failure->call;
    const VmqFsCall *next = find_next_on_file(scene->trace, failure);
    const char *call = vmq_fs_call_name(failed->kind);
    g_autofree char *name = vmq_show_path(failed->path);
    if (scene->status < 0)
        return g_strdup_printf("give up when the %s of %s keeps failing", call, name);
    if (vmq_fs_call_is_sync(failed->kind) && next && vmq_fs_call_is_sync(next->kind))
        return g_strdup_printf(
            "after a failed %s the kernel drops the data, so a second one succeeds and saves "
            "nothing; write the data again, or give up",
            call);
    const gboolean is_renamed = is_renamed_later(scene->trace, failure);
    if (!is_renamed && find_clearing(scene->trace, failure))
        return g_strdup_printf(VMQ_REPLACE_HINT ", only if all of that succeeded", name);
    const gboolean has_tried_rest = failure + 1 < failure_at(scene->trace, scene->trace->failures->len) &&
                                    failure[1].next - (failure[1].is_short ? 1 : 0) == failure->next;
    if (failure->is_short && !has_tried_rest &&
        !(next && next->kind == VMQ_FS_WRITE && next->offset == failed->offset + failed->length))
        return g_strdup(
            "a write can take fewer bytes than it was given; look at its count, and write the rest");
    if (is_renamed)
        return g_strdup_printf("do not rename %s into place once its %s has failed", name, call);
    if (scene->next_promise)
        return g_strdup_printf("look at the result of the %s of %s, and promise nothing that needs it", call,
                               name);
    if (failure->is_short || failed->kind == VMQ_FS_WRITE)
        return g_strdup_printf("look at the result of each write; undo what a failed one leaves in %s, or "
                               "cope with it when reading",
                               name);
    return g_strdup_printf("undo what was begun when the %s of %s fails, or cope with it when reading", call,
                           name);
}

static char *tell_sequel(const VmqFaultScene *scene)
{
    GString *text = g_string_new(scene->trace->failures->len ? "then the workload "
                                                             : "no call got an error, and the workload ");
    g_autofree char *promise = scene->next_promise ? vmq_show_text(scene->next_promise) : NULL;
    if (promise)
        g_string_append_printf(text, "promised '%s', and ", promise);
    if (scene->status < 0)
        g_string_append(text, scene->has_outlived_workload
                                  ? "ended; the trouble came while vmq wrote back its data"
                                  : "did not end");
    else
        g_string_append_printf(text, "exited with status %d", scene->status);
    return g_string_free(text, FALSE);
}

static gboolean is_left_empty(const VmqFsTrace *trace, const char *path)
{
    for (guint i = trace->calls->len; i-- > 0;) {
        const VmqFsCall *call = call_at(trace, i);
        if (g_str_equal(vmq_fs_call_target(call), path) && !vmq_fs_call_is_sync(call->kind) &&
            call->kind != VMQ_FS_CHMOD)
            return call->size == 0 && (call->kind == VMQ_FS_TRUNCATE || call->kind == VMQ_FS_CREATE ||
                                       call->kind == VMQ_FS_RENAME);
    }
    return FALSE;
}

static gboolean is_untouched(const VmqFsTrace *trace, const char *path)
{
    for (guint i = 0; i < trace->calls->len; i++)
        if (g_str_equal(call_at(trace, i)->path, path) || g_str_equal(call_at(trace, i)->new_path, path))
            return FALSE;
    return trace->calls->len + trace->failures->len > 0;
}

static void add_unfinished_file(const VmqFsTrace *trace, const char *path, VmqDiagnosis *diagnosis)
{
    g_autofree char *name = vmq_show_path(path);
    const char *state = is_left_empty(trace, path) ? "empty" : "half updated";
    if (is_untouched(trace, path))
        state = "as it was";
    vmq_diagnosis_add_file(diagnosis, path, VMQ_LOSS_UNFINISHED,
                           g_strdup_printf("%s is left %s after the fault", name, state));
}

/* Whether some write was never followed by a call that would have told of its failure. A plain sync, which
 * has no path, tells of none. */
static gboolean has_unheeded_write(const VmqFsTrace *trace)
{
    g_autoptr(GHashTable) unheeded = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < trace->calls->len; i++) {
        const VmqFsCall *call = call_at(trace, i);
        if ((call->kind == VMQ_FS_WRITE && !call->is_synchronous) || call->kind == VMQ_FS_MMAP)
            g_hash_table_add(unheeded, (gpointer)&call->inode);
        else if (call->kind == VMQ_FS_SYNC && *call->path)
            g_hash_table_remove_all(unheeded);
        else if (vmq_fs_call_is_sync(call->kind) || call->kind == VMQ_FS_UNLINK)
            g_hash_table_remove(unheeded, &call->inode);
    }
    return g_hash_table_size(unheeded) > 0;
}

static const char *find_cure_of_unseen(const VmqFsTrace *trace)
{
    if (trace->calls->len && !has_unheeded_write(trace))
        return "the program synced all that it wrote and was told of no error, so the file system is at "
               "fault";
    return "only fsync, fdatasync, msync and syncfs tell that writeback has failed; call one, and look at "
           "its result, before a rename or a promise";
}

/* @first is the gravest call that failed, or NULL. */
static char *find_hint(const VmqFaultScene *scene, const VmqFailedCall *first)
{
    if (scene->harm == VMQ_HARM_MOUNT)
        return g_strdup("the file system has not survived the fault, which no program can help");
    if (scene->harm == VMQ_HARM_GUEST)
        return g_strdup("the guest went down while the fault was handled; serial.log has its last words");
    g_autofree char *line = scene->odd_promise ? vmq_show_text(scene->odd_promise) : NULL;
    if (line && !(first && find_clearing(scene->trace, first)))
        return g_strdup_printf(
            "'%s' was printed on standard output, so it counts as a promise; send errors to standard error",
            line);
    if (first && !scene->has_outlived_workload)
        return find_cure(scene, first);
    if (scene->status < 0)
        return g_strdup("the workload may be waiting in the kernel; see serial.log");
    return g_strdup(find_cure_of_unseen(scene->trace));
}

void vmq_diagnose_mishandling(const VmqFaultScene *scene, VmqDiagnosis *diagnosis)
{
    const VmqFsTrace *trace = scene->trace;
    const VmqFailedCall *first = find_gravest(trace);
    diagnosis->sequel = tell_sequel(scene);
    if (!diagnosis->hint)
        diagnosis->hint = find_hint(scene, first);
    const gboolean blames_files = scene->harm == VMQ_HARM_PROGRAM && scene->status >= 0;
    if (!diagnosis->files->len && blames_files && (scene->culprit || first))
        add_unfinished_file(trace, scene->culprit ? scene->culprit : first->call.path, diagnosis);
    const VmqFsCall *clearing = first ? find_clearing(trace, first) : NULL;
    if (first && first != failure_at(trace, 0))
        add_call(diagnosis, &failure_at(trace, 0)->call, VMQ_FATE_FAILED, failure_at(trace, 0)->note);
    if (clearing)
        vmq_diagnosis_add_call(diagnosis, clearing, VMQ_FATE_LANDED, "did away with the old contents");
    if (first)
        add_calls(trace, first, diagnosis);
    g_autofree char *pattern = first ? vmq_fs_call_pattern(&first->call) : NULL;
    diagnosis->cause = g_strdup_printf("harm %d, failed %s", scene->harm, pattern ? pattern : "nothing");
}
