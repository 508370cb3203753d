/* Updates the record of a machine's conditions under its lock, and has its supervisor act on it. */
#include "src/session/controls/set.h"

#include "src/session/controls/set-disks.h"
#include "src/session/job.h"
#include "src/session/lan.h"

static gboolean check_driver(VmqGuest *guest, const char *module, const char *path, gint64 deadline,
                             GError **error)
{
    g_autofree char *line = g_strconcat("test -e ", path, NULL);
    g_autoptr(GError) cause = NULL;
    if (vmq_job_run_quietly(guest, line, deadline, &cause))
        return TRUE;
    if (!vmq_error_is(cause, VMQ_ERROR_COMMAND_FAILED))
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
             "the guest of '%s' would not notice: it has not loaded the driver '%s'", guest->machine->name,
             module);
    return vmq_error_hint(error, "load that module; an older tiny or debian gets it from 'vmq image build "
                                 "tiny' or 'vmq image build debian'");
}

gboolean vmq_guest_check_drivers(VmqGuest *guest, const VmqConditions *change, gint64 deadline,
                                 GError **error)
{
    g_return_val_if_fail(guest && change, FALSE);
    const VmqAbilities *can = &vmq_guest_system(guest)->can;
    const struct {
        gboolean is_needed;
        const char *module;
        const char *path;
    } drivers[] = {
        {VMQ_IS_GIVEN(change, lid), "button", can->lid_path},
        {VMQ_IS_GIVEN(change, ac), "ac", can->ac_path},
        {VMQ_IS_GIVEN(change, battery), "battery", can->battery_path},
    };
    if (!guest->state->has_agent)
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(drivers); i++)
        if (drivers[i].is_needed && !check_driver(guest, drivers[i].module, drivers[i].path, deadline, error))
            return FALSE;
    return TRUE;
}

/* A link must be signalled again once the guest's drivers are awake, and only the agent tells when that is.
 */
static gboolean check_can_notice(const VmqGuest *guest, const VmqConditions *change, GError **error)
{
    const gboolean changes_link = VMQ_IS_GIVEN(change, link) || change->lan;
    if (!changes_link || guest->state->has_agent || !vmq_machine_state_is_asleep(guest->state))
        return TRUE;
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
             "machine '%s' has no agent, so it would not notice a change of its network while it sleeps",
             guest->machine->name);
    return vmq_error_hint(error, "wake it first");
}

static gboolean tell_supervisor(const VmqMachine *machine, const VmqConditions *change, gint64 deadline,
                                GError **error)
{
    if (vmq_conditions_have_disks(change) && !vmq_machine_update_disks(machine, deadline, error))
        return FALSE;
    g_autoptr(JsonObject) request = vmq_json_new("op", "conditions", NULL);
    JsonObject *set = json_object_new();
    json_object_set_object_member(request, "set", set);
    json_object_set_boolean_member(request, "moves", change->lan != NULL);
    for (const VmqOption *key = vmq_condition_keys; key->name; key++) {
        g_auto(GStrv) texts = vmq_settings_texts(key, change);
        if (texts[0])
            vmq_json_set_string(set, key->name, texts[0]);
    }
    g_debug("%s: waiting for the supervisor to change its conditions", machine->name);
    g_autoptr(GError) cause = NULL;
    g_autoptr(JsonNode) answer = vmq_client_request(machine, request, deadline, &cause);
    if (answer || vmq_error_is(cause, VMQ_ERROR_NOT_RUNNING))
        return TRUE;
    vmq_fail_as(error, vmq_error_code(cause), cause);
    if (vmq_error_is(cause, VMQ_ERROR_PROTOCOL))
        vmq_error_hint(error, "it runs under an older vmq: restart it with 'vmq down --keep' and 'vmq up'");
    return FALSE;
}

static gboolean store(const VmqMachine *machine, const VmqConditions *conditions, const VmqConditions *change,
                      gint64 deadline, GError **error)
{
    if (change->lan && !vmq_lan_join(machine, conditions, deadline, error))
        return FALSE;
    return vmq_conditions_save(conditions, machine->dir, error);
}

/* Needs the machine's lock. */
static gboolean make_change(const VmqMachine *machine, const VmqConditions *change, gboolean *opened_lid,
                            gint64 deadline, GError **error)
{
    g_auto(VmqConditions) before = {0};
    if (!vmq_conditions_load(&before, machine->dir, error))
        return FALSE;
    g_auto(VmqConditions) after = {0};
    if (!vmq_conditions_load(&after, machine->dir, error))
        return FALSE;
    vmq_settings_override(vmq_condition_keys, &after, change);
    if (opened_lid)
        *opened_lid = before.lid == VMQ_LID_CLOSED && after.lid == VMQ_LID_OPEN;
    if (!store(machine, &after, change, deadline, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    if (tell_supervisor(machine, change, deadline, &cause))
        return TRUE;
    /* `status` must not show what a supervisor has refused outright. */
    const gboolean disks_failed =
        vmq_conditions_have_disks(change) && vmq_error_is(cause, VMQ_ERROR_QMP_FAILED);
    if (disks_failed || vmq_error_is(cause, VMQ_ERROR_PROTOCOL))
        store(machine, &before, change, deadline, NULL);
    if (disks_failed)
        vmq_machine_update_disks(machine, deadline, NULL);
    return vmq_fail_as(error, vmq_error_code(cause), cause);
}

gboolean vmq_guest_set(VmqGuest *guest, const VmqConditions *change, gboolean *opened_lid, gint64 deadline,
                       GError **error)
{
    g_return_val_if_fail(guest && change, FALSE);
    const VmqMachine *machine = guest->machine;
    if (!vmq_conditions_check(change, machine->config, error) || !check_can_notice(guest, change, error))
        return FALSE;
    g_autoptr(VmqNameLock) lock = vmq_machine_lock(machine, deadline, error);
    if (!lock || !vmq_guest_prepare_disks(guest, change, deadline, error))
        return FALSE;
    return make_change(machine, change, opened_lid, deadline, error);
}

gboolean vmq_guest_open_lid_if_asleep(const VmqGuest *guest, gint64 deadline, GError **error)
{
    const VmqMachine *machine = guest->machine;
    if (!machine->config->options.laptop || !vmq_machine_state_is_asleep(guest->state))
        return TRUE;
    VmqConditions change = {0};
    VMQ_GIVE(&change, lid, VMQ_LID_OPEN);
    return make_change(machine, &change, NULL, deadline, error);
}

gboolean vmq_guest_set_lid(VmqGuest *guest, VmqLid lid, gint64 deadline, GError **error)
{
    VmqConditions change = {0};
    VMQ_GIVE(&change, lid, lid);
    return vmq_guest_set(guest, &change, NULL, deadline, error);
}
