/* Reads a replay's files, and refuses those that are damaged. */
#include "src/harness/power/replay/replay-load.h"

#include "images/programs/find.h"
#include "src/base/confine.h"
#include "src/harness/power/replay/replay-format.h"
#include "src/imaging/first-use.h"

#include <string.h>

static gboolean fail_damaged(const VmqReplay *replay, const char *what, GError **error)
{
    return vmq_fail(error, VMQ_ERROR_RECORD_DAMAGED, "the artifacts in '%s' are damaged: %s", replay->dir,
                    what);
}

static GTimeSpan read_milliseconds(JsonObject *record, const char *name)
{
    return CLAMP(vmq_json_int(record, name, 0), 0, G_MAXINT32) * G_TIME_SPAN_MILLISECOND;
}

VmqReplay *vmq_replay_open(const VmqContext *context, const char *artifacts, GError **error)
{
    g_return_val_if_fail(artifacts, NULL);
    g_autofree char *dir = vmq_path(artifacts, VMQ_REPLAY_DIR);
    if (!vmq_confine_directory(context, dir, 1, error))
        return NULL;
    g_autofree char *path = vmq_path(dir, VMQ_REPLAY_RECORD);
    JsonObject *record = vmq_record_load(path, VMQ_REPLAY_FORMAT, error);
    if (!record) {
        vmq_error_hint(error, "--replay takes the artifacts folder of a power test, not that of its replay");
        return NULL;
    }
    VmqReplay *replay = g_new(VmqReplay, 1);
    *replay = (VmqReplay){.dir = g_steal_pointer(&dir),
                          .record = record,
                          .image = vmq_json_string(record, "image"),
                          .usual_boot_time = read_milliseconds(record, "boot_milliseconds"),
                          .bears_no_tracer = vmq_json_bool(record, "bears_no_tracer"),
                          .stored = {vmq_json_object(record, "options"), vmq_json_strv(record, "left_out")}};
    return replay;
}

void vmq_replay_free(VmqReplay *replay)
{
    g_strfreev(replay->stored.left_out);
    json_object_unref(replay->record);
    g_free(replay->dir);
    g_free(replay);
}

/* Without those whose names end with @but_suffix, which may be NULL. */
static GStrv list_copies(const VmqReplay *replay, const char *in, const char *but_suffix, GError **error)
{
    g_autofree char *dir = vmq_path(replay->dir, in);
    g_auto(GStrv) names = vmq_dir_list(dir, error);
    if (!names)
        return NULL;
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **name = names; *name; name++) {
        g_autofree char *path = vmq_path(dir, *name);
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
            fail_damaged(replay, "a file to put is a link", error);
            return NULL;
        }
        if (!but_suffix || !g_str_has_suffix(path, but_suffix))
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

GStrv vmq_replay_list_puts(const VmqReplay *replay, GError **error)
{
    return list_copies(replay, VMQ_POWER_PUT_DIR, NULL, error);
}

GStrv vmq_replay_list_programs(const VmqReplay *replay, GError **error)
{
    return list_copies(replay, VMQ_POWER_PROGRAMS_DIR, VMQ_PROGRAM_LIBS_SUFFIX, error);
}

/* One of a replay's recordings. */
typedef struct {
    guint number;
    JsonObject *record; /* borrowed */
} Part;

static gboolean load_log(const VmqReplay *replay, Part part, const VmqPowerPlan *plan,
                         VmqRecording *recording, GError **error)
{
    g_autofree char *path = vmq_replay_path(replay->dir, part.number, VMQ_REPLAY_LOG);
    if (!vmq_recording_open_log(recording, plan, path, error))
        return FALSE;
    const guint first = (guint)vmq_json_int(part.record, "first", 0);
    recording->model = vmq_crash_model_new(recording->log, first, plan->sector_size, error);
    if (!recording->model)
        return FALSE;
    g_autofree char *fingerprint = vmq_replay_fingerprint(recording->model);
    if (g_strcmp0(fingerprint, vmq_json_string(part.record, "log")) != 0)
        return vmq_fail(error, VMQ_ERROR_BAD_LOG, "the write log '%s' has changed since it was recorded",
                        path);
    return TRUE;
}

