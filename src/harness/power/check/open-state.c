/* Writes a crash state under a new machine, and lets its kernel recover the file system or boot from it. */
#include "src/harness/power/check/open-state.h"

#include "src/base/default-timeouts.h"
#include "src/harness/power/boot.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/session/usable.h"

/* A restored guest has not read the disks yet. One that boots does, for a partition table. */
static gboolean add_state(const VmqPowerTest *test, VmqGuest *guest, const VmqDiskState *state,
                          gint64 deadline, GError **error)
{
    vmq_watch_catch_up(guest->watch);
    const gboolean is_booting = guest->state->start.from != VMQ_STARTED_FROM_WARM;
    if (is_booting && !vmq_guest_await_ready(guest, deadline, error))
        return FALSE;
    if (!vmq_power_write_state(guest->machine, state, error))
        return FALSE;
    return vmq_guest_await_usable(guest, test->plan->user, deadline, error);
}

static gboolean start_on_state(const VmqPowerTest *test, const VmqPowerCheck *check, VmqLifetime lifetime,
                               VmqGuest **guest, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    const VmqDiskState state = {check->recording->model, check->state};
    gint64 deadline = vmq_test_run_limit(test->run, test->boot_time);
    *guest = vmq_power_machine_new(test, (VmqPowerMachine){lifetime, FALSE, plan->root ? &state : NULL},
                                   &deadline, error);
    if (!*guest)
        return FALSE;
    if (plan->root ? !vmq_power_await_boot(test, *guest, error)
                   : !add_state(test, *guest, &state, deadline, error))
        return FALSE;
    deadline = vmq_test_run_limit(test->run, VMQ_STEP_TIME);
    const gboolean needs_program = plan->atomic.count || plan->mkfs || plan->mount;
    if (needs_program && !vmq_power_put_program(test, *guest, deadline, error))
        return FALSE;
    return vmq_power_give_promises(*guest, check->recording, check->promises_cut, deadline, error);
}

/* Until the disk is mounted or booted from, nothing that goes wrong is the fault of the state. */
static gboolean fail_unchecked(const GError *cause, GError **error)
{
    vmq_fail_as(error, vmq_result_reason(cause) ? VMQ_ERROR_UNFINISHED : vmq_error_code(cause), cause);
    g_prefix_error(error, "a state could not be checked: ");
    return FALSE;
}

gboolean vmq_power_open_state(const VmqPowerTest *test, const VmqPowerCheck *check, VmqLifetime lifetime,
                              VmqGuest **guest, GError **error)
{
    g_return_val_if_fail(guest && !*guest, FALSE);
    g_autoptr(GError) cause = NULL;
    const gboolean has_started = start_on_state(test, check, lifetime, guest, &cause);
    if (vmq_error_is(cause, VMQ_ERROR_STATE_UNBOOTABLE))
        return vmq_fail_as(error, VMQ_ERROR_STATE_UNBOOTABLE, cause);
    /* Such a guest has run on the state already, and vmq's own first commands need it to work. */
    if (test->plan->root && *guest && cause &&
        (vmq_result_reason(cause) || vmq_error_is(cause, VMQ_ERROR_GUEST_IO)) &&
        !vmq_deadline_passed(test->run->deadline))
        return vmq_fail_as(error, VMQ_ERROR_STATE_UNBOOTABLE, cause);
    if (!has_started)
        return fail_unchecked(cause, error);
    if (test->plan->root)
        return TRUE;
    g_debug("%s: waiting for the crash state to mount", (*guest)->machine->name);
    return vmq_power_mount(*guest, test->plan, FALSE, vmq_test_run_limit(test->run, test->check_time), error);
}
