/* Runs the fill-script of the guest's system. It gets the disk's serial number in VMQ_SERIAL, and "fill" or
 * "free" in VMQ_ACTION. */
#include "src/session/controls/fill.h"

#include "src/base/data.h"
#include "src/machine/conditions.h"
#include "src/session/job.h"

#define STATUS_NOT_MOUNTED 3

gboolean vmq_config_can_fill(const VmqMachineConfig *config)
{
    return vmq_config_has_agent(config) && config->system.can.fill_script;
}

static GStrv make_env(const VmqAbilities *can, const char *action, guint index)
{
    g_autoptr(GBytes) script = vmq_data_get(can->fill_script);
    g_autofree char *node = vmq_conditions_disk_node(index);
    g_autofree char *serial = g_strconcat("vmq-", node, NULL);
    GStrv env = g_environ_setenv(NULL, "VMQ_SCRIPT", g_bytes_get_data(script, NULL), TRUE);
    env = g_environ_setenv(env, "VMQ_SERIAL", serial, TRUE);
    return g_environ_setenv(env, "VMQ_ACTION", action, TRUE);
}

/* A full disk may be the reason why the agent could not set the guest up. */
static gboolean await_agent(VmqGuest *guest, gint64 deadline, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (vmq_guest_await_ready(guest, deadline, &cause) || vmq_error_is(cause, VMQ_ERROR_SETUP_FAILED))
        return TRUE;
    return vmq_fail_as(error, vmq_error_code(cause), cause);
}

static VmqFillResult run_script(VmqGuest *guest, const char *action, guint index, gint64 deadline,
                                GError **error)
{
    const VmqMachine *machine = guest->machine;
    g_return_val_if_fail(vmq_config_can_fill(machine->config), VMQ_FILL_FAILED);
    if (!await_agent(guest, deadline, error))
        return VMQ_FILL_FAILED;
    const VmqAbilities *can = &vmq_guest_system(guest)->can;
    g_auto(GStrv) argv = vmq_config_shell(machine->config, can->fill_command);
    g_auto(GStrv) env = make_env(can, action, index);
    g_autoptr(GString) tail = g_string_new(NULL);
    const VmqJobSpec spec = {.command = {.argv = (const char *const *)argv, .env = (const char *const *)env},
                             .output = vmq_job_keep_tail,
                             .data = tail,
                             .is_own_script = TRUE};
    const char *key = vmq_conditions_disk_key(index);
    g_debug("%s: waiting for the guest to %s its %s", machine->name, action, key);
    int status = 0;
    if (!vmq_job_run(guest, &spec, deadline, &status, error))
        return VMQ_FILL_FAILED;
    if (status == 0)
        return VMQ_FILL_DONE;
    if (status == STATUS_NOT_MOUNTED)
        return VMQ_FILL_NOT_MOUNTED;
    vmq_fail(error, VMQ_ERROR_GUEST_IO, "the guest of '%s' could not %s the file systems on its %s",
             machine->name, action, key);
    vmq_job_add_tail(error, tail);
    vmq_conditions_add_disk_faults(machine, error);
    return VMQ_FILL_FAILED;
}

VmqFillResult vmq_guest_fill_disk(VmqGuest *guest, guint index, gint64 deadline, GError **error)
{
    return run_script(guest, "fill", index, deadline, error);
}

VmqFillResult vmq_guest_free_disk(VmqGuest *guest, guint index, gint64 deadline, GError **error)
{
    return run_script(guest, "free", index, deadline, error);
}
