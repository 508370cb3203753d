/* The transport for a guest that has an ssh server and no agent. */
#pragma once

#include "src/supervisor/transport/transport.h"

/* Logs in as @user, with the keys in the machine's directory @dir. @state is the machine's, and must outlive
 * the result. @callbacks is copied. */
VmqTransport *vmq_ssh_transport_new(const char *dir, const char *user, const VmqMachineState *state,
                                    const VmqTransportCallbacks *callbacks, gpointer data);