static gboolean load_promises(const VmqReplay *replay, Part part, VmqRecording *recording, GError **error)
{
    g_autofree char *lines_path = vmq_replay_path(replay->dir, part.number, VMQ_REPLAY_PROMISES);
    gsize length = 0;
    g_autofree char *lines = vmq_file_read(lines_path, 2 * VMQ_POWER_MAX_PROMISED, &length, error);
    if (!lines)
        return FALSE;
    if (length > 0 && lines[length - 1] != '\n')
        return fail_damaged(replay, "a promise is cut short", error);
    g_autofree char *cuts_path = vmq_replay_path(replay->dir, part.number, VMQ_REPLAY_PROMISE_CUTS);
    g_autofree char *cuts = vmq_file_read(cuts_path, 16 * VMQ_POWER_MAX_PROMISED, NULL, error);
    if (!cuts)
        return FALSE;
    g_string_append_len(recording->promised, lines, (gssize)length);
    char *at = cuts;
    guint last = recording->model->first;
    for (const char *line = lines; (line = memchr(line, '\n', lines + length - line)); line++) {
        const char *before = at;
        const guint64 cut = g_ascii_strtoull(before, &at, 10);
        if (at == before || cut < last || cut > recording->log->count)
            return fail_damaged(replay, "a promise has no place in the log", error);
        last = (guint)cut;
        g_array_append_val(recording->promise_cuts, last);
    }
    if (*g_strchug(at))
        return fail_damaged(replay, "a promise is missing", error);
    return TRUE;
}

gboolean vmq_replay_matches_image(const VmqReplay *replay, const VmqContext *context,
                                  const VmqMachineRequest *machine)
{
    g_autoptr(VmqImage) found = vmq_image_open_for(context, machine->image, machine);
    /* One that is built again has other bytes. */
    if (!found)
        return !machine->test_disk.are_own;
    return g_strcmp0(found->digest, vmq_json_string(replay->record, "digest")) == 0;
}

static gboolean load_trace(const VmqReplay *replay, Part part, VmqRecording *recording, GError **error)
{
    g_autofree char *path = vmq_replay_path(replay->dir, part.number, VMQ_REPLAY_TRACE);
    recording->trace_text = vmq_file_read(path, 2 * VMQ_FS_TRACE_MAX_SIZE, NULL, error);
    if (!recording->trace_text)
        return FALSE;
    recording->trace =
        vmq_fs_trace_parse(recording->trace_text, recording->model->first, recording->log->count, error);
    return recording->trace != NULL;
}

static gboolean load_fault(const VmqReplay *replay, JsonObject *stored, VmqRecording *recording,
                           GError **error)
{
    if (!stored)
        return TRUE;
    VmqFaultPoint *fault = &recording->fault;
    for (VmqFaultKind kind = 0; kind < VMQ_N_FAULT_KINDS; kind++)
        if (g_strcmp0(vmq_json_string(stored, "kind"), vmq_fault_word(kind)) == 0)
            fault->kind = kind;
    fault->disk = (guint)vmq_json_int(stored, "disk", 0);
    fault->number = (guint)vmq_json_int(stored, "number", 0);
    fault->lasts = vmq_json_bool(stored, "lasts");
    fault->leaves_room = vmq_json_bool(stored, "leaves_room");
    recording->drops_unflushed = vmq_json_bool(stored, "drops_unflushed");
    recording->status = (int)vmq_json_int(stored, "status", -1);
    const char *messages = vmq_json_string(stored, "messages");
    g_string_assign(recording->messages, messages ? messages : "");
    if (fault->kind == VMQ_FAULT_CUT || fault->number == 0 || recording->first_cut)
        return fail_damaged(replay, "a fault makes no sense", error);
    return TRUE;
}

