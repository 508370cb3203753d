/* Writes a replay's files, and those that show one state to a person. */
#include "src/harness/power/replay/replay-save.h"

#include "images/crash/disk.h"
#include "src/base/spawn.h"
#include "src/harness/power/replay/page.h"
#include "src/harness/power/replay/replay-format.h"

#define PAGE "timeline.html"
#define ACKED "acked.txt"

/* The caller frees it. */
static char *name_disk(guint disk)
{
    return disk ? g_strdup_printf("disk%u.img", disk + 1) : g_strdup("disk.img");
}

/* A machine's own are of no use without its image, so a replay makes those. */
static guint count_saved_disks(const VmqPowerPlan *plan)
{
    return plan->root ? 0 : plan->disks;
}

GStrv vmq_replay_saved_names(const VmqPowerPlan *plan)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_add_many(names, PAGE, ACKED, VMQ_REPLAY_DIR, NULL);
    for (guint disk = 0; disk < count_saved_disks(plan); disk++) {
        g_autofree char *name = name_disk(disk);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static gboolean save_file(const char *dir, const char *name, const char *contents, gssize length,
                          GError **error)
{
    g_autofree char *path = vmq_path(dir, name);
    return g_file_set_contents(path, contents, length, error);
}

static gboolean save_shown(const VmqPowerTest *test, const VmqPowerCheck *shown, const char *dir,
                           GError **error)
{
    const VmqRecording *recording = shown->recording;
    g_autofree char *page = vmq_power_page(test, shown);
    if (!save_file(dir, PAGE, page, -1, error))
        return FALSE;
    const gsize promised = vmq_recording_promised_by(recording, shown->state->cut);
    if (!save_file(dir, ACKED, recording->promised->str, (gssize)promised, error))
        return FALSE;
    for (guint disk = 0; disk < count_saved_disks(test->plan); disk++) {
        g_autofree char *name = name_disk(disk);
        g_autofree char *path = vmq_path(dir, name);
        if (!vmq_file_make_blank(path, test->plan->size, error) ||
            !vmq_crash_write_raw(recording->model, shown->state, disk, path, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean save_frozen(const VmqPowerTest *test, const char *name, const char *dir, GError **error)
{
    g_autofree char *frozen = vmq_path(test->scratch->dir, name);
    return vmq_spawn_run((const char *const[]){"cp", "-RPp", "--", frozen, dir, NULL}, NULL, NULL, error);
}

static gboolean save_part(const char *dir, guint number, const char *name, const char *contents,
                          gssize length, GError **error)
{
    g_autofree char *path = vmq_replay_path(dir, number, name);
    return g_file_set_contents(path, contents, length, error);
}

static gboolean save_recording(const VmqRecording *recording, const char *dir, guint number, GError **error)
{
    g_autofree char *log = vmq_replay_path(dir, number, VMQ_REPLAY_LOG);
    if (!vmq_file_copy(recording->log->path, log, error))
        return FALSE;
    if (!save_part(dir, number, VMQ_REPLAY_PROMISES, recording->promised->str,
                   (gssize)recording->promised->len, error))
        return FALSE;
    if (!save_part(dir, number, VMQ_REPLAY_TRACE, recording->trace_text, -1, error))
        return FALSE;
    g_autoptr(GString) cuts = g_string_new(NULL);
    for (guint i = 0; i < recording->promise_cuts->len; i++)
        g_string_append_printf(cuts, "%u\n", g_array_index(recording->promise_cuts, guint, i));
    return save_part(dir, number, VMQ_REPLAY_PROMISE_CUTS, cuts->str, (gssize)cuts->len, error);
}

static JsonObject *describe_fault(const VmqRecording *recording)
{
    const VmqFaultPoint fault = recording->fault;
    JsonObject *object = vmq_json_new("kind", vmq_fault_word(fault.kind), NULL);
    json_object_set_int_member(object, "disk", fault.disk);
    json_object_set_int_member(object, "number", fault.number);
    json_object_set_boolean_member(object, "lasts", fault.lasts);
    json_object_set_boolean_member(object, "leaves_room", fault.leaves_room);
    json_object_set_boolean_member(object, "drops_unflushed", recording->drops_unflushed);
    json_object_set_int_member(object, "status", recording->status);
    vmq_json_set_bytes(object, "messages", recording->messages->str, recording->messages->len);
    return object;
}

/* @saved has the recordings in the order of their numbers. */
static JsonObject *describe_recording(const VmqRecording *recording, const GPtrArray *checks,
                                      GPtrArray *saved)
{
    JsonObject *cuts = json_object_new();
    for (guint i = 0; i < checks->len; i++) {
        const VmqPowerCheck *check = checks->pdata[i];
        if (!check->done || check->recording != recording)
            continue;
        g_autofree char *text = vmq_replay_format_state(check->state);
        vmq_json_set_string(cuts, check->id, text);
    }
    g_autofree char *log = vmq_replay_fingerprint(recording->model);
    JsonObject *object = vmq_json_new("log", log, NULL);
    json_object_set_int_member(object, "first", recording->model->first);
    json_object_set_object_member(object, "cuts", cuts);
    json_object_set_boolean_member(object, "traced", TRUE);
    json_object_set_boolean_member(object, "commits", recording->schedule.commits);
    json_object_set_int_member(object, "classes", recording->schedule.classes);
    json_object_set_boolean_member(object, "holds_timers", recording->schedule.holds_timers);
    json_object_set_int_member(object, "milliseconds", recording->duration / G_TIME_SPAN_MILLISECOND);
    json_object_set_boolean_member(object, "rebooted", recording->has_rebooted);
    guint origin = 0;
    if (g_ptr_array_find(saved, recording->origin, &origin))
        json_object_set_int_member(object, "origin", origin);
    if (recording->first_cut)
        vmq_json_set_string(object, "first_cut", recording->first_cut);
    if (vmq_recording_has_fault(recording))
        json_object_set_object_member(object, "fault", describe_fault(recording));
    return object;
}

static gboolean save_recordings(const VmqPowerTest *test, const VmqPowerCheck *shown, const char *dir,
                                GError **error)
{
    g_autoptr(GPtrArray) saved = g_ptr_array_new();
    for (guint i = 0; i < test->recordings->len; i++) {
        VmqRecording *recording = test->recordings->pdata[i];
        if (!recording->is_forgotten)
            g_ptr_array_insert(saved, recording == shown->recording ? 0 : -1, recording);
    }
    g_autoptr(JsonObject) record = describe_recording(shown->recording, test->checks, saved);
    for (guint number = 0; number < saved->len; number++) {
        if (!save_recording(saved->pdata[number], dir, number, error))
            return FALSE;
        if (number > 0)
            vmq_json_append(record, "others", describe_recording(saved->pdata[number], test->checks, saved));
    }
    vmq_json_set_string(record, "image", test->image);
    vmq_json_set_string(record, "digest", test->first_config->digest);
    json_object_set_int_member(record, "boot_milliseconds", test->usual_boot_time / G_TIME_SPAN_MILLISECOND);
    json_object_set_boolean_member(record, "bears_no_tracer", test->untraced_because != NULL);
    vmq_json_set_string(record, "shown", shown->id);
    json_object_set_object_member(record, "options", json_object_ref(test->stored->values));
    vmq_json_set_strv(record, "left_out", (const char *const *)test->stored->left_out);
    g_autofree char *path = vmq_path(dir, VMQ_REPLAY_RECORD);
    return vmq_record_save(path, VMQ_REPLAY_FORMAT, record, error);
}

gboolean vmq_replay_save(const VmqPowerTest *test, const VmqPowerCheck *shown, const char *dir,
                         GError **error)
{
    g_return_val_if_fail(test->stored && test->scratch, FALSE);
    if (!save_shown(test, shown, dir, error))
        return FALSE;
    g_autofree char *replay = vmq_path(dir, VMQ_REPLAY_DIR);
    if (!vmq_dir_make(replay, error))
        return FALSE;
    if (!save_frozen(test, VMQ_POWER_PUT_DIR, replay, error))
        return FALSE;
    if (test->programs.count > 0 && !save_frozen(test, VMQ_POWER_PROGRAMS_DIR, replay, error))
        return FALSE;
    return save_recordings(test, shown, replay, error);
}
