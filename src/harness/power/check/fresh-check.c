/* Runs the checker, and tells a hang from a test that has run out of time. */
#include "src/harness/power/check/fresh-check.h"

#include "src/harness/power/check/open-state.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"

/* When --timeout ends a checker that has run this many times as long as usual, it has hung. */
#define HUNG_FACTOR 5

/* Runs the @line of --recover or --check. If that fails, so does this, with @code. */
static gboolean run_command(const VmqPowerTest *test, VmqGuest *guest, const char *option, const char *line,
                            VmqErrorCode code, GString *output, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    g_auto(GStrv) argv = vmq_power_shell(plan, guest, line);
    g_auto(GStrv) env = vmq_power_checker_environment(plan);
    const VmqJobSpec spec = {.command = {.argv = (const char *const *)argv,
                                         .env = (const char *const *)env,
                                         .cwd = vmq_power_start_dir(plan),
                                         .user = plan->user},
                             .output = vmq_job_keep_tail,
                             .data = output};
    g_debug("%s: waiting for the checker", guest->machine->name);
    int status = 0;
    if (!vmq_job_run(guest, &spec, vmq_test_run_limit(test->run, test->check_time), &status, error))
        return FALSE;
    if (status != 0)
        return vmq_fail(error, code, "%s exited with status %d", option, status);
    return TRUE;
}

static gboolean check_atomic(const VmqPowerTest *test, VmqGuest *guest, VmqPowerCheck *check, GError **error)
{
    g_autofree char *records =
        vmq_power_list_atomic(test->plan, guest, vmq_test_run_limit(test->run, test->check_time), error);
    if (!records)
        return FALSE;
    g_autoptr(VmqFsTrace) listed = vmq_fs_trace_parse(records, 0, 0, NULL);
    if (!listed)
        return vmq_fail(error, VMQ_ERROR_UNFINISHED, "the files of --atomic could not be listed");
    return vmq_power_check_atomic(check, listed->start, error);
}

/* The checker may repair what it finds, so it comes last. @step is set to what is under way. */
static gboolean run_checks(const VmqPowerTest *test, VmqGuest *guest, VmqPowerCheck *check, const char **step,
                           GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    *step = "--recover";
    if (plan->recover &&
        !run_command(test, guest, *step, plan->recover, VMQ_ERROR_RECOVER_FAILED, check->output, error))
        return FALSE;
    *step = "--check";
    if (plan->atomic.count && !check_atomic(test, guest, check, error))
        return FALSE;
    return !plan->check ||
           run_command(test, guest, *step, plan->check, VMQ_ERROR_CHECK_FAILED, check->output, error);
}

/* For a checker that --timeout has cut off. With no usual time, or with the user's own limit, there is no
 * guessing. */
static gboolean seems_hung(const VmqPowerTest *test, const VmqPowerCheck *check)
{
    return test->usual_time && !VMQ_IS_GIVEN(test->plan, check_timeout) &&
           check->duration - check->boot_time >= HUNG_FACTOR * test->usual_time;
}

VmqGuest *vmq_power_check_run(const VmqPowerTest *test, VmqPowerCheck *check)
{
    g_debug("waiting for a machine for the cut '%s'", check->id);
    vmq_power_check_reset(check);
    if (check->recording->mishap) {
        check->done = TRUE;
        check->error = g_error_copy(check->recording->mishap);
        return NULL;
    }
    const gint64 began = g_get_monotonic_time();
    VmqGuest *guest = NULL;
    g_autoptr(GError) cause = NULL;
    const char *step = "the mount";
    const gboolean is_open = vmq_power_open_state(test, check, VMQ_LIFETIME_LEASED, &guest, &cause);
    check->boot_time = g_get_monotonic_time() - began;
    if (is_open)
        run_checks(test, guest, check, &step, &cause);
    check->duration = g_get_monotonic_time() - began;
    check->done = TRUE;
    if (guest)
        vmq_guest_excuse_if_frozen(guest, &cause);
    if (!vmq_error_is(cause, VMQ_ERROR_TIMED_OUT))
        check->error = g_steal_pointer(&cause);
    else if (vmq_deadline_passed(test->run->deadline) && !seems_hung(test, check))
        vmq_fail(&check->error, VMQ_ERROR_UNFINISHED, "--timeout ended before every state had been checked");
    else
        vmq_fail(&check->error, VMQ_ERROR_TIMED_OUT, "%s hung", step);
    return guest;
}
