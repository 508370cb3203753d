/* Keeps the link of guests/link/link.h in step with QEMU's events. */
#include "src/supervisor/transport/agent-transport.h"

typedef struct {
    VmqTransport base;
    const VmqMachineState *state;
    VmqLink *link;
} AgentTransport;

static VmqLink *link_of(VmqTransport *base)
{
    return ((AgentTransport *)base)->link;
}

static void agent_attach(VmqTransport *base, int fd)
{
    vmq_link_attach(link_of(base), fd);
}

static void agent_request(VmqTransport *base, VmqFields *fields, VmqLinkReplyFunc callback, gpointer data)
{
    vmq_link_request(link_of(base), fields, callback, data);
    vmq_fields_free(fields);
}

static void agent_free(VmqTransport *base)
{
    vmq_link_free(link_of(base));
    g_free(base);
}

static void agent_connect(VmqTransport *base, VmqFd *port, gboolean loading)
{
    const AgentTransport *transport = (AgentTransport *)base;
    if (transport->state->has_agent)
        vmq_link_connect(transport->link, g_steal_fd(port));
    /* The hello waits in the socket. Repeats of it while QEMU loads would only be more work for the guest. */
    if (loading)
        vmq_link_pause(transport->link);
}

static void agent_loaded(VmqTransport *base)
{
    vmq_link_unpause(link_of(base));
}

static void agent_drain(VmqTransport *base)
{
    vmq_link_drain(link_of(base));
}

static void agent_disconnect(VmqTransport *base)
{
    vmq_link_disconnect(link_of(base));
}

static void agent_on_qemu_event(VmqTransport *base, VmqEventKind kind)
{
    const AgentTransport *transport = (AgentTransport *)base;
    switch (kind) {
    case VMQ_EVENT_SUSPEND:
    case VMQ_EVENT_SUSPEND_DISK:
        vmq_link_pause(transport->link);
        break;
    case VMQ_EVENT_WAKEUP:
        vmq_link_resume(transport->link);
        break;
    case VMQ_EVENT_RESET:
    case VMQ_EVENT_PANICKED:
        vmq_link_reset(transport->link);
        break;
    case VMQ_EVENT_EXIT:
        /* The channels outlast a hibernation. */
        if (!vmq_machine_state_is_asleep(transport->state))
            vmq_link_reset(transport->link);
        break;
    default:
        break;
    }
}

VmqTransport *vmq_agent_transport_new(const VmqMachineState *state, const VmqTransportCallbacks *callbacks,
                                      gpointer data)
{
    static const VmqTransport functions = {
        .attach = agent_attach,
        .request = agent_request,
        .free = agent_free,
        .connect = agent_connect,
        .loaded = agent_loaded,
        .drain = agent_drain,
        .disconnect = agent_disconnect,
        .on_qemu_event = agent_on_qemu_event,
    };
    const VmqLinkCallbacks link_callbacks = {.hello = callbacks->hello, .stopping = callbacks->stopping};
    AgentTransport *transport = g_new(AgentTransport, 1);
    *transport = (AgentTransport){functions, state, vmq_link_new(&link_callbacks, data)};
    return &transport->base;
}
