/* Puts a comparison into words. */
#include "src/harness/power/trace/diagnose.h"

#include "src/harness/power/trace/finding.h"

#include <string.h>

#define MOST_FILES 20
#define MOST_CALLS 12

typedef struct {
    const VmqCrashScene *scene;
    const VmqComparison *comparison;
    VmqDiagnosis *diagnosis;
    const char *event; /* what the state comes after */
} Writer;

static const VmqFsCall *call_at(const Writer *writer, guint index)
{
    return &g_array_index(writer->scene->trace->calls, VmqFsCall, index);
}

/* The first call that should have made @lost durable, in the whole trace; or NULL. For a mapping, which
 * can change at any time, that is the first after the cut. */
static const VmqFsCall *find_sync(const Writer *writer, const VmqFsCall *lost)
{
    if (lost->is_synchronous)
        return lost;
    g_autofree char *directory = g_path_get_dirname(vmq_fs_call_target(lost));
    const VmqFsCall *end = call_at(writer, writer->scene->trace->calls->len);
    const VmqFsCall *first = lost->kind == VMQ_FS_MMAP ? call_at(writer, writer->comparison->made) : lost + 1;
    for (const VmqFsCall *call = first; call < end; call++) {
        if (call->kind == VMQ_FS_CREATE && call->inode == lost->inode &&
            vmq_fs_call_changes_contents(lost->kind))
            return NULL;
        const gboolean is_its = vmq_fs_call_changes_contents(lost->kind) ? call->inode == lost->inode
                                                                         : g_str_equal(call->path, directory);
        if (call->kind == VMQ_FS_SYNC || (vmq_fs_call_is_sync(call->kind) && is_its))
            return call;
    }
    return NULL;
}

static gboolean was_synced(const Writer *writer, const VmqFsCall *lost)
{
    const VmqFsCall *sync = find_sync(writer, lost);
    return sync && sync < call_at(writer, writer->comparison->made);
}

static const char *explain_loss(const Writer *writer, const VmqFsCall *lost)
{
    if (was_synced(writer, lost))
        return "synced, and lost all the same";
    const gboolean is_synced_later = find_sync(writer, lost) != NULL;
    if (vmq_fs_call_changes_contents(lost->kind))
        return is_synced_later ? "not synced yet" : "never synced";
    return is_synced_later ? "its directory was not synced yet" : "its directory was never synced";
}

static char *describe(const Writer *writer, const VmqDifference *difference)
{
    g_autofree char *name = vmq_show_path(difference->path);
    const VmqListedFile *entry = g_hash_table_lookup(writer->scene->found, difference->path);
    const guint64 size = difference->file ? difference->file->size : 0;
    const char *event = writer->event;
    switch (difference->loss) {
    case VMQ_LOSS_EMPTY:
        return g_strdup_printf("%s is empty after the %s; the program had written %" G_GUINT64_FORMAT
                               " byte%s to it",
                               name, event, size, size == 1 ? "" : "s");
    case VMQ_LOSS_SIZE:
        return g_strdup_printf("%s has %" G_GUINT64_FORMAT
                               " bytes after the %s; the program had left it with %" G_GUINT64_FORMAT,
                               name, entry->size, event, size);
    case VMQ_LOSS_DATA:
        return g_strdup_printf("%s has its size after the %s, but not all that the program had written to it",
                               name, event);
    case VMQ_LOSS_MAPPED:
        return g_strdup_printf("%s may have lost what the program had written through its mapping", name);
    case VMQ_LOSS_REPLACED:
        return g_strdup_printf("%s is an earlier file after the %s; the program had replaced it", name,
                               event);
    case VMQ_LOSS_MISSING:
        return g_strdup_printf("%s is missing after the %s; the program had made it", name, event);
    default:
        return g_strdup_printf("%s is still there after the %s; the program had removed it", name, event);
    }
}

/* The truncation that emptied the file for the lost data, or NULL. */
static const VmqFsCall *find_emptying(const VmqDifference *difference)
{
    guint index = 0;
    if (difference->loss > VMQ_LOSS_DATA ||
        !g_ptr_array_find(difference->file->changes, difference->first_lost, &index))
        return NULL;
    const VmqFsCall *before = index ? difference->file->changes->pdata[index - 1] : NULL;
    return before && before->kind == VMQ_FS_TRUNCATE && before->size == 0 ? before : NULL;
}

