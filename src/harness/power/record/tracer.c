/* Gathers the tracer's records. A moment is known by the size that the log had while the guest waited. */
#include "src/harness/power/record/tracer.h"

#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"

#include <string.h>
#include <sys/stat.h>

#define MARK "mark\n"

struct VmqTracer {
    VmqTestRun *run;
    VmqRecording *recording;
    const VmqGuest *guest;
    char *log_path;
    GStrv argv;
    GStrv env;

    GString *record;       /* the one that has begun to arrive */
    GString *partial;      /* the line that the workload has begun */
    GString *text;         /* the trace, with its marks */
    GArray *marks;         /* guint64: the log's size at each */
    GArray *promise_marks; /* guint: for each promise, the mark before it */
    VmqCallSites *sites;
    guint unanswered; /* marks */
    gboolean has_seen_error;
    gboolean has_ended;
    const char *withdrawal;
    GError *fault;
};

VmqTracer *vmq_tracer_new(const VmqGuest *guest, VmqRecording *recording, VmqCallSites *sites,
                          VmqTestRun *run)
{
    VmqTracer *tracer = g_new(VmqTracer, 1);
    *tracer = (VmqTracer){.run = run,
                          .recording = recording,
                          .guest = guest,
                          .log_path = vmq_machine_path(guest->machine, VMQ_FILE_WRITES),
                          .record = g_string_new(NULL),
                          .partial = g_string_new(NULL),
                          .text = g_string_new(NULL),
                          .marks = g_array_new(FALSE, FALSE, sizeof(guint64)),
                          .promise_marks = g_array_new(FALSE, FALSE, sizeof(guint)),
                          .sites = sites};
    return tracer;
}

void vmq_tracer_free(VmqTracer *tracer)
{
    g_strfreev(tracer->argv);
    g_string_free(tracer->record, TRUE);
    g_string_free(tracer->partial, TRUE);
    g_string_free(tracer->text, TRUE);
    g_array_unref(tracer->marks);
    g_array_unref(tracer->promise_marks);
    g_strfreev(tracer->env);
    g_free(tracer->log_path);
    g_clear_error(&tracer->fault);
    g_free(tracer);
}

/* If the size cannot be had, the latest moment is the safe one. */
guint64 vmq_tracer_log_size(const VmqTracer *tracer)
{
    struct stat status;
    return stat(tracer->log_path, &status) == 0 ? (guint64)status.st_size : G_MAXINT64;
}

static void take_mark(VmqTracer *tracer)
{
    const guint64 size = vmq_tracer_log_size(tracer);
    g_array_append_val(tracer->marks, size);
    g_string_append(tracer->text, MARK);
    tracer->unanswered++;
}

static void add_promise(VmqTracer *tracer, const char *line, gsize size)
{
    if (tracer->recording->first_cut) {
        vmq_job_keep_tail(VMQ_STREAM_STDOUT, (const guint8 *)line, size, tracer->recording->messages);
        return;
    }
    const guint mark = tracer->marks->len - 1;
    g_string_append_len(tracer->recording->promised, line, (gssize)size);
    g_array_append_val(tracer->promise_marks, mark);
}

static void note_promises(VmqTracer *tracer)
{
    g_string_append_printf(tracer->text, "promises %u\n", tracer->promise_marks->len);
}

static void take_printed(VmqTracer *tracer, const char *bytes, gsize size)
{
    GString *partial = tracer->partial;
    const guint earlier = tracer->promise_marks->len;
    for (gsize i = 0; i < size; i++) {
        g_string_append_c(partial, bytes[i]);
        if (bytes[i] != '\n')
            continue;
        add_promise(tracer, partial->str, partial->len);
        g_string_truncate(partial, 0);
    }
    if (tracer->promise_marks->len > earlier)
        note_promises(tracer);
}

/* It can come in the middle of a printed line. */
static void take_ack(VmqTracer *tracer, const char *line, gsize size)
{
    if (!size || memchr(line, '\n', size) != line + size - 1)
        return;
    add_promise(tracer, line, size);
    note_promises(tracer);
}

