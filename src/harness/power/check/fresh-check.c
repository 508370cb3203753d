/* Runs the checker, and tells a hang from a test that has run out of time. */
#include "src/harness/power/check/fresh-check.h"

#include "src/harness/power/check/recover.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/trace/atomic.h"

/* When --timeout ends a checker that has run this many times as long as usual, it has hung. */
#define HUNG_FACTOR 5

static gboolean run_checker(const VmqPowerTest *test, VmqGuest *guest, GString *output, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    g_auto(GStrv) argv = vmq_config_shell(guest->machine->config, plan->check);
    g_auto(GStrv) env = vmq_power_checker_environment(plan);
    const VmqJobSpec spec = {.command = {.argv = (const char *const *)argv,
                                         .env = (const char *const *)env,
                                         .cwd = VMQ_POWER_DIR,
                                         .user = plan->user},
                             .output = vmq_job_keep_tail,
                             .data = output};
    g_debug("%s: waiting for the checker", guest->machine->name);
    int status = 0;
    if (!vmq_job_run(guest, &spec, vmq_test_run_limit(test->run, test->check_time), &status, error))
        return FALSE;
    if (status != 0)
        return vmq_fail(error, VMQ_ERROR_CHECK_FAILED, "--check exited with status %d", status);
    return TRUE;
}

static void keep_records(VmqStream stream, const guint8 *bytes, gsize size, gpointer data)
{
    GString *records = data;
    if (stream == VMQ_STREAM_STDOUT && records->len <= VMQ_FS_TRACE_MAX_SIZE)
        g_string_append_len(records, (const char *)bytes, (gssize)size);
}

static gboolean check_atomic(const VmqPowerTest *test, VmqGuest *guest, VmqPowerCheck *check, GError **error)
{
    g_auto(GStrv) paths = vmq_power_atomic_paths(test->plan);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, VMQ_POWER_PROGRAM, "list", NULL);
    g_strv_builder_addv(builder, (const char **)paths);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autoptr(GString) records = g_string_new(NULL);
    const VmqJobSpec spec = {
        .command = {.argv = (const char *const *)argv, .cwd = "/"}, .output = keep_records, .data = records};
    int status = 0;
    if (!vmq_job_run(guest, &spec, vmq_test_run_limit(test->run, test->check_time), &status, error))
        return FALSE;
    g_autoptr(VmqFsTrace) listed = status == 0 ? vmq_fs_trace_parse(records->str, 0, 0, NULL) : NULL;
    if (!listed)
        return vmq_fail(error, VMQ_ERROR_UNFINISHED, "the files of --atomic could not be listed");
    return vmq_atomic_check(check->recording->trace, vmq_power_check_promises(check), listed->start,
                            &check->culprit, error);
}

/* The checker may repair what it finds, so it comes last. */
static gboolean run_checks(const VmqPowerTest *test, VmqGuest *guest, VmqPowerCheck *check, GError **error)
{
    if (test->plan->atomic.count && !check_atomic(test, guest, check, error))
        return FALSE;
    if (!test->plan->check)
        return TRUE;
    return run_checker(test, guest, check->output, error);
}

/* For a checker that --timeout has cut off. With no usual time, or with the user's own limit, there is no
 * guessing. */
static gboolean seems_hung(const VmqPowerTest *test, const VmqPowerCheck *check)
{
    return test->usual_time && !VMQ_IS_GIVEN(test->plan, check_timeout) &&
           check->duration >= HUNG_FACTOR * test->usual_time;
}

VmqGuest *vmq_power_check_run(const VmqPowerTest *test, VmqPowerCheck *check)
{
    g_debug("waiting for a machine for the cut '%s'", check->id);
    vmq_power_check_reset(check);
    const gint64 began = g_get_monotonic_time();
    VmqGuest *guest = NULL;
    g_autoptr(GError) cause = NULL;
    const gboolean mounted = vmq_power_open_state(test, check, VMQ_LIFETIME_LEASED, &guest, &cause);
    if (mounted)
        run_checks(test, guest, check, &cause);
    check->duration = g_get_monotonic_time() - began;
    check->done = TRUE;
    if (guest)
        vmq_guest_excuse_if_frozen(guest, &cause);
    if (!vmq_error_is(cause, VMQ_ERROR_TIMED_OUT))
        check->error = g_steal_pointer(&cause);
    else if (vmq_deadline_passed(test->run->deadline) && !seems_hung(test, check))
        vmq_fail(&check->error, VMQ_ERROR_UNFINISHED, "--timeout ended before every state had been checked");
    else
        vmq_fail(&check->error, VMQ_ERROR_TIMED_OUT, "%s hung", mounted ? "--check" : "the mount");
    return guest;
}
