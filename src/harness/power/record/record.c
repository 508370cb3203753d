/* Makes the file system, runs the set-up and the workload on it, and reads the write log. */
#include "src/harness/power/record/record.h"

#include "src/base/default-timeouts.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/record/tracer.h"
#include "src/session/usable.h"

#define WORKLOAD_TIME VMQ_SECONDS(600)

typedef struct {
    VmqPowerTest *test;
    VmqRecording *recording;
    VmqTracer *tracer;
    const char *log_path;
    gboolean has_steps;

    /* The log's sizes: before the workload, after it, and after all that it wrote had been written back. */
    guint64 began;
    guint64 settled;
    guint64 synced;
} Recorder;

/* Returns the step's deadline. */
static gint64 enter(const Recorder *recorder, const char *step, GTimeSpan patience)
{
    VmqTestRun *run = recorder->test->run;
    if (recorder->has_steps)
        return vmq_test_run_enter(run, step, patience);
    return run->deadline == VMQ_FOREVER ? vmq_deadline_after(patience) : run->deadline;
}

/* Begins the step @name, and runs @spec in it as the plan's user. The caller ends the step. */
static gboolean run_user_command(const Recorder *recorder, const char *name, VmqJobSpec spec, GError **error)
{
    VmqTestRun *run = recorder->test->run;
    spec.command.env = (const char *const *)recorder->test->plan->env;
    spec.command.cwd = VMQ_POWER_DIR;
    spec.command.user = recorder->test->plan->user;
    const GString *output = run->output.text;
    const gsize output_from = output->len;
    int status = 0;
    if (!vmq_job_run(run->guest, &spec, enter(recorder, name, WORKLOAD_TIME), &status, error)) {
        g_prefix_error(error, "--%s: ", name);
        return FALSE;
    }
    if (status == 0)
        return TRUE;
    g_autoptr(GString) own = g_string_new(output->str + MIN(output_from, output->len));
    vmq_fail(error, VMQ_ERROR_COMMAND_FAILED, "--%s exited with status %d", name, status);
    return vmq_job_add_tail(error, own);
}

static gboolean make_file_system(const Recorder *recorder, GError **error)
{
    VmqTestRun *run = recorder->test->run;
    const VmqPowerPlan *plan = recorder->test->plan;
    const gint64 deadline = enter(recorder, "mkfs", VMQ_STEP_TIME);
    if (!vmq_power_put_program(recorder->test, run->guest, deadline, error))
        return FALSE;
    if (!vmq_power_format(run->guest, plan, deadline, error))
        return FALSE;
    if (!vmq_power_mount(run->guest, plan, recorder->recording->schedule.holds_timers, deadline, error))
        return FALSE;
    if (plan->user && !vmq_power_hand_over(run->guest, plan->user, deadline, error))
        return FALSE;
    g_autofree char *size = vmq_format_size(plan->size);
    if (recorder->has_steps)
        vmq_test_run_pass(run, "%s of %s at " VMQ_POWER_DIR, size, vmq_file_system_name(plan->fs));
    return TRUE;
}

/* All that was written before the workload is durable afterwards. */
static gboolean run_setup(const Recorder *recorder, GError **error)
{
    VmqTestRun *run = recorder->test->run;
    const char *setup = recorder->test->plan->setup;
    if (setup) {
        g_auto(GStrv) argv = vmq_config_shell(run->guest->machine->config, setup);
        const VmqJobSpec spec = {
            .command.argv = (const char *const *)argv, .output = vmq_test_run_take_output, .data = run};
        if (!run_user_command(recorder, "setup", spec, error))
            return FALSE;
        if (recorder->has_steps)
            vmq_test_run_pass(run, "exited with status 0");
    }
    g_debug("%s: waiting for the set-up to be synced", run->guest->machine->name);
    return vmq_job_run_quietly(run->guest, "sync; sync", vmq_test_run_limit(run, WORKLOAD_TIME), error);
}

static gboolean run_workload(Recorder *recorder, GError **error)
{
    VmqPowerTest *test = recorder->test;
    recorder->began = vmq_tracer_log_size(recorder->tracer);
    const VmqJobSpec spec = vmq_tracer_job(recorder->tracer, test->plan, !test->untraced_because);
    g_autoptr(GError) cause = NULL;
    const gboolean ran = run_user_command(recorder, "workload", spec, &cause);
    recorder->settled = vmq_tracer_log_size(recorder->tracer);
    if (!vmq_tracer_check(recorder->tracer, error))
        return FALSE;
    if (!ran)
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    const guint promises = vmq_tracer_count_promises(recorder->tracer);
    if (recorder->has_steps)
        vmq_test_run_pass(test->run, "exited with status 0, after %u promise%s", promises,
                          promises == 1 ? "" : "s");
    return TRUE;
}

static guint count_writes(const VmqWriteLog *log, guint from, guint to)
{
    guint writes = 0;
    for (guint i = from; i < to; i++)
        writes += log->entries[i].sectors > 0;
    return writes;
}

