/* The transport for a guest that runs vmq's agent. */
#pragma once

#include "src/supervisor/transport/transport.h"

/* @state is the machine's, and must outlive the result. @callbacks is copied. */
VmqTransport *vmq_agent_transport_new(const VmqMachineState *state, const VmqTransportCallbacks *callbacks,
                                      gpointer data);
