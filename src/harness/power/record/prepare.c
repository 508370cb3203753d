/* Makes the file system, and runs the set-up on it. */
#include "src/harness/power/record/prepare.h"

#include "src/harness/power/boot.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"

gboolean vmq_power_prepare_storage(const VmqPowerTest *test, VmqGuest *guest, VmqSchedule schedule,
                                   gint64 deadline, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    if (plan->root) {
        if (!vmq_power_note_files(test, guest, deadline, error))
            return FALSE;
        return !schedule.holds_timers || vmq_power_hold_timers(guest, plan, deadline, error);
    }
    if (!vmq_power_format(guest, plan, deadline, error))
        return FALSE;
    if (!vmq_power_mount(guest, plan, schedule.holds_timers, deadline, error))
        return FALSE;
    return !plan->user || vmq_power_hand_over(guest, plan->user, deadline, error);
}

typedef struct {
    GString *tail;
    VmqTestRun *run;
} Output;

static void take_output(VmqStream stream, const guint8 *bytes, gsize size, gpointer data)
{
    const Output *output = data;
    vmq_job_keep_tail(stream, bytes, size, output->tail);
    if (output->run)
        vmq_test_run_take_output(stream, bytes, size, output->run);
}

static gboolean run_command(const VmqPowerPlan *plan, VmqGuest *guest, VmqTestRun *run, gint64 deadline,
                            GError **error)
{
    g_auto(GStrv) argv = vmq_power_shell(plan, guest, plan->setup);
    g_autoptr(GString) tail = g_string_new(NULL);
    const VmqJobSpec spec = {.command = {.argv = (const char *const *)argv,
                                         .env = (const char *const *)plan->env,
                                         .cwd = vmq_power_start_dir(plan),
                                         .user = plan->user},
                             .output = take_output,
                             .data = &(Output){tail, run}};
    int status = 0;
    if (!vmq_job_run(guest, &spec, deadline, &status, error)) {
        g_prefix_error(error, "--setup: ");
        return FALSE;
    }
    if (status == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_COMMAND_FAILED, "--setup exited with status %d", status);
    return vmq_job_add_tail(error, tail);
}

gboolean vmq_power_run_setup(const VmqPowerTest *test, VmqGuest *guest, VmqTestRun *run, gint64 deadline,
                             GError **error)
{
    if (test->plan->setup && !run_command(test->plan, guest, run, deadline, error))
        return FALSE;
    g_debug("%s: waiting for the set-up to be synced", guest->machine->name);
    return vmq_job_run_quietly(guest, "sync; sync", vmq_test_run_limit(test->run, VMQ_WORKLOAD_TIME), error);
}

gint64 vmq_power_deadline(const VmqPowerTest *test, GTimeSpan patience)
{
    return test->run->deadline == VMQ_FOREVER ? vmq_deadline_after(patience) : test->run->deadline;
}
