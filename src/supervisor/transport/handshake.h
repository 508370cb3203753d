/* Sets the guest up after each boot and wake, and learns whether it is the same boot. */
#pragma once

#include "src/supervisor/shared.h"

VmqHandshake *vmq_handshake_new(VmqSupervisor *supervisor);
void vmq_handshake_free(VmqHandshake *handshake);

/* A QEMU has started, as the supervisor's start request says. */
void vmq_handshake_on_start(VmqHandshake *handshake);

/* The transport has reached a guest that may never have been set up. */
void vmq_handshake_on_hello(VmqHandshake *handshake);

/* Does nothing for a guest that has never said hello. */
void vmq_handshake_on_wake(VmqHandshake *handshake);

/* Whatever answer is on its way no longer shows that the guest is ready. */
void vmq_handshake_on_sleep(VmqHandshake *handshake);
