/* Joins a transport to the handshake and to the event log. */
#include "src/supervisor/transport/transport-choice.h"

#include "src/supervisor/record.h"
#include "src/supervisor/transport/agent-transport.h"
#include "src/supervisor/transport/handshake.h"
#include "src/supervisor/transport/ssh-transport.h"

static void on_hello(gpointer data)
{
    const VmqSupervisor *supervisor = data;
    vmq_handshake_on_hello(supervisor->handshake);
}

static void on_stopping(gpointer supervisor)
{
    vmq_supervisor_record(supervisor, vmq_event_name(VMQ_EVENT_SHUTTING_DOWN), NULL);
}

static void on_problem(const char *message, gpointer data)
{
    VmqSupervisor *supervisor = data;
    if (g_strcmp0(supervisor->state.setup_problem, message) == 0)
        return;
    g_autoptr(JsonObject) facts = vmq_json_new("message", message, NULL);
    vmq_supervisor_record(supervisor, vmq_event_name(VMQ_EVENT_SETUP_FAILED), facts);
}

static const VmqTransportCallbacks callbacks = {on_hello, on_stopping, on_problem};

void vmq_supervisor_init_transport(VmqSupervisor *supervisor)
{
    supervisor->transport = vmq_agent_transport_new(&supervisor->state, &callbacks, supervisor);
}

void vmq_supervisor_choose_transport(VmqSupervisor *supervisor, const VmqStartRequest *start)
{
    if (!start->ssh_user)
        return;
    vmq_transport_free(supervisor->transport);
    supervisor->transport =
        vmq_ssh_transport_new(supervisor->dir, start->ssh_user, &supervisor->state, &callbacks, supervisor);
}
