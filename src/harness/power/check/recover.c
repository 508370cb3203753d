/* Writes a crash state under a new machine, and lets its kernel recover the file system. */
#include "src/harness/power/check/recover.h"

#include "images/crash/disk.h"
#include "src/base/default-timeouts.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/session/files/transfer.h"
#include "src/session/usable.h"

#include <sys/stat.h>

/* QEMU keeps nothing of a raw file, and the guest has not read it, so it can be written under them. */
static gboolean write_state(VmqGuest *guest, const VmqPowerCheck *check, gint64 deadline, GError **error)
{
    vmq_watch_catch_up(guest->watch);
    /* A guest that boots does read it, for a partition table. */
    const gboolean is_booting = guest->state->start.from != VMQ_STARTED_FROM_WARM;
    if (is_booting && !vmq_guest_await_ready(guest, deadline, error))
        return FALSE;
    g_autofree char *disk = vmq_machine_path(guest->machine, VMQ_FILE_DATA);
    return vmq_crash_write_raw(check->recording->model, check->state, disk, error);
}

static gboolean give_promises(const VmqRecording *recording, VmqGuest *guest, guint cut, gint64 deadline,
                              GError **error)
{
    g_autofree char *path = vmq_machine_path(guest->machine, "acked");
    if (!vmq_file_write(path, recording->promised->str, (gssize)vmq_recording_promised_by(recording, cut),
                        error))
        return FALSE;
    if (chmod(path, 0644) != 0)
        return vmq_fail_errno(error, "cannot write '%s'", path);
    const VmqTransferSpec spec = {.host_path = path, .guest_path = VMQ_POWER_ACKED};
    return vmq_guest_put(guest, &spec, deadline, NULL, error);
}

static gboolean start_on_state(const VmqPowerTest *test, const VmqPowerCheck *check, VmqLifetime lifetime,
                               VmqGuest **guest, GError **error)
{
    gint64 deadline = vmq_test_run_limit(test->run, VMQ_BOOT_TIME);
    *guest = vmq_power_machine_new(test, lifetime, FALSE, &deadline, error);
    if (!*guest)
        return FALSE;
    if (!write_state(*guest, check, deadline, error))
        return FALSE;
    if (!vmq_guest_await_usable(*guest, test->plan->user, deadline, error))
        return FALSE;
    if (test->plan->atomic.count && !vmq_power_put_program(test, *guest, deadline, error))
        return FALSE;
    return give_promises(check->recording, *guest, check->promises_cut, deadline, error);
}

/* Until the disk is mounted, nothing that goes wrong is the fault of the state. */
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
    if (!start_on_state(test, check, lifetime, guest, &cause))
        return fail_unchecked(cause, error);
    g_debug("%s: waiting for the crash state to mount", (*guest)->machine->name);
    return vmq_power_mount(*guest, test->plan, FALSE, vmq_test_run_limit(test->run, test->check_time), error);
}
