/* Sends the inspector its requests, and writes each state underneath it while the disk is not mounted. */
#include "src/harness/power/check/inspector.h"

#include "src/base/default-timeouts.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"

#define MOST_RECORD_SIZE VMQ_MIB
#define MOST_ENTRIES 4000000

struct VmqInspector {
    const VmqPowerTest *test;
    VmqGuest *guest;
    VmqJob *job;

    GString *request;
    gsize sent;
    GString *record;     /* the one that has begun to arrive */
    VmqListing *listing; /* borrowed while a listing is asked for */
    gboolean has_answer;
    gboolean is_garbled;
    guint64 answer;
};

static void take_record(VmqInspector *inspector)
{
    VmqWords words = {.rest = inspector->record->str};
    const char *kind = vmq_words_text(&words);
    if (g_str_equal(kind, "done")) {
        inspector->answer = vmq_words_number(&words);
        inspector->has_answer = TRUE;
    } else if (g_str_equal(kind, "entry") && inspector->listing &&
               g_hash_table_size(inspector->listing) < MOST_ENTRIES) {
        vmq_listing_add(inspector->listing, &words);
    } else {
        g_debug("%s: the inspector says: %s %s", inspector->guest->machine->name, kind,
                words.rest ? words.rest : "");
        words.is_damaged = TRUE;
    }
    inspector->is_garbled |= words.is_damaged;
    g_string_truncate(inspector->record, 0);
}

static void take_output(VmqStream stream, const guint8 *bytes, gsize size, gpointer data)
{
    VmqInspector *inspector = data;
    if (stream == VMQ_STREAM_STDERR) {
        g_debug("%s: %.*s", inspector->guest->machine->name, (int)size, (const char *)bytes);
        return;
    }
    for (gsize i = 0; i < size && !inspector->is_garbled; i++) {
        if (bytes[i] == '\n')
            take_record(inspector);
        else
            g_string_append_c(inspector->record, (char)bytes[i]);
        inspector->is_garbled |= inspector->record->len > MOST_RECORD_SIZE;
    }
}

static void send_request(VmqCommand *command, gpointer data)
{
    VmqInspector *inspector = data;
    const gsize size = MIN(inspector->request->len - inspector->sent, vmq_command_stdin_room(command));
    if (size)
        vmq_command_stdin_write(command, (const guint8 *)inspector->request->str + inspector->sent, size);
    inspector->sent += size;
}

static gboolean has_answered(gpointer data)
{
    const VmqInspector *inspector = data;
    return inspector->has_answer || inspector->is_garbled;
}

/* Sends the request that has been put together, and waits for its number. */
static gboolean ask(VmqInspector *inspector, guint64 *answer, GError **error)
{
    const gint64 deadline = vmq_test_run_limit(inspector->test->run, inspector->test->check_time);
    inspector->sent = 0;
    inspector->has_answer = FALSE;
    VmqJobStep step = VMQ_JOB_EVENT;
    while (step == VMQ_JOB_EVENT)
        step = vmq_job_step(inspector->job, deadline, error);
    if (step == VMQ_JOB_FAILED)
        return FALSE;
    if (step == VMQ_JOB_ENDED || inspector->is_garbled)
        return vmq_fail(error, VMQ_ERROR_UNFINISHED,
                        "the program that inspects crash states has broken down");
    *answer = inspector->answer;
    return TRUE;
}

static gboolean start_program(VmqInspector *inspector, GError **error)
{
    const VmqPowerPlan *plan = inspector->test->plan;
    const char *const argv[] = {VMQ_POWER_PROGRAM, "inspect", NULL};
    g_auto(GStrv) env = g_environ_setenv(vmq_power_checker_environment(plan), "PWD", VMQ_POWER_DIR, TRUE);
    const VmqJobSpec spec = {.command = {.argv = argv,
                                         .env = (const char *const *)env,
                                         .cwd = plan->mount ? NULL : "/",
                                         .user = plan->user,
                                         .want_stdin = TRUE},
                             .output = take_output,
                             .feed = send_request,
                             .has_answered = has_answered,
                             .data = inspector};
    inspector->job = vmq_job_start(inspector->guest, &spec, error);
    return inspector->job != NULL;
}

VmqInspector *vmq_inspector_new(const VmqPowerTest *test, GError **error)
{
    g_autoptr(VmqInspector) inspector = g_new(VmqInspector, 1);
    *inspector = (VmqInspector){.test = test, .request = g_string_new(NULL), .record = g_string_new(NULL)};
    inspector->guest = vmq_power_machine_start(test, FALSE, error);
    if (!inspector->guest)
        return NULL;
    if (!vmq_power_make_way(inspector->guest, test->plan, vmq_test_run_limit(test->run, VMQ_STEP_TIME),
                            error))
        return NULL;
    /* A guest that has booted has read the disk, for a partition table. */
    if (!start_program(inspector, error) || !vmq_inspector_release(inspector, error))
        return NULL;
    return g_steal_pointer(&inspector);
}