/* The call that did away with the old contents to make way for the lost ones, or NULL. */
static const VmqFsCall *find_clearing(const Writer *writer, const VmqDifference *difference)
{
    const VmqFsCall *emptying = find_emptying(difference);
    if (emptying)
        return emptying;
    const gboolean is_gone = difference->loss <= VMQ_LOSS_DATA || difference->loss == VMQ_LOSS_MISSING;
    if (!is_gone || !g_hash_table_contains(writer->scene->trace->start, difference->path))
        return NULL;
    const VmqViewName *name = g_hash_table_lookup(writer->comparison->view->names, difference->path);
    return name->vacated_by;
}

static char *name_what_to_sync(const VmqFsCall *lost)
{
    if (vmq_fs_call_changes_contents(lost->kind)) {
        g_autofree char *name = vmq_show_path(lost->path);
        return g_strdup_printf("%s %s", lost->kind == VMQ_FS_MMAP ? "msync" : "fsync", name);
    }
    g_autofree char *directory = g_path_get_dirname(vmq_fs_call_target(lost));
    g_autofree char *name = vmq_show_text(directory);
    return g_strdup_printf("fsync the directory %s after the %s, and", name, vmq_fs_call_name(lost->kind));
}

static char *find_cure(const Writer *writer, const VmqDifference *gravest)
{
    const VmqFsCall *lost = gravest->first_lost;
    const VmqFsCall *overtaker = writer->comparison->overtaker;
    g_autofree char *name = vmq_show_path(gravest->path);
    g_autofree char *sync = name_what_to_sync(lost);
    if (was_synced(writer, lost))
        return g_strdup("the program did sync; see to it that flushes reach the disk, as with no nobarrier");
    if (gravest->loss == VMQ_LOSS_MAPPED && vmq_view_is_synced(writer->comparison->view, gravest->file, lost))
        return g_strdup_printf("a cut can keep any of the pages that changed since the last msync, so %s "
                               "before each change or promise that depends on an earlier change",
                               sync);
    if (find_clearing(writer, gravest))
        return g_strdup_printf(VMQ_REPLACE_HINT, name);
    if (overtaker && overtaker->inode == lost->inode && !vmq_fs_call_changes_contents(overtaker->kind))
        return g_strdup_printf("%s before the %s", sync, vmq_fs_call_name(overtaker->kind));
    if (overtaker && overtaker->inode == lost->inode && vmq_fs_call_changes_contents(lost->kind))
        return g_strdup_printf("%s between these changes, if the later one depends on the earlier", sync);
    if (writer->scene->promises > lost->promises && !overtaker)
        return g_strdup_printf("%s before the promise", sync);
    if (overtaker) {
        g_autofree char *other = vmq_show_path(overtaker->path);
        return g_strdup_printf("%s before the %s of %s", sync, vmq_fs_call_name(overtaker->kind), other);
    }
    if (vmq_fs_call_changes_contents(lost->kind))
        return g_strdup_printf(
            "a cut can keep any part of a write that is not synced, so cope with that; or " VMQ_REPLACE_HINT,
            name);
    return g_strdup_printf("%s before anything that needs it", sync);
}

/* The inodes of the files that matter less than the gravest. The caller frees the set. */
static GHashTable *collect_lesser_files(const GArray *differences)
{
    GHashTable *inodes = g_hash_table_new(g_int64_hash, g_int64_equal);
    const VmqDifference *gravest = &g_array_index(differences, VmqDifference, 0);
    for (guint i = 1; i < differences->len; i++) {
        const VmqDifference *difference = &g_array_index(differences, VmqDifference, i);
        const guint64 *inode = &difference->first_lost->inode;
        if (difference->relevance > gravest->relevance && *inode != gravest->first_lost->inode)
            g_hash_table_add(inodes, (gpointer)inode);
    }
    return inodes;
}

static gboolean has_room_for(const Writer *writer, const VmqFsCall *call)
{
    return vmq_diagnosis_repeats_call(writer->diagnosis, call, VMQ_FATE_LOST) ||
           writer->diagnosis->calls->len < MOST_CALLS;
}

