/* Brings a machine to where a run starts, and tells what the fault did to the run from the host's trouble. */
#include "src/harness/power/record/runner.h"

#include "src/base/default-timeouts.h"
#include "src/harness/power/boot.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/record/prepare.h"
#include "src/harness/power/record/take.h"
#include "src/harness/result.h"
#include "src/machine/quota.h"

struct VmqRunner {
    const VmqPowerTest *test;
    VmqCallSites *sites;
    VmqGuest *guest; /* NULL while it has none. Between runs it is a shared one, with nothing mounted */
    VmqGuest *wreck;

    /* What --setup has left on that machine's disks; NULL for --recover. */
    VmqRecording *setup;
    VmqCrashState *after_setup;
};

VmqRunner *vmq_runner_new(const VmqPowerTest *test)
{
    VmqRunner *runner = g_new(VmqRunner, 1);
    *runner = (VmqRunner){.test = test, .sites = vmq_call_sites_new()};
    return runner;
}

static void drop_machine(VmqRunner *runner)
{
    g_clear_pointer(&runner->guest, vmq_guest_free);
    g_clear_pointer(&runner->after_setup, g_free);
    g_clear_pointer(&runner->setup, vmq_recording_discard);
}

void vmq_runner_free(VmqRunner *runner)
{
    drop_machine(runner);
    g_clear_pointer(&runner->wreck, vmq_guest_free);
    vmq_call_sites_free(runner->sites);
    g_free(runner);
}

void vmq_runner_make_room(VmqRunner *runner)
{
    if (vmq_quota_is_capped())
        drop_machine(runner);
}

VmqGuest *vmq_runner_take_wreck(VmqRunner *runner)
{
    return g_steal_pointer(&runner->wreck);
}

static gboolean set_up(const VmqRunner *runner, VmqSchedule schedule, GError **error)
{
    const gint64 deadline = vmq_power_deadline(runner->test, VMQ_WORKLOAD_TIME);
    if (!vmq_power_prepare_storage(runner->test, runner->guest, schedule, deadline, error))
        return FALSE;
    return vmq_power_run_setup(runner->test, runner->guest, NULL, deadline, error);
}

static gboolean keep_setup(VmqRunner *runner, GError **error)
{
    VmqRecording *setup = runner->setup = vmq_recording_new((VmqSchedule){0});
    guint64 shift = 0;
    if (!vmq_power_collect_log(runner->test, runner->guest, NULL, setup, &shift, error))
        return FALSE;
    setup->model = vmq_crash_model_new(setup->log, setup->log->count, runner->test->plan->sector_size, error);
    if (setup->model)
        runner->after_setup = vmq_crash_state_new(setup->model, setup->log->count, FALSE);
    return setup->model != NULL;
}

/* One with nothing mounted or cached, on whose disks the host can put any state. */
static gboolean obtain_idle_machine(VmqRunner *runner, const VmqRecording *recording, GError **error)
{
    if (runner->guest)
        return TRUE;
    runner->guest = vmq_power_machine_start(runner->test, TRUE, error);
    if (!runner->guest)
        return FALSE;
    if (!recording->first_cut && !set_up(runner, recording->schedule, error))
        return FALSE;
    if (!vmq_power_unmount(runner->guest, vmq_power_deadline(runner->test, VMQ_STEP_TIME), error))
        return FALSE;
    return recording->first_cut || keep_setup(runner, error);
}

static gboolean mount_state(const VmqRunner *runner, const VmqDiskState *state, VmqSchedule schedule,
                            GError **error)
{
    if (!vmq_power_write_state(runner->guest->machine, state, error) ||
        !vmq_power_begin_log(runner->guest, error))
        return FALSE;
    return vmq_power_mount(runner->guest, runner->test->plan, schedule.holds_timers,
                           vmq_power_deadline(runner->test, VMQ_STEP_TIME), error);
}

static gboolean boot_state(VmqRunner *runner, const VmqDiskState *state, VmqSchedule schedule, GError **error)
{
    const VmqPowerTest *test = runner->test;
    gint64 deadline = vmq_power_deadline(test, VMQ_BOOT_TIME);
    runner->guest =
        vmq_power_machine_new(test, (VmqPowerMachine){VMQ_LIFETIME_LEASED, TRUE, state}, &deadline, error);
    if (!runner->guest || !vmq_power_await_boot(test, runner->guest, error))
        return FALSE;
    deadline = vmq_power_deadline(test, VMQ_STEP_TIME);
    if (!vmq_power_put_program(test, runner->guest, deadline, error))
        return FALSE;
    return !schedule.holds_timers || vmq_power_hold_timers(runner->guest, test->plan, deadline, error);
}

static gboolean begin_recovery(VmqRunner *runner, const VmqRecording *recording, VmqDiskState *base,
                               GError **error)
{
    *base = (VmqDiskState){recording->origin->model, recording->first_state};
    if (runner->test->plan->root) {
        if (!boot_state(runner, base, recording->schedule, error))
            return FALSE;
    } else if (!obtain_idle_machine(runner, recording, error) ||
               !mount_state(runner, base, recording->schedule, error)) {
        return FALSE;
    }
    return vmq_power_give_promises(runner->guest, recording->origin, base->state->cut,
                                   vmq_power_deadline(runner->test, VMQ_STEP_TIME), error);
}

