/* Rates calls, and finds those whose work was not finished or not synced at a cut. */
#include "src/harness/power/trace/exposure.h"

#include "src/harness/power/trace/finding.h"
#include "src/harness/power/trace/view.h"

#define MOST_FILES 5

static const VmqFsCall *call_at(const VmqFsTrace *trace, guint index)
{
    return &g_array_index(trace->calls, VmqFsCall, index);
}

static gboolean is_device(const char *path)
{
    return g_str_has_prefix(path, "/dev/");
}

/* @earlier is the last call on the same file, or NULL. */
static gboolean appends(const VmqFsCall *write, const VmqFsCall *earlier)
{
    const gboolean ends_file = write->offset + write->length == write->size;
    return ends_file && write->offset > 0 && (!earlier || earlier->size <= write->offset);
}

static VmqRisk rate(const VmqFsCall *call, gboolean is_old, gboolean is_exposed, const VmqFsCall *earlier)
{
    if (g_str_has_prefix(call->path, VMQ_POWER_FIRMWARE_VARIABLES))
        return call->kind == VMQ_FS_WRITE || call->kind == VMQ_FS_UNLINK ? VMQ_RISK_SWITCH : VMQ_RISK_NONE;
    switch (call->kind) {
    case VMQ_FS_WRITE:
        return is_old && (is_exposed || !appends(call, earlier)) ? VMQ_RISK_OVERWRITE : VMQ_RISK_NONE;
    case VMQ_FS_TRUNCATE:
    case VMQ_FS_MMAP:
        return is_old ? VMQ_RISK_OVERWRITE : VMQ_RISK_NONE;
    case VMQ_FS_UNLINK:
    case VMQ_FS_RMDIR:
        return is_old ? VMQ_RISK_REMOVAL : VMQ_RISK_NONE;
    case VMQ_FS_RENAME:
        return is_old ? VMQ_RISK_REMOVAL : VMQ_RISK_SWITCH;
    case VMQ_FS_EXCHANGE:
    case VMQ_FS_SYMLINK:
        return VMQ_RISK_SWITCH;
    default:
        return VMQ_RISK_NONE;
    }
}

VmqRisk *vmq_rate_calls(const VmqFsTrace *trace)
{
    VmqRisk *risks = g_new0(VmqRisk, trace->calls->len + 1);
    g_autoptr(GHashTable) made = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) exposed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) last_calls = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->calls->len; i++) {
        const VmqFsCall *call = call_at(trace, i);
        const gboolean is_exposed = g_hash_table_contains(exposed, call->path);
        risks[i] = rate(call, !g_hash_table_contains(made, call->path), is_exposed,
                        g_hash_table_lookup(last_calls, call->path));
        g_hash_table_replace(last_calls, (gpointer)call->path, (gpointer)call);
        if (risks[i] == VMQ_RISK_OVERWRITE || risks[i] == VMQ_RISK_REMOVAL)
            g_hash_table_add(exposed, (gpointer)call->path);
        /* A file that is made where an old one was removed stands in for that. */
        const gboolean makes = call->kind == VMQ_FS_CREATE || call->kind == VMQ_FS_MKDIR ||
                               call->kind == VMQ_FS_SYMLINK || call->kind == VMQ_FS_LINK;
        if (makes && !g_hash_table_contains(exposed, vmq_fs_call_target(call)))
            g_hash_table_add(made, (gpointer)vmq_fs_call_target(call));
    }
    return risks;
}

gboolean vmq_path_may_matter_to_boot(const char *path)
{
    static const char *const others[] = {"/var/",  "/tmp/",  "/usr/share/", "/usr/include/",
                                         "/home/", "/root/", "/work/"};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(path, others[i]))
            return FALSE;
    return TRUE;
}

typedef struct {
    const VmqFsTrace *trace;
    const VmqRisk *risks;
    guint cut;
    guint made;    /* how many calls had been made */
    VmqView *view; /* after those */
    VmqDiagnosis *diagnosis;
} Scene;

