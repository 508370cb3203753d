/* The supervisor's way to a guest: one interface, which the agent and ssh both implement.
 *
 * A transport carries the commands' channels (guests/link/channel.h) and the supervisor's own requests. It
 * runs on the default GMainContext, and never blocks. */
#pragma once

#include "guests/link/link.h"
#include "src/base/files.h"
#include "src/machine/state.h"

typedef struct VmqTransport VmqTransport;

/* What a transport tells its owner. */
typedef struct {
    /* The guest can be reached, perhaps after a new boot. */
    void (*hello)(gpointer data);
    /* Its OS is shutting down cleanly. */
    void (*stopping)(gpointer data);
    /* It cannot be reached, for a reason that waiting will not cure. */
    void (*problem)(const char *message, gpointer data);
} VmqTransportCallbacks;

/* An implementation's struct begins with this one. The functions below say what each member does. Only the
 * first three are required. */
struct VmqTransport {
    void (*attach)(VmqTransport *transport, int fd);
    void (*request)(VmqTransport *transport, VmqFields *fields, VmqLinkReplyFunc callback, gpointer data);
    void (*free)(VmqTransport *transport);
    void (*connect)(VmqTransport *transport, VmqFd *port, gboolean loading);
    void (*loaded)(VmqTransport *transport);
    void (*drain)(VmqTransport *transport);
    void (*disconnect)(VmqTransport *transport);
    void (*on_qemu_event)(VmqTransport *transport, VmqEventKind kind);
    void (*on_logged)(VmqTransport *transport, VmqEventKind kind);
};

/* Takes @fd, a command's stream socket, as one channel. It waits until the guest can be reached. */
void vmq_transport_attach(VmqTransport *transport, int fd);

/* Takes @fields. Requests reach the guest in order. @callback may be NULL; it runs once, never from inside
 * this call, and with VMQ_ERROR_AGENT_LOST if the guest went away first. */
void vmq_transport_request(VmqTransport *transport, VmqFields *fields, VmqLinkReplyFunc callback,
                           gpointer data);

/* Ends every channel, and calls no callback. */
void vmq_transport_free(VmqTransport *transport);

/* A QEMU has started. A transport that uses the agent's @port steals it. If QEMU is @loading a saved state,
 * vmq_transport_loaded follows. */
void vmq_transport_connect(VmqTransport *transport, VmqFd *port, gboolean loading);
void vmq_transport_loaded(VmqTransport *transport);

/* Handles all that the guest has sent by now, so that it is logged before the event that follows it. */
void vmq_transport_drain(VmqTransport *transport);

/* QEMU has exited, and that is about to be logged. */
void vmq_transport_disconnect(VmqTransport *transport);

/* QEMU has reported an event, or has exited. The machine's state has taken it in. */
void vmq_transport_on_qemu_event(VmqTransport *transport, VmqEventKind kind);

/* An event from any source has been logged, and may have changed the machine's state. */
void vmq_transport_on_logged(VmqTransport *transport, VmqEventKind kind);
