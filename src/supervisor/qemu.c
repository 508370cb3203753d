/* Connects a new QEMU to the supervisor's parts, and passes its events and its exit on to them in order. */
#include "src/supervisor/qemu.h"

#include "qmp/migration.h"
#include "src/base/spawn.h"
#include "src/supervisor/console.h"
#include "src/supervisor/disks/requests.h"
#include "src/supervisor/kill.h"
#include "src/supervisor/lan.h"
#include "src/supervisor/qemu-spawn.h"
#include "src/supervisor/record.h"
#include "src/supervisor/sleep.h"
#include "src/supervisor/startup.h"
#include "src/supervisor/tpm.h"
#include "src/supervisor/transport/handshake.h"
#include "src/supervisor/transport/transport-choice.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/wait.h>

/* An internal error has no event of its own: it shows as a STOP, like any pause. */
static void on_stop_explained(JsonNode *result, G_GNUC_UNUSED const GError *error, gpointer data)
{
    JsonObject *facts = vmq_json_node_object(result);
    const char *status = vmq_json_string(facts, "status");
    if (g_strcmp0(status, "internal-error") == 0 || g_strcmp0(status, "io-error") == 0)
        vmq_supervisor_record(data, vmq_event_name(VMQ_EVENT_HOST_FAULT), facts);
}

static void record_event(VmqSupervisor *supervisor, const char *name, JsonObject *data)
{
    if (vmq_event_kind(name) != VMQ_EVENT_WAKEUP) {
        vmq_supervisor_record(supervisor, name, data);
        return;
    }
    g_autoptr(JsonObject) facts = json_object_new();
    vmq_supervisor_sleep_describe_wake(supervisor->sleep, facts);
    vmq_supervisor_record(supervisor, name, facts);
}

/* What the guest printed or its agent said before an event is logged before it. The log comes before the
 * transport is reset, so that a command that loses its channel finds the reason there. */
static void on_event(const char *name, JsonObject *message, gpointer data)
{
    VmqSupervisor *supervisor = data;
    if (vmq_supervisor_sleep_is_off(supervisor->sleep))
        return;
    vmq_startup_on_event(supervisor, name, vmq_json_object(message, "data"));
    vmq_console_drain(supervisor->console);
    vmq_qemu_log_drain(supervisor->qemu_log);
    vmq_transport_drain(supervisor->transport);
    record_event(supervisor, name, vmq_json_object(message, "data"));
    const VmqEventKind kind = vmq_event_kind(name);
    vmq_supervisor_sleep_on_event(supervisor->sleep, kind);
    vmq_transport_on_qemu_event(supervisor->transport, kind);
    if (kind == VMQ_EVENT_SUSPEND || kind == VMQ_EVENT_SUSPEND_DISK)
        vmq_handshake_on_sleep(supervisor->handshake);
    else if (kind == VMQ_EVENT_WAKEUP)
        vmq_handshake_on_wake(supervisor->handshake);
    else if (kind == VMQ_EVENT_STOP)
        vmq_qmp_call(supervisor->qmp, "query-status", NULL, on_stop_explained, supervisor);
}

static void on_qmp_closed(const GError *error, gpointer data)
{
    if (vmq_error_is(error, VMQ_ERROR_PROTOCOL))
        vmq_qemu_kill(data, VMQ_OUTCOME_HOST_ERROR, error->message, NULL);
}

static void on_qemu_exit(GPid pid, int status, gpointer data)
{
    (void)pid;
    VmqSupervisor *supervisor = data;
    supervisor->pid = 0;
    vmq_tpm_stop(supervisor);
    vmq_supervisor_stop_disks(supervisor);
    vmq_supervisor_unplug_lan(supervisor);
    vmq_qemu_log_drain(supervisor->qemu_log);
    vmq_qmp_drain(supervisor->qmp);
    vmq_console_disconnect(supervisor->console);
    vmq_transport_disconnect(supervisor->transport);

    g_autofree char *end = vmq_spawn_describe_end(status);
    g_autofree char *how = g_strconcat("QEMU ", end, NULL);
    g_autoptr(JsonObject) facts = vmq_json_new("how", how, NULL);
    json_object_set_boolean_member(facts, "failed",
                                   WIFEXITED(status) ? status != 0 : WTERMSIG(status) != SIGKILL);
    vmq_supervisor_sleep_describe_exit(supervisor->sleep, facts);
    vmq_supervisor_record(supervisor, vmq_event_name(VMQ_EVENT_EXIT), facts);
    vmq_transport_on_qemu_event(supervisor->transport, VMQ_EVENT_EXIT);

    g_clear_pointer(&supervisor->qmp, vmq_qmp_free);
    g_clear_pointer(&supervisor->running, json_object_unref);
    if (supervisor->starter)
        vmq_request_refuse(g_steal_pointer(&supervisor->starter),
                           supervisor->loading ? VMQ_ERROR_STATE_NOT_LOADED : VMQ_ERROR_QEMU_FAILED,
                           supervisor->state.cause);
    for (; supervisor->killers;
         supervisor->killers = g_slist_delete_link(supervisor->killers, supervisor->killers))
        vmq_request_answer(supervisor->killers->data, NULL, NULL);
}

