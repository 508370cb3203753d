/* What a new QEMU is asked and told before its CPUs run. */
#include "src/supervisor/startup.h"

#include "qmp/migration.h"
#include "src/qemu/argv.h"
#include "src/supervisor/conditions.h"
#include "src/supervisor/failing-disks.h"
#include "src/supervisor/kill.h"
#include "src/supervisor/record.h"

/* After any other error QEMU has gone, and its exit answers the request. */
static void on_start_step(G_GNUC_UNUSED JsonNode *result, const GError *error, gpointer data)
{
    if (vmq_error_is(error, VMQ_ERROR_QMP_FAILED))
        vmq_qemu_kill(data, VMQ_OUTCOME_HOST_ERROR, error->message, NULL);
}

static void on_running(JsonNode *result, const GError *error, gpointer data)
{
    VmqSupervisor *supervisor = data;
    on_start_step(result, error, data);
    if (error)
        return;
    g_autoptr(JsonObject) facts = g_steal_pointer(&supervisor->running);
    vmq_supervisor_record(supervisor, vmq_event_name(VMQ_EVENT_RUNNING), facts);
    vmq_request_answer(g_steal_pointer(&supervisor->starter), NULL, NULL);
}

static void run(VmqSupervisor *supervisor)
{
    vmq_supervisor_apply_conditions(supervisor, on_start_step, supervisor);
    vmq_qmp_call(supervisor->qmp, "cont", NULL, on_running, supervisor);
}

/* QEMU binds each free port itself, so that no two machines can race for one. Only this listing tells which.
 */
static void on_network_listed(JsonNode *result, const GError *error, gpointer data)
{
    VmqSupervisor *supervisor = data;
    const char *listing =
        error || json_node_get_value_type(result) != G_TYPE_STRING ? "" : json_node_get_string(result);
    g_autoptr(GRegex) row =
        g_regex_new("TCP\\[HOST_FORWARD\\] +\\d+ +\\S+ +(\\d+) +\\S+ +(\\d+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) ports = g_match_info_fetch_all(match);
        const gint64 host = g_ascii_strtoll(ports[1], NULL, 10);
        const gint64 guest = g_ascii_strtoll(ports[2], NULL, 10);
        if (guest == VMQ_SSH_PORT) {
            json_object_set_int_member(supervisor->running, "ssh_port", host);
            if (supervisor->start->adds_ssh_forward)
                continue;
        }
        JsonObject *forward = json_object_new();
        json_object_set_int_member(forward, "host", host);
        json_object_set_int_member(forward, "guest", guest);
        vmq_json_append(supervisor->running, "forwards", forward);
    }
}

static void on_ready_to_load(JsonNode *result, const GError *error, gpointer data)
{
    VmqSupervisor *supervisor = data;
    supervisor->loading = result != NULL;
    on_start_step(result, error, data);
}

static void prepare_to_load(VmqSupervisor *supervisor, int fd)
{
    const VmqStartRequest *start = supervisor->start;
    g_debug("waiting for QEMU to load %s", start->state);
    g_autoptr(JsonObject) capabilities = vmq_qmp_migration_capabilities(start->skip_ram);
    vmq_qmp_call(supervisor->qmp, "migrate-set-capabilities", capabilities, on_ready_to_load, supervisor);
    if (!start->state_by_path)
        vmq_qmp_send_fd(supervisor->qmp, "state", fd, on_start_step, supervisor);
}

static void on_disks_prepared(G_GNUC_UNUSED JsonNode *result, const GError *error, gpointer data)
{
    VmqSupervisor *supervisor = data;
    const VmqStartRequest *start = supervisor->start;
    if (error) {
        if (!vmq_error_is(error, VMQ_ERROR_QMP_CLOSED))
            vmq_qemu_kill(supervisor, VMQ_OUTCOME_HOST_ERROR, error->message, NULL);
        return;
    }
    if (!start->state) {
        run(supervisor);
        return;
    }
    g_autoptr(JsonObject) source =
        start->state_by_path ? vmq_qmp_migration_file(start->state) : vmq_json_new("uri", "fd:state", NULL);
    vmq_qmp_call(supervisor->qmp, "migrate-incoming", source, on_start_step, supervisor);
}

static void on_vnc_listed(JsonNode *result, G_GNUC_UNUSED const GError *error, gpointer data)
{
    VmqSupervisor *supervisor = data;
    JsonObject *server = vmq_json_node_object(result);
    if (vmq_json_string(server, "service"))
        json_object_set_int_member(supervisor->running, "vnc_port",
                                   g_ascii_strtoll(vmq_json_string(server, "service"), NULL, 10));
}

static void open_vnc(VmqSupervisor *supervisor, const char *password)
{
    g_autoptr(JsonObject) arguments = vmq_json_new("password", password, NULL);
    vmq_qmp_call(supervisor->qmp, "change-vnc-password", arguments, on_start_step, supervisor);
    vmq_qmp_call(supervisor->qmp, "query-vnc", NULL, on_vnc_listed, supervisor);
}

void vmq_startup_begin(VmqSupervisor *supervisor, int state)
{
    const VmqStartRequest *start = supervisor->start;
    supervisor->loading = FALSE;
    supervisor->running = json_object_new();
    if (start->has_forwards || start->adds_ssh_forward)
        vmq_qmp_call_monitor(supervisor->qmp, "info usernet", on_network_listed, supervisor);
    if (start->vnc_password)
        open_vnc(supervisor, start->vnc_password);
    if (state >= 0)
        prepare_to_load(supervisor, state);
    vmq_supervisor_prepare_disks(supervisor, on_disks_prepared);
}

void vmq_startup_on_event(VmqSupervisor *supervisor, const char *name, JsonObject *data)
{
    if (!supervisor->loading)
        return;
    const VmqMigrationStatus status = vmq_qmp_migration_status(name, data);
    if (status == VMQ_MIGRATION_FAILED)
        vmq_qemu_kill(supervisor, VMQ_OUTCOME_HOST_ERROR, "QEMU could not load the saved state", NULL);
    if (status != VMQ_MIGRATION_DONE)
        return;
    supervisor->loading = FALSE;
    vmq_transport_loaded(supervisor->transport);
    run(supervisor);
}
