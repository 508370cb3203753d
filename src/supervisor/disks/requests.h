/* A supervisor's recorder of disks: its life beside one QEMU, and the requests of wire.h that are for it. */
#pragma once

#include "src/supervisor/shared.h"

/* Serves the disks that @start logs, if it has any, and adds QEMU's socket for each to @sockets, an array of
 * VmqFd. */
gboolean vmq_supervisor_serve_disks(VmqSupervisor *supervisor, const VmqStartRequest *start, GArray *sockets,
                                    GError **error);

/* Once QEMU has ended or has failed to start. */
void vmq_supervisor_stop_disks(VmqSupervisor *supervisor);

void vmq_supervisor_begin_write_log(VmqSupervisor *supervisor, VmqRequest *request);
void vmq_supervisor_end_write_log(VmqSupervisor *supervisor, VmqRequest *request);
void vmq_supervisor_fail_request(VmqSupervisor *supervisor, VmqRequest *request);