/* The first call after the cut that goes on changing @path, before that is synced; or NULL. */
static const VmqFsCall *find_change_to_come(const Scene *scene, const char *path)
{
    for (guint i = scene->made; i < scene->trace->calls->len; i++) {
        const VmqFsCall *call = call_at(scene->trace, i);
        if (g_str_equal(vmq_fs_call_target(call), path))
            return vmq_fs_call_is_sync(call->kind) || call->kind == VMQ_FS_CHMOD ? NULL : call;
    }
    return NULL;
}

static const VmqFsCall *find_unsynced_change(const Scene *scene, const VmqFsCall *call)
{
    const VmqViewFile *file = g_hash_table_lookup(scene->view->inodes, &call->inode);
    const VmqFsCall *last = file && file->changes->len ? file->changes->pdata[file->changes->len - 1] : NULL;
    return last && !vmq_view_is_synced(scene->view, file, last) ? last : NULL;
}

/* Takes @message and @hint. The first file that is added decides the cure. */
static void add_file(const Scene *scene, const VmqFsCall *call, const char *path, char *message, char *hint)
{
    VmqDiagnosis *diagnosis = scene->diagnosis;
    vmq_diagnosis_add_file(diagnosis, path, VMQ_LOSS_UNFINISHED, message);
    if (diagnosis->hint) {
        g_free(hint);
        return;
    }
    diagnosis->hint = hint;
    diagnosis->cause = vmq_fs_call_pattern(call);
}

/* A slot does no harm until something leads to it. */
static void add_early_switch(const Scene *scene)
{
    for (guint i = scene->made; i-- > 0;) {
        const VmqFsCall *call = call_at(scene->trace, i);
        if (scene->risks[i] == VMQ_RISK_SWITCH && vmq_path_may_matter_to_boot(vmq_fs_call_target(call))) {
            vmq_diagnosis_add_call(scene->diagnosis, call, VMQ_FATE_LANDED, "had been made already");
            return;
        }
    }
}

static gboolean explain_overwrite(const Scene *scene, const VmqFsCall *call)
{
    const VmqFsCall *unsynced = find_unsynced_change(scene, call);
    const VmqFsCall *next = find_change_to_come(scene, call->path);
    if (!unsynced && !next)
        return FALSE;
    g_autofree char *name = vmq_show_path(call->path);
    add_file(scene, call, call->path, g_strdup_printf("%s was being overwritten in place at the cut", name),
             is_device(call->path)
                 ? g_strdup_printf(
                       "write only to a slot that does not boot, and fsync %s before the switch to it", name)
                 : g_strdup_printf(VMQ_REPLACE_HINT, name));
    if (is_device(call->path))
        add_early_switch(scene);
    if (call->kind == VMQ_FS_TRUNCATE)
        vmq_diagnosis_add_call(scene->diagnosis, call, VMQ_FATE_LANDED, "did away with the old contents");
    if (unsynced && unsynced->kind != VMQ_FS_TRUNCATE)
        vmq_diagnosis_add_call(scene->diagnosis, unsynced, VMQ_FATE_LOST, "not synced yet");
    if (next)
        vmq_diagnosis_add_call(scene->diagnosis, next, VMQ_FATE_NOT_MADE, "had not been made yet");
    return TRUE;
}

static gboolean explain_removal(const Scene *scene, const VmqFsCall *call)
{
    const VmqViewName *now = g_hash_table_lookup(scene->view->names, call->path);
    const gboolean is_replaced = now && now->file;
    const VmqFsCall *next = is_replaced ? now->changed_by : find_change_to_come(scene, call->path);
    /* A call is surely lost if the disk has done nothing since. */
    if (!next || (is_replaced && (next->cut < scene->cut || call->cut == scene->cut)))
        return FALSE;
    g_autofree char *name = vmq_show_path(call->path);
    add_file(scene, call, call->path,
             g_strdup_printf("%s had been removed at the cut, and not yet replaced", name),
             g_strdup_printf(VMQ_REPLACE_HINT, name));
    vmq_diagnosis_add_call(scene->diagnosis, call, VMQ_FATE_LANDED, "did away with the old file");
    if (is_replaced)
        vmq_diagnosis_add_call(scene->diagnosis, next, VMQ_FATE_LOST, "not synced yet");
    else
        vmq_diagnosis_add_call(scene->diagnosis, next, VMQ_FATE_NOT_MADE, "had not been made yet");
    return TRUE;
}

