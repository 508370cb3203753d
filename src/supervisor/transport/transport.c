/* Calls a transport's functions, where it has them. */
#include "src/supervisor/transport/transport.h"

void vmq_transport_attach(VmqTransport *transport, int fd)
{
    transport->attach(transport, fd);
}

void vmq_transport_request(VmqTransport *transport, VmqFields *fields, VmqLinkReplyFunc callback,
                           gpointer data)
{
    transport->request(transport, fields, callback, data);
}

void vmq_transport_free(VmqTransport *transport)
{
    transport->free(transport);
}

void vmq_transport_connect(VmqTransport *transport, VmqFd *port, gboolean loading)
{
    if (transport->connect)
        transport->connect(transport, port, loading);
}

void vmq_transport_loaded(VmqTransport *transport)
{
    if (transport->loaded)
        transport->loaded(transport);
}

void vmq_transport_drain(VmqTransport *transport)
{
    if (transport->drain)
        transport->drain(transport);
}

void vmq_transport_disconnect(VmqTransport *transport)
{
    if (transport->disconnect)
        transport->disconnect(transport);
}

void vmq_transport_on_qemu_event(VmqTransport *transport, VmqEventKind kind)
{
    if (transport->on_qemu_event)
        transport->on_qemu_event(transport, kind);
}

void vmq_transport_on_logged(VmqTransport *transport, VmqEventKind kind)
{
    if (transport->on_logged)
        transport->on_logged(transport, kind);
}
