/* The one place that chooses a machine's transport, and acts on what that reports. */
#pragma once

#include "src/supervisor/shared.h"

/* A supervisor begins with the agent's, so that a channel to a hibernated guest can wait for the resume. */
void vmq_supervisor_init_transport(VmqSupervisor *supervisor);

/* Changes to the one that @start asks for. Call it once, for the first QEMU. */
void vmq_supervisor_choose_transport(VmqSupervisor *supervisor, const VmqStartRequest *start);
