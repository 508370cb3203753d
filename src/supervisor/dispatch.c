/* The table of the requests in wire.h. */
#include "src/supervisor/dispatch.h"

#include "src/supervisor/conditions.h"
#include "src/supervisor/console.h"
#include "src/supervisor/disks/requests.h"
#include "src/supervisor/failing-disks.h"
#include "src/supervisor/kill.h"
#include "src/supervisor/lan.h"
#include "src/supervisor/pause.h"
#include "src/supervisor/qemu.h"

static void handle_type(VmqSupervisor *supervisor, VmqRequest *request)
{
    vmq_console_type(supervisor->console, request);
}

static void handle_lan(VmqSupervisor *supervisor, VmqRequest *request)
{
    vmq_supervisor_renew_lan(supervisor, FALSE, request);
}

static void handle_kill(VmqSupervisor *supervisor, VmqRequest *request)
{
    JsonObject *body = vmq_request_body(request);
    if (vmq_json_bool(body, "quit"))
        supervisor->quitting = TRUE;
    vmq_qemu_kill(supervisor, vmq_outcome_of_kill(vmq_json_string(body, "outcome")),
                  vmq_json_string(body, "why"), request);
}

static const struct {
    const char *op;
    void (*handle)(VmqSupervisor *supervisor, VmqRequest *request);
    gboolean needs_client; /* it is not done for a client that has gone */
} handlers[] = {
    {"start", vmq_qemu_start, .needs_client = FALSE},
    {"qmp", vmq_qemu_command, .needs_client = TRUE},
    {"type", handle_type, .needs_client = TRUE},
    {"lan", handle_lan, .needs_client = FALSE},
    {"conditions", vmq_supervisor_change_conditions, .needs_client = FALSE},
    {"failing-disks", vmq_supervisor_change_disks, .needs_client = FALSE},
    {"sleep-button", vmq_supervisor_press_sleep_button, .needs_client = TRUE},
    {"begin-write-log", vmq_supervisor_begin_write_log, .needs_client = TRUE},
    {"end-write-log", vmq_supervisor_end_write_log, .needs_client = FALSE},
    {"fail-request", vmq_supervisor_fail_request, .needs_client = TRUE},
    {"kill", handle_kill, .needs_client = FALSE},
};

static void on_request(VmqRequest *request, gboolean abandoned, gpointer supervisor)
{
    const char *op = vmq_json_string(vmq_request_body(request), "op");
    for (gsize i = 0; i < G_N_ELEMENTS(handlers); i++) {
        if (g_strcmp0(op, handlers[i].op) != 0)
            continue;
        if (abandoned && handlers[i].needs_client)
            vmq_request_drop(request);
        else
            handlers[i].handle(supervisor, request);
        return;
    }
    vmq_request_refuse(request, VMQ_ERROR_PROTOCOL, "the supervisor does not know this request");
}

/* A channel must not wait for a guest that is not coming. */
static void on_channel(int fd, gpointer data)
{
    const VmqSupervisor *supervisor = data;
    if (vmq_machine_state_is_over(&supervisor->state))
        vmq_fd_close(&fd);
    else
        vmq_transport_attach(supervisor->transport, fd);
}

static void on_pause_ended(gpointer supervisor)
{
    vmq_supervisor_end_pause(supervisor);
}

gboolean vmq_supervisor_listen(VmqSupervisor *supervisor, GError **error)
{
    static const VmqControlCallbacks callbacks = {on_request, on_channel, on_pause_ended};
    supervisor->control = vmq_control_new(supervisor->dir, &callbacks, supervisor, error);
    return supervisor->control != NULL;
}