static VmqQmp *connect_qmp(VmqSupervisor *supervisor, int fd)
{
    static const VmqQmpCallbacks callbacks = {.event = on_event, .closed = on_qmp_closed};
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fd, NULL);
    g_autoptr(GSocketConnection) stream = g_socket_connection_factory_create_connection(socket);
    return vmq_qmp_new(G_IO_STREAM(stream), &callbacks, supervisor);
}

static const char *start_origin(const VmqStartRequest *start)
{
    if (!start->state)
        return "boot";
    return start->skip_ram ? "warm" : "snapshot";
}

static void record_start(VmqSupervisor *supervisor)
{
    const VmqStartRequest *start = supervisor->start;
    g_autoptr(JsonObject) facts = vmq_json_new("accel", start->accel, NULL);
    json_object_set_int_member(facts, "pid", supervisor->pid);
    json_object_set_boolean_member(facts, "agent", start->has_agent);
    if (start->ssh_user)
        json_object_set_boolean_member(facts, "ssh", TRUE);
    if (start->clock.offset != 0 || start->clock.skipped != 0)
        vmq_clock_setting_write(&start->clock, facts);
    vmq_wake_write(&start->wake, facts);
    vmq_json_set_string(facts, "from", start_origin(start));
    vmq_json_set_strv(facts, "argv", (const char *const *)start->argv);
    vmq_supervisor_record(supervisor, vmq_event_name(VMQ_EVENT_START), facts);
}

/* Takes @start, from which the QEMU was just spawned, and those of @sockets that have a use. */
static void adopt(VmqSupervisor *supervisor, VmqStartRequest *start, VmqQemuSockets *sockets)
{
    const gboolean resuming = vmq_machine_state_is_asleep(&supervisor->state);
    if (supervisor->start)
        vmq_start_request_free(supervisor->start);
    else
        vmq_supervisor_choose_transport(supervisor, start);
    supervisor->start = start;
    g_child_watch_add(supervisor->pid, on_qemu_exit, supervisor);
    supervisor->qmp = connect_qmp(supervisor, g_steal_fd(&sockets->qmp));
    record_start(supervisor);
    vmq_console_connect(supervisor->console, g_steal_fd(&sockets->serial));
    vmq_supervisor_sleep_on_start(supervisor->sleep);
    vmq_handshake_on_start(supervisor->handshake);
    vmq_transport_connect(supervisor->transport, &sockets->agent, start->state != NULL);
    if (resuming)
        vmq_handshake_on_wake(supervisor->handshake);
}

void vmq_qemu_start(VmqSupervisor *supervisor, VmqRequest *request)
{
    if (supervisor->pid || supervisor->quitting) {
        vmq_request_refuse(request, VMQ_ERROR_BUSY, "the machine's last QEMU has not ended yet");
        return;
    }
    g_autoptr(VmqStartRequest) start = vmq_start_request_parse(vmq_request_body(request));
    g_auto(VmqFd) state = -1;
    if (start->state) {
        state = open(start->state, O_RDONLY | O_CLOEXEC);
        if (state < 0) {
            vmq_request_refuse(request, VMQ_ERROR_STATE_NOT_LOADED, g_strerror(errno));
            return;
        }
    }
    g_auto(VmqQemuSockets) sockets = VMQ_QEMU_SOCKETS_INIT;
    g_autoptr(GError) error = NULL;
    if (!vmq_qemu_spawn(supervisor, start, &sockets, &error)) {
        vmq_tpm_stop(supervisor);
        vmq_supervisor_stop_disks(supervisor);
        vmq_supervisor_unplug_lan(supervisor);
        vmq_request_refuse(request, VMQ_ERROR_QEMU_FAILED, error->message);
        return;
    }
    g_debug("waiting for QEMU, process %d, to run the machine in %s", supervisor->pid, supervisor->dir);
    supervisor->starter = request;
    adopt(supervisor, g_steal_pointer(&start), &sockets);
    vmq_startup_begin(supervisor, state);
}

static void on_reply(JsonNode *result, const GError *error, gpointer request)
{
    vmq_request_answer(request, result, error);
}

void vmq_qemu_command(VmqSupervisor *supervisor, VmqRequest *request)
{
    JsonObject *body = vmq_request_body(request);
    const char *command = vmq_json_string(body, "command");
    const char *file = vmq_json_string(body, "file");
    if (!supervisor->pid || !command) {
        vmq_request_refuse(request, VMQ_ERROR_NOT_RUNNING, "QEMU is not running");
        return;
    }
    if (g_str_equal(command, "system_wakeup")) {
        vmq_supervisor_sleep_wake(supervisor->sleep, request);
        return;
    }
    if (file && supervisor->start->state_by_path && g_str_equal(command, "migrate")) {
        json_object_set_object_member(body, "arguments", vmq_qmp_migration_file(file));
    } else if (file) {
        g_auto(VmqFd) fd = open(file, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 || !g_unix_set_fd_nonblocking(fd, FALSE, NULL)) {
            vmq_request_refuse(request, VMQ_ERROR_IO, g_strerror(errno));
            return;
        }
        vmq_qmp_send_fd(supervisor->qmp, "file", fd, NULL, NULL);
    }
    vmq_qmp_call(supervisor->qmp, command, vmq_json_object(body, "arguments"), on_reply, request);
}