static void add_lost_calls(Writer *writer, const VmqDifference *gravest)
{
    const VmqComparison *comparison = writer->comparison;
    const VmqFsCall *clearing = find_clearing(writer, gravest);
    g_autoptr(GHashTable) lesser = collect_lesser_files(comparison->differences);
    const char *overtaking = vmq_fs_call_changes_contents(gravest->first_lost->kind)
                                 ? "reached the disk before that data"
                                 : "reached the disk before that";
    for (guint i = 0; i < comparison->made; i++) {
        const VmqFsCall *call = call_at(writer, i);
        if (call == clearing)
            vmq_diagnosis_add_call(writer->diagnosis, call, VMQ_FATE_LANDED,
                                   "reached the disk before the new data");
        else if (call == comparison->overtaker)
            vmq_diagnosis_add_call(writer->diagnosis, call, VMQ_FATE_LANDED, overtaking);
        else if (!g_hash_table_contains(comparison->lost, call))
            continue;
        else if (call == gravest->first_lost ||
                 (has_room_for(writer, call) && !g_hash_table_contains(lesser, &call->inode)))
            vmq_diagnosis_add_call(writer->diagnosis, call, VMQ_FATE_LOST, explain_loss(writer, call));
        else
            writer->diagnosis->more_calls++;
    }
}

static void add_differences(const Writer *writer)
{
    const GArray *differences = writer->comparison->differences;
    for (guint i = 0; i < MIN(differences->len, MOST_FILES); i++) {
        const VmqDifference *difference = &g_array_index(differences, VmqDifference, i);
        vmq_diagnosis_add_file(writer->diagnosis, difference->path, difference->loss,
                               describe(writer, difference));
    }
    writer->diagnosis->more_files = differences->len - writer->diagnosis->files->len;
}

static void describe_losses(Writer *writer)
{
    const VmqDifference *gravest = &g_array_index(writer->comparison->differences, VmqDifference, 0);
    const VmqFsCall *overtaker = writer->comparison->overtaker;
    VmqDiagnosis *diagnosis = writer->diagnosis;
    add_differences(writer);
    add_lost_calls(writer, gravest);
    diagnosis->hint = find_cure(writer, gravest);
    g_autofree char *lost = vmq_fs_call_pattern(gravest->first_lost);
    diagnosis->cause = g_strjoin("\n", lost, overtaker ? vmq_fs_call_name(overtaker->kind) : "", NULL);
}

static gboolean is_change(const VmqFsCall *call)
{
    return !vmq_fs_call_is_sync(call->kind) && call->kind != VMQ_FS_MMAP;
}

/* Nothing was lost, so the program itself passes through a state that the check refuses. */
static void describe_interruption(Writer *writer)
{
    const VmqFsCall *last = NULL;
    const VmqFsCall *next = NULL;
    for (guint i = 0; !next && i < writer->scene->trace->calls->len; i++) {
        if (!is_change(call_at(writer, i)))
            continue;
        if (i < writer->comparison->made)
            last = call_at(writer, i);
        else
            next = call_at(writer, i);
    }
    if (!last || !next)
        return;
    const char *path = writer->scene->culprit ? writer->scene->culprit : last->path;
    const VmqViewFile *file = vmq_view_find(writer->comparison->view, path);
    const char *state = "is half updated";
    if (!file)
        state = "is missing";
    else if (!file->is_directory && file->size == 0)
        state = "is empty";
    g_autofree char *name = vmq_show_path(path);
    vmq_diagnosis_add_file(
        writer->diagnosis, path, VMQ_LOSS_UNFINISHED,
        g_strdup_printf("%s %s after the cut, which came between two steps of the program", name, state));
    vmq_diagnosis_add_call(writer->diagnosis, last, VMQ_FATE_LANDED, "reached the disk");
    vmq_diagnosis_add_call(writer->diagnosis, next, VMQ_FATE_NOT_MADE, "had not been made yet");
    writer->diagnosis->hint = g_strdup_printf("make the change in one step: " VMQ_REPLACE_HINT, name);
    g_autofree char *pattern = vmq_fs_call_pattern(last);
    writer->diagnosis->cause = g_strconcat("after ", pattern, NULL);
}