void vmq_inspector_free(VmqInspector *inspector)
{
    g_clear_pointer(&inspector->job, vmq_job_free);
    g_clear_pointer(&inspector->guest, vmq_guest_free);
    g_string_free(inspector->request, TRUE);
    g_string_free(inspector->record, TRUE);
    g_free(inspector);
}

/* Ends a request with the words that run the user's @line. */
static void append_command(VmqInspector *inspector, const char *line)
{
    g_auto(GStrv) argv = vmq_power_shell(inspector->test->plan, inspector->guest, line);
    for (char **word = argv; *word; word++)
        vmq_words_append(inspector->request, *word);
    g_string_append_c(inspector->request, '\n');
}

gboolean vmq_inspector_mount(VmqInspector *inspector, const VmqPowerCheck *check, guint64 *digest,
                             GError **error)
{
    const VmqPowerPlan *plan = inspector->test->plan;
    if (!vmq_power_write_state(inspector->guest->machine,
                               &(VmqDiskState){check->recording->model, check->state}, error))
        return FALSE;
    g_debug("%s: waiting for the cut '%s' to mount", inspector->guest->machine->name, check->id);
    g_autofree char *line = vmq_power_mount_line(plan);
    g_string_assign(inspector->request, line ? "open" : "mount");
    if (line) {
        append_command(inspector, line);
    } else {
        g_autofree char *options = vmq_power_mount_options(plan, FALSE);
        vmq_words_append(inspector->request, vmq_power_fs_name(plan));
        vmq_words_append(inspector->request, options);
        g_string_append_c(inspector->request, '\n');
    }
    return ask(inspector, digest, error);
}

gboolean vmq_inspector_list(VmqInspector *inspector, const char *path, gboolean hashes, VmqListing *listing,
                            GError **error)
{
    g_string_printf(inspector->request, "list %d", hashes != FALSE);
    vmq_words_append(inspector->request, path);
    g_string_append_c(inspector->request, '\n');
    guint64 nothing = 0;
    inspector->listing = listing;
    const gboolean is_listed = ask(inspector, &nothing, error);
    inspector->listing = NULL;
    return is_listed;
}

gboolean vmq_inspector_hash(VmqInspector *inspector, const char *path, guint64 offset, guint32 length,
                            guint64 *hash, GError **error)
{
    g_string_assign(inspector->request, "hash");
    vmq_words_append(inspector->request, path);
    g_string_append_printf(inspector->request, " %" G_GUINT64_FORMAT " %u\n", offset, length);
    return ask(inspector, hash, error);
}

static gboolean ask_checker(VmqInspector *inspector, const char *request, const char *line,
                            const VmqPowerCheck *check, guint64 *status, GError **error)
{
    const gsize size = vmq_recording_promised_by(check->recording, check->promises_cut);
    g_debug("%s: waiting for the checker", inspector->guest->machine->name);
    g_string_printf(inspector->request, "%s %" G_GSIZE_FORMAT, request, size);
    append_command(inspector, line);
    g_string_append_len(inspector->request, check->recording->promised->str, (gssize)size);
    return ask(inspector, status, error);
}

gboolean vmq_inspector_run(VmqInspector *inspector, const char *line, const VmqPowerCheck *check,
                           guint64 *status, GError **error)
{
    return ask_checker(inspector, "check", line, check, status, error);
}

gboolean vmq_inspector_watch_checker(VmqInspector *inspector, const VmqPowerCheck *check, GError **error)
{
    guint64 status = 0;
    return ask_checker(inspector, "watch", inspector->test->plan->check, check, &status, error);
}

gboolean vmq_inspector_was_opened(VmqInspector *inspector, guint64 inode, gboolean *was_opened,
                                  GError **error)
{
    guint64 answer = 0;
    g_string_printf(inspector->request, "opened %" G_GUINT64_FORMAT "\n", inode);
    if (!ask(inspector, &answer, error))
        return FALSE;
    *was_opened = answer != 0;
    return TRUE;
}

gboolean vmq_inspector_release(VmqInspector *inspector, GError **error)
{
    guint64 is_released = 0;
    g_debug("%s: waiting for the disk to be unmounted", inspector->guest->machine->name);
    g_string_assign(inspector->request, "release\n");
    if (!ask(inspector, &is_released, error))
        return FALSE;
    if (!is_released)
        return vmq_fail(error, VMQ_ERROR_UNFINISHED, "the disk under test is still in use");
    return TRUE;
}
