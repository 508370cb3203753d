/* A disk is recorded as filled before the first byte is taken, and as ok before the first is given back. So
 * after a kill, `status` never calls it full when it is not, and the next `set` finds what was left. */
#include "src/session/controls/set-disks.h"

#include "src/session/controls/fill.h"

gboolean vmq_machine_update_disks(const VmqMachine *machine, gint64 deadline, GError **error)
{
    g_autoptr(JsonObject) request = vmq_json_new("op", "failing-disks", NULL);
    g_debug("%s: waiting for the supervisor to change its disks", machine->name);
    g_autoptr(GError) cause = NULL;
    g_autoptr(JsonNode) answer = vmq_client_request(machine, request, deadline, &cause);
    if (answer || vmq_error_is(cause, VMQ_ERROR_NOT_RUNNING))
        return TRUE;
    vmq_fail_as(error, vmq_error_code(cause), cause);
    if (vmq_error_is(cause, VMQ_ERROR_PROTOCOL))
        vmq_error_hint(error, "it runs under an older vmq: restart it with 'vmq down --keep' and 'vmq up'");
    return FALSE;
}

static gboolean needs_guest(const VmqGuest *guest, const VmqConditions *now, const VmqConditions *change,
                            guint index)
{
    if (!VMQ_IS_GIVEN(change, disks[index]) || !vmq_config_can_fill(guest->machine->config))
        return FALSE;
    return change->disks[index] == VMQ_DISK_STATE_FULL || now->filled[index];
}

static gboolean check_awake(VmqGuest *guest, GError **error)
{
    if (vmq_guest_check_running(guest, error))
        return TRUE;
    g_prefix_error(error, "only a guest that runs can fill a disk or free it: ");
    return FALSE;
}

/* The guest's commands need their own disk, and the one that they act on. */
static gboolean lift_faults(const VmqGuest *guest, VmqConditions *now, const VmqConditions *change,
                            gint64 deadline, GError **error)
{
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        if (VMQ_IS_GIVEN(change, disks[i]))
            now->disks[i] = VMQ_DISK_STATE_OK;
    if (!vmq_conditions_save(now, guest->machine->dir, error))
        return FALSE;
    return vmq_machine_update_disks(guest->machine, deadline, error);
}

static gboolean fill(VmqGuest *guest, VmqConditions *now, guint index, gint64 deadline, GError **error)
{
    const VmqMachine *machine = guest->machine;
    const char *key = vmq_conditions_disk_key(index);
    const gboolean was_filled = now->filled[index];
    now->filled[index] = TRUE;
    if (!vmq_conditions_save(now, machine->dir, error))
        return FALSE;
    const VmqFillResult result = vmq_guest_fill_disk(guest, index, deadline, error);
    if (result == VMQ_FILL_FAILED)
        return vmq_error_hint(error, "'vmq set %s %s=ok' gives back what was taken", machine->name, key);
    if (result == VMQ_FILL_DONE)
        return TRUE;
    if (was_filled) {
        vmq_fail(error, VMQ_ERROR_GUEST_IO, "the guest of '%s' no longer has its %s mounted for writing",
                 machine->name, key);
        return vmq_error_hint(error, "vmq has filled it before: mount it, and set it again");
    }
    vmq_progress(machine->context, "nothing on %s is mounted for writing, so it refuses writes", key);
    now->filled[index] = FALSE;
    return vmq_conditions_save(now, machine->dir, error);
}

static gboolean give_back(VmqGuest *guest, VmqConditions *now, guint index, gint64 deadline, GError **error)
{
    const VmqMachine *machine = guest->machine;
    const VmqFillResult result = vmq_guest_free_disk(guest, index, deadline, error);
    if (result == VMQ_FILL_FAILED)
        return FALSE;
    if (result == VMQ_FILL_NOT_MOUNTED) {
        vmq_fail(error, VMQ_ERROR_GUEST_IO,
                 "the guest of '%s' no longer has its %s mounted, so it stays filled", machine->name,
                 vmq_conditions_disk_key(index));
        return vmq_error_hint(error, "mount it, and set it again");
    }
    now->filled[index] = FALSE;
    return vmq_conditions_save(now, machine->dir, error);
}

gboolean vmq_guest_prepare_disks(VmqGuest *guest, const VmqConditions *change, gint64 deadline,
                                 GError **error)
{
    g_return_val_if_fail(guest && change, FALSE);
    g_auto(VmqConditions) now = {0};
    if (!vmq_conditions_load(&now, guest->machine->dir, error))
        return FALSE;
    gboolean has_work = FALSE;
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        has_work |= needs_guest(guest, &now, change, i);
    if (!has_work)
        return TRUE;
    if (!check_awake(guest, error) || !lift_faults(guest, &now, change, deadline, error))
        return FALSE;
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++) {
        if (!needs_guest(guest, &now, change, i))
            continue;
        const gboolean is_done = change->disks[i] == VMQ_DISK_STATE_FULL
                                     ? fill(guest, &now, i, deadline, error)
                                     : give_back(guest, &now, i, deadline, error);
        if (!is_done)
            return FALSE;
    }
    return TRUE;
}
