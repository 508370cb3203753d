/* Takes the run's machine through the steps of a recording. */
#include "src/harness/power/record/record.h"

#include "src/base/default-timeouts.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/record/prepare.h"
#include "src/harness/power/record/take.h"
#include "src/session/usable.h"

typedef struct {
    VmqPowerTest *test;
    VmqTake take;
    VmqCallSites *sites;
    gboolean has_steps;
} Recorder;

/* Returns the step's deadline. */
static gint64 enter(const Recorder *recorder, const char *step, GTimeSpan patience)
{
    if (recorder->has_steps)
        return vmq_test_run_enter(recorder->test->run, step, patience);
    return vmq_power_deadline(recorder->test, patience);
}

/* The caller frees it. */
static char *describe_storage(const VmqPowerPlan *plan)
{
    g_autofree char *size = vmq_format_size(plan->size);
    if (!plan->mkfs)
        return g_strdup_printf("%s of %s", size, vmq_power_fs_name(plan));
    return g_strdup_printf("%u disk%s of %s", plan->disks, plan->disks == 1 ? "" : "s", size);
}

static gboolean prepare_storage(const Recorder *recorder, GError **error)
{
    const VmqPowerTest *test = recorder->test;
    VmqTestRun *run = test->run;
    const gboolean is_step = recorder->has_steps && !test->plan->root;
    const GTimeSpan patience = test->plan->mkfs ? VMQ_WORKLOAD_TIME : VMQ_STEP_TIME;
    const gint64 deadline = is_step ? enter(recorder, "mkfs", patience) : vmq_power_deadline(test, patience);
    if (!vmq_power_put_program(test, run->guest, deadline, error))
        return FALSE;
    if (!vmq_power_prepare_storage(test, run->guest, recorder->take.recording->schedule, deadline, error))
        return FALSE;
    g_autofree char *storage = is_step ? describe_storage(test->plan) : NULL;
    if (storage)
        vmq_test_run_pass(run, "%s at " VMQ_POWER_DIR, storage);
    return TRUE;
}

static gboolean run_setup(const Recorder *recorder, GError **error)
{
    const VmqPowerTest *test = recorder->test;
    const gboolean is_step = recorder->has_steps && test->plan->setup;
    const gint64 deadline =
        is_step ? enter(recorder, "setup", VMQ_WORKLOAD_TIME) : vmq_power_deadline(test, VMQ_WORKLOAD_TIME);
    if (!vmq_power_run_setup(test, test->run->guest, test->run, deadline, error))
        return FALSE;
    if (is_step)
        vmq_test_run_pass(test->run, "exited with status 0");
    return TRUE;
}

static gboolean run_workload(Recorder *recorder, GError **error)
{
    const VmqRecording *recording = recorder->take.recording;
    if (!vmq_take_run(&recorder->take, FALSE, enter(recorder, "workload", VMQ_WORKLOAD_TIME), error)) {
        if (vmq_tracer_check(recorder->take.tracer, NULL))
            g_prefix_error(error, "--workload: ");
        if (error && vmq_error_is(*error, VMQ_ERROR_REBOOTED) && !recorder->test->plan->root)
            vmq_error_hint(error, "a workload may reboot only with --root");
        return FALSE;
    }
    if (recording->status != 0) {
        vmq_fail(error, VMQ_ERROR_COMMAND_FAILED, "--workload exited with status %d", recording->status);
        return vmq_job_add_tail(error, recording->messages);
    }
    const guint promises = vmq_tracer_count_promises(recorder->take.tracer);
    if (recorder->has_steps)
        vmq_test_run_pass(recorder->test->run, "%s, after %u promise%s",
                          recording->has_rebooted ? "rebooted the machine" : "exited with status 0", promises,
                          promises == 1 ? "" : "s");
    return TRUE;
}

static void report_recording(VmqTestRun *run, const VmqRecording *recording)
{
    const VmqCrashModel *model = recording->model;
    VmqPowerFindings *findings = run->result->power;
    findings->is_recorded = TRUE;
    findings->writes = vmq_write_log_count_writes(model->log, model->first, model->log->count);
    findings->flushes = model->log->count - model->first - findings->writes;
    findings->promises = recording->promise_cuts->len;
    vmq_test_run_pass(run, "%u writes and %u flushes were recorded", findings->writes, findings->flushes);
}

static gboolean check_has_written(const VmqPowerPlan *plan, const VmqRecording *recording, GError **error)
{
    if (vmq_write_log_count_writes(recording->log, recording->model->first, recording->synced))
        return TRUE;
    vmq_fail(error, VMQ_ERROR_NOTHING_TO_EXPLORE, "--workload wrote nothing to the disk under test");
    if (plan->root)
        return FALSE;
    return vmq_error_hint(error, "it starts in " VMQ_POWER_DIR ", and only what it writes there is tested");
}

static gboolean finish(Recorder *recorder, GError **error)
{
    VmqTestRun *run = recorder->test->run;
    const VmqPowerPlan *plan = recorder->test->plan;
    const gint64 deadline = enter(recorder, plan->root ? "sync" : "unmount", VMQ_WORKLOAD_TIME);
    g_autoptr(GError) gap = NULL;
    if (!vmq_call_sites_resolve(recorder->sites, run->guest, deadline, &gap) && recorder->has_steps)
        vmq_test_result_note(run->result, "some calls have no source line: %s", gap->message);
    if (!vmq_take_close(&recorder->take, deadline, error) || !vmq_take_read(&recorder->take, NULL, error))
        return FALSE;
    if (!check_has_written(plan, recorder->take.recording, error))
        return FALSE;
    if (recorder->has_steps)
        report_recording(run, recorder->take.recording);
    return TRUE;
}

/* In the run's machine. */
static gboolean record(VmqPowerTest *test, VmqSchedule schedule, GError **error)
{
    VmqGuest *guest = test->run->guest;
    g_autoptr(VmqRecording) recording = vmq_recording_new(schedule);
    g_autoptr(VmqCallSites) sites = vmq_call_sites_new();
    g_autoptr(VmqTracer) tracer = vmq_tracer_new(guest, recording, sites, test->run);
    Recorder recorder = {.test = test,
                         .take = {.test = test, .guest = guest, .recording = recording, .tracer = tracer},
                         .sites = sites,
                         .has_steps = test->recordings->len == 0};
    if (!prepare_storage(&recorder, error) || !run_setup(&recorder, error))
        return FALSE;
    if (!run_workload(&recorder, error)) {
        if (vmq_tracer_withdrawal(tracer))
            test->untraced_because = vmq_tracer_withdrawal(tracer);
        return FALSE;
    }
    if (!finish(&recorder, error))
        return FALSE;
    g_ptr_array_add(test->recordings, g_steal_pointer(&recording));
    vmq_power_discard_machine(test->run);
    return TRUE;
}

static gboolean start_machine(VmqPowerTest *test, GError **error)
{
    VmqTestRun *run = test->run;
    gint64 deadline = vmq_test_run_limit(run, test->boot_time);
    const VmqLifetime lifetime = run->options->keep ? VMQ_LIFETIME_KEPT : VMQ_LIFETIME_LEASED;
    run->guest = vmq_power_machine_new(test, (VmqPowerMachine){.lifetime = lifetime, .is_recorded = TRUE},
                                       &deadline, error);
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