/* @base is set if the machine's log does not begin with new disks. */
static gboolean begin_workload(VmqRunner *runner, const VmqRecording *recording, VmqRunPlace place,
                               VmqDiskState *base, GError **error)
{
    if (place == VMQ_RUN_AFRESH) {
        runner->guest = vmq_power_machine_start(runner->test, TRUE, error);
        return runner->guest && set_up(runner, recording->schedule, error);
    }
    if (!obtain_idle_machine(runner, recording, error))
        return FALSE;
    *base = (VmqDiskState){runner->setup->model, runner->after_setup};
    return mount_state(runner, base, recording->schedule, error);
}

/* How long the command may take before it counts as hung. */
static GTimeSpan choose_patience(const VmqPowerTest *test, const VmqRecording *recording)
{
    if (!vmq_recording_has_fault(recording))
        return VMQ_WORKLOAD_TIME;
    const GTimeSpan usual = recording->origin->duration;
    if (VMQ_IS_GIVEN(test->plan, check_timeout))
        return test->plan->check_timeout + 2 * usual;
    return MAX(VMQ_LEAST_CHECK_TIME, VMQ_CHECK_TIME_FACTOR * usual);
}

/* Makes @cause the recording's mishap, if the fault can be blamed for it. */
static gboolean blame_fault(VmqTake *take, const VmqDiskState *base, GError **cause, GError **error)
{
    VmqRecording *recording = take->recording;
    vmq_guest_excuse_if_frozen(take->guest, cause);
    if (!vmq_recording_has_fault(recording) || !vmq_result_reason(*cause) ||
        vmq_deadline_passed(take->test->run->deadline) || !vmq_take_read(take, base, NULL) ||
        !vmq_recording_fault_has_fired(recording))
        return vmq_fail_as(error, vmq_error_code(*cause), *cause);
    recording->status = -1;
    if (vmq_error_is(*cause, VMQ_ERROR_TIMED_OUT))
        vmq_fail(&recording->mishap, VMQ_ERROR_TIMED_OUT, "--workload hung");
    else
        recording->mishap = g_steal_pointer(cause);
    return TRUE;
}

/* A file system that a fault has wedged may never unmount. What is on the disks then is what a reset would
 * leave. */
static gboolean make_take(VmqRunner *runner, VmqRecording *recording, VmqRunPlace place,
                          const VmqDiskState *base, gboolean *is_idle, GError **error)
{
    const VmqPowerTest *test = runner->test;
    const GTimeSpan patience = choose_patience(test, recording);
    g_autoptr(VmqTracer) tracer = vmq_tracer_new(runner->guest, recording, runner->sites, NULL);
    VmqTake take = {.test = test, .guest = runner->guest, .recording = recording, .tracer = tracer};
    g_autoptr(GError) cause = NULL;
    if (!vmq_take_run(&take, place == VMQ_RUN_SHARED, vmq_test_run_limit(test->run, patience), &cause))
        return blame_fault(&take, base, &cause, error);
    if (vmq_tracer_withdrawal(tracer))
        return vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "it %s, and the workload's first run did not",
                        vmq_tracer_withdrawal(tracer));
    const gint64 deadline = vmq_test_run_limit(test->run, patience);
    vmq_call_sites_resolve(runner->sites, runner->guest, deadline, NULL);
    *is_idle = vmq_take_close(&take, deadline, &cause);
    vmq_guest_excuse_if_frozen(runner->guest, &cause);
    const gboolean is_guests_fault =
        cause && (vmq_result_reason(cause) || vmq_error_is(cause, VMQ_ERROR_GUEST_IO));
    if (cause &&
        (!vmq_recording_has_fault(recording) || !is_guests_fault || vmq_deadline_passed(test->run->deadline)))
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    return vmq_take_read(&take, base, error);
}

gboolean vmq_runner_record(VmqRunner *runner, VmqRecording *recording, VmqRunPlace place, GError **error)
{
    g_return_val_if_fail(recording->origin && (place == VMQ_RUN_AFRESH || !runner->test->plan->root), FALSE);
    g_clear_pointer(&runner->wreck, vmq_guest_free);
    if (place == VMQ_RUN_AFRESH)
        drop_machine(runner);
    VmqDiskState base = {0};
    const gboolean has_begun = recording->first_cut ? begin_recovery(runner, recording, &base, error)
                                                    : begin_workload(runner, recording, place, &base, error);
    gboolean is_idle = FALSE;
    const gboolean is_recorded =
        has_begun && make_take(runner, recording, place, base.model ? &base : NULL, &is_idle, error);
    if (place == VMQ_RUN_AFRESH && recording->mishap)
        runner->wreck = g_steal_pointer(&runner->guest);
    if (place == VMQ_RUN_AFRESH || !is_idle || !is_recorded)
        drop_machine(runner);
    return is_recorded;
}