/* Adds it to @recordings, which then owns it. */
static VmqRecording *load_recording(const VmqReplay *replay, Part part, const VmqPowerPlan *plan,
                                    GPtrArray *recordings, GError **error)
{
    const VmqSchedule schedule = {.holds_timers = vmq_json_bool(part.record, "holds_timers"),
                                  .commits = vmq_json_bool(part.record, "commits"),
                                  .classes = (guint)vmq_json_int(part.record, "classes", 0)};
    VmqRecording *recording = vmq_recording_new(schedule);
    g_ptr_array_add(recordings, recording);
    recording->first_cut = g_strdup(vmq_json_string(part.record, "first_cut"));
    recording->duration = read_milliseconds(part.record, "milliseconds");
    recording->has_rebooted = vmq_json_bool(part.record, "rebooted");
    if (!load_fault(replay, vmq_json_object(part.record, "fault"), recording, error))
        return NULL;
    if (!load_log(replay, part, plan, recording, error) || !load_promises(replay, part, recording, error))
        return NULL;
    const gboolean is_traced = vmq_json_bool(part.record, "traced") || vmq_recording_has_fault(recording);
    if (is_traced && !load_trace(replay, part, recording, error))
        return NULL;
    return recording;
}

static gboolean load_origin(const VmqReplay *replay, Part part, const VmqPowerPlan *plan,
                            VmqRecording *recording, GPtrArray *recordings, GError **error)
{
    if (!recording->first_cut && !vmq_recording_has_fault(recording))
        return TRUE;
    g_autoptr(GPtrArray) others = vmq_json_objects(replay->record, "others");
    const gint64 number = vmq_json_int(part.record, "origin", -1);
    if (number < 0 || number > others->len)
        return fail_damaged(replay, "a recording is missing", error);
    const Part origin = {(guint)number, number ? others->pdata[number - 1] : replay->record};
    recording->origin = load_recording(replay, origin, plan, recordings, error);
    return recording->origin != NULL;
}

static const char *find_cut(Part part, const char *id)
{
    return id ? vmq_json_string(vmq_json_object(part.record, "cuts"), id) : NULL;
}

/* The one that has the cut @id, or else the first. */
static Part find_part(const VmqReplay *replay, const char *id)
{
    g_autoptr(GPtrArray) others = vmq_json_objects(replay->record, "others");
    for (guint i = 0; i < others->len; i++) {
        const Part part = {i + 1, others->pdata[i]};
        if (find_cut(part, id))
            return part;
    }
    return (Part){0, replay->record};
}

VmqPowerCheck *vmq_replay_load(const VmqReplay *replay, const VmqPowerPlan *plan, const char *id,
                               GPtrArray *recordings, GError **error)
{
    if (!plan->image || (!plan->check && !plan->atomic.count && !plan->root)) {
        fail_damaged(replay, "a member is missing", error);
        return NULL;
    }
    if (!id)
        id = vmq_json_string(replay->record, "shown");
    const Part part = find_part(replay, id);
    VmqRecording *recording = load_recording(replay, part, plan, recordings, error);
    if (!recording || !load_origin(replay, part, plan, recording, recordings, error))
        return NULL;
    const VmqFsTrace *trace = recording->origin ? recording->origin->trace : recording->trace;
    if (plan->atomic.count && (!trace || !trace->versions->len)) {
        fail_damaged(replay, "the versions of the files of --atomic are missing", error);
        return NULL;
    }
    const char *text = find_cut(part, id);
    if (!text) {
        vmq_fail(error, VMQ_ERROR_BAD_VALUE, "--cut: no cut '%s' was checked", id ? id : "");
        vmq_error_hint(error,
                       "timeline.html lists the cuts; faults and second cuts that passed are not kept");
        return NULL;
    }
    VmqCrashState *state = vmq_replay_parse_state(recording->model, text);
    if (!state) {
        fail_damaged(replay, "that cut is not in the log", error);
        return NULL;
    }
    return vmq_power_check_new(id, recording, state);
}