static gboolean explain_switch(const Scene *scene, const VmqFsCall *call)
{
    const VmqFsCall *unsynced = call->kind == VMQ_FS_RENAME ? find_unsynced_change(scene, call) : NULL;
    if (!unsynced)
        return FALSE;
    g_autofree char *name = vmq_show_path(call->new_path);
    g_autofree char *from = vmq_show_path(call->path);
    add_file(scene, call, call->new_path,
             g_strdup_printf("%s was renamed into place before its data was synced", name),
             g_strdup_printf("fsync %s before the rename", from));
    vmq_diagnosis_add_call(scene->diagnosis, unsynced, VMQ_FATE_LOST, "not synced yet");
    vmq_diagnosis_add_call(scene->diagnosis, call, VMQ_FATE_LANDED, "could reach the disk before that data");
    return TRUE;
}

static void explain_files(const Scene *scene, gboolean those_of_boot)
{
    static gboolean (*const explain[])(const Scene *,
                                       const VmqFsCall *) = {[VMQ_RISK_OVERWRITE] = explain_overwrite,
                                                             [VMQ_RISK_REMOVAL] = explain_removal,
                                                             [VMQ_RISK_SWITCH] = explain_switch};
    g_autoptr(GHashTable) explained = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < scene->made && scene->diagnosis->files->len < MOST_FILES; i++) {
        const VmqFsCall *call = call_at(scene->trace, i);
        const char *path = vmq_fs_call_target(call);
        if (scene->risks[i] != VMQ_RISK_NONE && vmq_path_may_matter_to_boot(path) == those_of_boot &&
            !g_hash_table_contains(explained, path) && explain[scene->risks[i]](scene, call))
            g_hash_table_add(explained, (gpointer)path);
    }
}

/* A new file that the last switch may lead to, and whose data was not synced; or NULL. */
static const VmqFsCall *find_unsynced_before(const Scene *scene, guint index)
{
    while (index-- > 0) {
        const VmqFsCall *call = call_at(scene->trace, index);
        if (call->kind == VMQ_FS_WRITE && vmq_path_may_matter_to_boot(call->path) &&
            !g_str_has_prefix(call->path, VMQ_POWER_FIRMWARE_VARIABLES) && find_unsynced_change(scene, call))
            return call;
    }
    return NULL;
}

/* No file was in the middle of a change, so the order of the steps is to blame. */
static void explain_order(const Scene *scene)
{
    guint after = scene->made;
    while (after > 0 && scene->risks[after - 1] == VMQ_RISK_NONE)
        after--;
    if (after == 0)
        return;
    const VmqFsCall *last = call_at(scene->trace, after - 1);
    const VmqFsCall *unsynced = find_unsynced_before(scene, after - 1);
    g_autofree char *name = vmq_show_path(vmq_fs_call_target(last));
    add_file(scene, last, vmq_fs_call_target(last),
             g_strdup_printf(
                 "the cut came after %s was changed, and before the rest of the update was durable", name),
             g_strdup("write and sync all that is new first, and then switch to it in one step"));
    if (unsynced)
        vmq_diagnosis_add_call(scene->diagnosis, unsynced, VMQ_FATE_LOST, "not synced yet");
    vmq_diagnosis_add_call(scene->diagnosis, last, VMQ_FATE_LANDED, "had been made");
    if (scene->made < scene->trace->calls->len)
        vmq_diagnosis_add_call(scene->diagnosis, call_at(scene->trace, scene->made), VMQ_FATE_NOT_MADE,
                               "had not been made yet");
}

VmqDiagnosis *vmq_diagnose_exposure(const VmqFsTrace *trace, guint cut)
{
    g_autofree VmqRisk *risks = vmq_rate_calls(trace);
    g_autoptr(VmqView) view = vmq_view_new(trace);
    g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnosis_new();
    Scene scene = {trace, risks, cut, 0, view, diagnosis};
    for (; scene.made < trace->calls->len && call_at(trace, scene.made)->cut <= cut; scene.made++)
        vmq_view_apply(view, call_at(trace, scene.made));
    explain_files(&scene, TRUE);
    if (!diagnosis->files->len)
        explain_order(&scene);
    explain_files(&scene, FALSE);
    return diagnosis->files->len ? g_steal_pointer(&diagnosis) : NULL;
}