/* Whether the file that --atomic refuses is just as the program had left it, so that no loss is to blame. A
 * symbolic link is not, since what it leads to may have been lost. */
static gboolean is_culprit_intact(const Writer *writer)
{
    const char *culprit = writer->scene->culprit;
    const VmqListedFile *entry = culprit ? g_hash_table_lookup(writer->scene->found, culprit) : NULL;
    if (!entry || entry->type != VMQ_LISTED_FILE)
        return FALSE;
    const GArray *differences = writer->comparison->differences;
    return !differences->len || !g_str_equal(g_array_index(differences, VmqDifference, 0).path, culprit);
}

/* The rename that put the intact culprit in place, if its next change is another such rename; or NULL. */
static const VmqFsCall *find_passing_version(const Writer *writer)
{
    if (!is_culprit_intact(writer))
        return NULL;
    const char *culprit = writer->scene->culprit;
    const VmqFsCall *last = NULL;
    for (guint i = 0; i < writer->scene->trace->calls->len; i++) {
        const VmqFsCall *call = call_at(writer, i);
        if (!is_change(call) || call->kind == VMQ_FS_CHMOD || !g_str_equal(vmq_fs_call_target(call), culprit))
            continue;
        if (i >= writer->comparison->made)
            return last && last->kind == VMQ_FS_RENAME && call->kind == VMQ_FS_RENAME ? last : NULL;
        last = call;
    }
    return NULL;
}

static void describe_passing_version(Writer *writer, const VmqFsCall *rename)
{
    g_autofree char *name = vmq_show_path(rename->new_path);
    vmq_diagnosis_add_file(
        writer->diagnosis, rename->new_path, VMQ_LOSS_UNFINISHED,
        g_strdup_printf("%s is a version that the program replaced again before its next promise", name));
    vmq_diagnosis_add_call(writer->diagnosis, rename, VMQ_FATE_LANDED, "reached the disk");
    writer->diagnosis->hint =
        g_strdup("--atomic accepts only what is there at the start, at a promise or at the end; "
                 "if this version is a good one, print a line once it is durable");
    g_autofree char *pattern = vmq_fs_call_pattern(rename);
    writer->diagnosis->cause = g_strconcat("after ", pattern, NULL);
}

VmqDiagnosis *vmq_diagnose(const VmqCrashScene *scene)
{
    g_return_val_if_fail(scene->trace && scene->found && scene->has_bytes, NULL);
    g_auto(VmqComparison) comparison = {0};
    vmq_compare(scene, &comparison);
    g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnosis_new();
    Writer writer = {scene, &comparison, diagnosis, "cut"};
    const VmqFsCall *passing_version = find_passing_version(&writer);
    if (passing_version)
        describe_passing_version(&writer, passing_version);
    else if (comparison.differences->len && !is_culprit_intact(&writer))
        describe_losses(&writer);
    else
        describe_interruption(&writer);
    return diagnosis->files->len ? g_steal_pointer(&diagnosis) : NULL;
}

/* A change that was promised unsynced before any call failed is the cause, however the error was handled. */
static void blame_early_promise(const Writer *writer, const VmqFsCall *lost)
{
    const GArray *failures = writer->scene->trace->failures;
    if (!failures->len || lost->promises >= g_array_index(failures, VmqFailedCall, 0).call.promises ||
        lost->kind == VMQ_FS_MMAP || was_synced(writer, lost))
        return;
    g_autofree char *sync = name_what_to_sync(lost);
    vmq_diagnosis_add_call(writer->diagnosis, lost, VMQ_FATE_LOST, "was promised before it was synced");
    writer->diagnosis->hint =
        g_strdup_printf("an error can lose whatever is not synced, so %s before the promise", sync);
}

void vmq_diagnose_files(const VmqCrashScene *scene, VmqDiagnosis *diagnosis)
{
    g_auto(VmqComparison) comparison = {0};
    vmq_compare(scene, &comparison);
    const Writer writer = {scene, &comparison, diagnosis, "fault"};
    if (is_culprit_intact(&writer) || !comparison.differences->len)
        return;
    add_differences(&writer);
    blame_early_promise(&writer, g_array_index(comparison.differences, VmqDifference, 0).first_lost);
}