static void take_record(VmqTracer *tracer, const char *record)
{
    g_autofree char *line = g_strdup(record);
    VmqWords words = {.rest = line};
    const char *kind = vmq_words_text(&words);
    gsize size = 0;
    if (g_str_equal(kind, "mark")) {
        take_mark(tracer);
    } else if (g_str_equal(kind, "broken")) {
        const char *what = vmq_words_text(&words);
        vmq_fail(&tracer->fault, VMQ_ERROR_UNSUPPORTED,
                 "the workload cannot be recorded in this guest: %s: %s", what, vmq_words_text(&words));
    } else if (g_str_equal(kind, "withdrawn")) {
        const gboolean is_fuse = g_str_equal(vmq_words_text(&words), "fuse");
        tracer->withdrawal = is_fuse ? "mounts a FUSE file system" : "needs ptrace for itself";
    } else if (!tracer->marks->len) {
        vmq_fail(&tracer->fault, VMQ_ERROR_RECORD_DAMAGED, "the workload's trace does not begin with a mark");
    } else if (g_str_equal(kind, "output")) {
        const char *bytes = vmq_words_bytes(&words, &size);
        take_printed(tracer, bytes, size);
    } else if (g_str_equal(kind, "ack")) {
        const char *bytes = vmq_words_bytes(&words, &size);
        take_ack(tracer, bytes, size);
    } else {
        if (g_str_equal(kind, "call"))
            vmq_call_sites_add(tracer->sites, vmq_fs_trace_read_site(&words));
        else if (g_str_equal(kind, "end") && tracer->partial->len)
            take_printed(tracer, "\n", 1);
        tracer->has_seen_error |= g_str_equal(kind, "error");
        tracer->has_ended |= g_str_equal(kind, "end");
        g_string_append_printf(tracer->text, "%s\n", record);
    }
}

static void check_sizes(VmqTracer *tracer)
{
    if (tracer->fault)
        return;
    if (tracer->recording->promised->len + tracer->partial->len > VMQ_POWER_MAX_PROMISED)
        vmq_fail(&tracer->fault, VMQ_ERROR_TOO_LARGE,
                 "--workload printed more than 64 MiB, and each line is a promise");
    else if (tracer->text->len + tracer->record->len > VMQ_FS_TRACE_MAX_SIZE)
        vmq_fail(&tracer->fault, VMQ_ERROR_TOO_LARGE,
                 "the trace of --workload, with the versions of --atomic, is over 256 MiB");
}

static void take_output(VmqStream stream, const guint8 *bytes, gsize size, gpointer data)
{
    VmqTracer *tracer = data;
    if (stream == VMQ_STREAM_STDERR) {
        vmq_job_keep_tail(stream, bytes, size, tracer->recording->messages);
        if (tracer->run)
            vmq_test_run_take_output(stream, bytes, size, tracer->run);
        return;
    }
    for (gsize i = 0; i < size && !tracer->fault; i++) {
        if (bytes[i] != '\n') {
            g_string_append_c(tracer->record, (char)bytes[i]);
            continue;
        }
        take_record(tracer, tracer->record->str);
        g_string_truncate(tracer->record, 0);
    }
    check_sizes(tracer);
}

static void answer_marks(VmqCommand *command, gpointer data)
{
    VmqTracer *tracer = data;
    for (; tracer->unanswered && vmq_command_stdin_room(command); tracer->unanswered--)
        vmq_command_stdin_write(command, (const guint8 *)"\n", 1);
    if (tracer->fault)
        vmq_command_kill(command);
}

static VmqTraceFlags choose_flags(const VmqRecording *recording, const VmqPowerTest *test,
                                  gboolean is_contained)
{
    const VmqFaultPoint fault = recording->fault;
    VmqTraceFlags flags = 0;
    flags |= recording->schedule.holds_timers ? VMQ_TRACE_HOLDS_TIMERS : 0;
    flags |= recording->schedule.commits ? VMQ_TRACE_COMMITS : 0;
    flags |= test->untraced_because ? 0 : VMQ_TRACE_FOLLOWS;
    flags |= test->plan->root ? VMQ_TRACE_ROOT : 0;
    flags |= is_contained ? VMQ_TRACE_CONTAINED : 0;
    flags |= vmq_recording_has_fault(recording) ? VMQ_TRACE_ERRORS : 0;
    flags |= recording->origin && !recording->first_cut ? VMQ_TRACE_DRAINS : 0;
    if (fault.kind != VMQ_FAULT_FULL)
        return flags;
    flags |= fault.lasts ? VMQ_TRACE_STAYS_FULL : 0;
    flags |= fault.leaves_room ? VMQ_TRACE_LEAVES_ROOM : 0;
    return flags | VMQ_TRACE_FILLS;
}

