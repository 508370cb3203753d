/* The supervisor's part in `vmq set NAME disk=...`: giving each device the node of its state. */
#pragma once

#include "src/supervisor/shared.h"

/* For a new QEMU, before it loads a state. Calls @done with the supervisor and any error, but with no result;
 * at once, if all the disks are to work. */
void vmq_supervisor_prepare_disks(VmqSupervisor *supervisor, VmqQmpReplyFunc done);

/* The request of wire.h. Takes @request. */
void vmq_supervisor_change_disks(VmqSupervisor *supervisor, VmqRequest *request);

/* Whether the BLOCK_IO_ERROR with @data was injected, and is not its disk's first since it was set. */
gboolean vmq_supervisor_repeats_disk_error(VmqSupervisor *supervisor, JsonObject *data);