static gboolean read_log(const Recorder *recorder, GError **error)
{
    VmqPowerTest *test = recorder->test;
    VmqRecording *recording = recorder->recording;
    g_autofree char *path = g_strdup_printf("%s/%u.log", test->scratch->dir, test->recordings->len);
    if (!vmq_file_rename(recorder->log_path, path, error))
        return FALSE;
    recording->log = vmq_write_log_open(path, test->plan->size, error);
    if (!recording->log)
        return FALSE;
    const guint first = vmq_write_log_count_at(recording->log, recorder->began);
    recording->settled = vmq_write_log_count_at(recording->log, recorder->settled);
    recording->synced = vmq_write_log_count_at(recording->log, recorder->synced);
    if (!count_writes(recording->log, first, recording->synced)) {
        vmq_fail(error, VMQ_ERROR_NOTHING_TO_EXPLORE, "--workload wrote nothing to the disk under test");
        return vmq_error_hint(error,
                              "it starts in " VMQ_POWER_DIR ", and only what it writes there is tested");
    }
    recording->model = vmq_crash_model_new(recording->log, first, test->plan->sector_size, error);
    if (!recording->model)
        return FALSE;
    return vmq_tracer_finish(recorder->tracer, error);
}

static void report_recording(VmqTestRun *run, const VmqRecording *recording)
{
    const VmqCrashModel *model = recording->model;
    VmqPowerFindings *findings = run->result->power;
    findings->is_recorded = TRUE;
    findings->writes = count_writes(model->log, model->first, model->log->count);
    findings->flushes = model->log->count - model->first - findings->writes;
    findings->promises = recording->promise_cuts->len;
    vmq_test_run_pass(run, "%u writes and %u flushes were recorded", findings->writes, findings->flushes);
}

static gboolean unmount(Recorder *recorder, GError **error)
{
    VmqTestRun *run = recorder->test->run;
    const gint64 deadline = enter(recorder, "unmount", WORKLOAD_TIME);
    if (!vmq_job_run_quietly(run->guest, "sync", deadline, error))
        return FALSE;
    recorder->synced = vmq_tracer_log_size(recorder->tracer);
    vmq_tracer_find_sources(recorder->tracer, deadline);
    if (!vmq_power_unmount(run->guest, deadline, error))
        return FALSE;
    if (!vmq_guest_qmp(run->guest, "stop", NULL, deadline, error))
        return FALSE;
    if (!read_log(recorder, error))
        return FALSE;
    if (recorder->has_steps)
        report_recording(run, recorder->recording);
    return TRUE;
}

/* In the run's machine. */
static gboolean record(VmqPowerTest *test, VmqSchedule schedule, GError **error)
{
    g_autoptr(VmqRecording) recording = vmq_recording_new(schedule);
    g_autofree char *log_path = vmq_machine_path(test->run->guest->machine, VMQ_FILE_DATA VMQ_SUFFIX_LOG);
    g_autoptr(VmqTracer) tracer = vmq_tracer_new(test->run, recording, log_path);
    Recorder recorder = {test, recording, tracer, log_path, .has_steps = test->recordings->len == 0};
    if (!make_file_system(&recorder, error) || !run_setup(&recorder, error))
        return FALSE;
    if (!run_workload(&recorder, error)) {
        if (vmq_tracer_withdrawal(tracer))
            test->untraced_because = vmq_tracer_withdrawal(tracer);
        return FALSE;
    }
    if (!unmount(&recorder, error))
        return FALSE;
    g_ptr_array_add(test->recordings, g_steal_pointer(&recording));
    vmq_power_discard_machine(test->run);
    return TRUE;
}

static gboolean start_machine(VmqPowerTest *test, GError **error)
{
    VmqTestRun *run = test->run;
    gint64 deadline = vmq_test_run_limit(run, VMQ_BOOT_TIME);
    const VmqLifetime lifetime = run->options->keep ? VMQ_LIFETIME_KEPT : VMQ_LIFETIME_LEASED;
    run->guest = vmq_power_machine_new(test, lifetime, TRUE, &deadline, error);
    if (!run->guest)
        return FALSE;
    return vmq_guest_await_usable(run->guest, test->plan->user, deadline, error);
}

/* A workload that turns out not to bear a tracer is started over with none. */
static gboolean record_traced_or_not(VmqPowerTest *test, VmqSchedule schedule, GError **error)
{
    const gboolean is_traced = test->untraced_because == NULL;
    g_autoptr(GError) cause = NULL;
    if (record(test, schedule, &cause))
        return TRUE;
    if (!is_traced || !test->untraced_because)
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    if (test->recordings->len == 0)
        vmq_test_run_pass(test->run, "it %s, so it is run again with no tracer", test->untraced_because);
    vmq_power_discard_machine(test->run);
    if (!start_machine(test, error))
        return FALSE;
    return record(test, schedule, error);
}

gboolean vmq_power_record_again(VmqPowerTest *test, VmqSchedule schedule, GError **error)
{
    g_return_val_if_fail(!test->run->guest && test->scratch, FALSE);
    if (!start_machine(test, error))
        return FALSE;
    return record_traced_or_not(test, schedule, error);
}

gboolean vmq_power_record_first(VmqPowerTest *test, GError **error)
{
    g_return_val_if_fail(test->run->guest && test->scratch, FALSE);
    const VmqSchedule schedule = {.holds_timers = test->plan->writeback == VMQ_WRITEBACK_ALL};
    return record_traced_or_not(test, schedule, error);
}