VmqJobSpec vmq_tracer_job(VmqTracer *tracer, const VmqPowerTest *test, gboolean is_contained)
{
    const VmqPowerPlan *plan = test->plan;
    const VmqRecording *recording = tracer->recording;
    g_autofree char *flags = g_strdup_printf("%u", choose_flags(recording, test, is_contained));
    g_autofree char *classes = g_strdup_printf("%u", recording->schedule.classes);
    g_autofree char *calls_before = g_strdup_printf("%u", MAX(recording->fault.number, 1) - 1);
    g_auto(GStrv) paths = vmq_power_atomic_paths(plan);
    g_auto(GStrv) shell =
        vmq_power_shell(plan, tracer->guest, recording->first_cut ? plan->recover : plan->workload);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, vmq_power_program(plan), "trace", flags, classes, calls_before, NULL);
    if (!recording->first_cut && !vmq_recording_has_fault(recording))
        g_strv_builder_addv(argv, (const char **)paths);
    g_strv_builder_add(argv, "--");
    g_strv_builder_addv(argv, (const char **)shell);
    g_strfreev(tracer->argv);
    g_strfreev(tracer->env);
    tracer->argv = g_strv_builder_end(argv);
    tracer->env = recording->first_cut ? vmq_power_checker_environment(plan) : g_strdupv(plan->env);
    return (VmqJobSpec){.command = {.argv = (const char *const *)tracer->argv,
                                    .env = (const char *const *)tracer->env,
                                    .cwd = vmq_power_start_dir(plan),
                                    .user = plan->user,
                                    .want_stdin = TRUE},
                        .output = take_output,
                        .feed = answer_marks,
                        .data = tracer};
}

gboolean vmq_tracer_check(const VmqTracer *tracer, GError **error)
{
    if (tracer->fault)
        return vmq_fail_as(error, vmq_error_code(tracer->fault), tracer->fault);
    return TRUE;
}

const char *vmq_tracer_withdrawal(const VmqTracer *tracer)
{
    return tracer->withdrawal;
}

guint vmq_tracer_count_promises(const VmqTracer *tracer)
{
    return tracer->promise_marks->len;
}

gboolean vmq_tracer_has_seen_error(const VmqTracer *tracer)
{
    return tracer->has_seen_error;
}

gboolean vmq_tracer_cut_off(VmqTracer *tracer)
{
    if (tracer->has_ended)
        return FALSE;
    take_record(tracer, "mark");
    take_record(tracer, "end");
    return TRUE;
}

void vmq_tracer_add_version(VmqTracer *tracer, const char *records)
{
    g_auto(GStrv) lines = g_strsplit(records, "\n", -1);
    take_record(tracer, "version");
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "entry "))
            take_record(tracer, *line);
}

static guint cut_of_mark(const VmqTracer *tracer, guint mark, guint64 shift)
{
    const VmqRecording *recording = tracer->recording;
    const guint64 size = g_array_index(tracer->marks, guint64, mark);
    const guint cut = vmq_write_log_count_at(recording->log, size + shift);
    return MAX(cut, recording->model->first);
}

/* Only the host has written a line that is just a mark. */
static char *place_marks(const VmqTracer *tracer, guint64 shift)
{
    GString *placed = g_string_new(vmq_call_sites_records(tracer->sites));
    guint mark = 0;
    for (const char *line = tracer->text->str; *line;) {
        const char *next = strchr(line, '\n') + 1;
        if (strncmp(line, MARK, strlen(MARK)) == 0)
            g_string_append_printf(placed, "at %u\n", cut_of_mark(tracer, mark++, shift));
        else
            g_string_append_len(placed, line, next - line);
        line = next;
    }
    return g_string_free(placed, FALSE);
}

gboolean vmq_tracer_finish(VmqTracer *tracer, guint64 shift, GError **error)
{
    VmqRecording *recording = tracer->recording;
    g_return_val_if_fail(recording->model, FALSE);
    for (guint i = 0; i < recording->promise_cuts->len; i++)
        g_array_index(recording->promise_cuts, guint, i) = recording->model->first;
    for (guint i = 0; i < tracer->promise_marks->len; i++) {
        const guint cut = cut_of_mark(tracer, g_array_index(tracer->promise_marks, guint, i), shift);
        g_array_append_val(recording->promise_cuts, cut);
    }
    recording->trace_text = place_marks(tracer, shift);
    recording->trace =
        vmq_fs_trace_parse(recording->trace_text, recording->model->first, recording->log->count, error);
    if (!recording->trace)
        return FALSE;
    if (!recording->trace->has_ended)
        return vmq_fail(error, VMQ_ERROR_RECORD_DAMAGED, "the workload's trace has no end");
    return TRUE;
}
