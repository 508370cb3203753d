/* The points at which a fault can strike a workload. */
#pragma once

#include "src/harness/power/record/recording.h"

/* All VmqFaultPoint of @kind in @recording, which had none, the most telling first. @seed orders the rest.
 * The caller frees them. */
GArray *vmq_list_fault_points(const VmqRecording *recording, VmqFaultKind kind, guint32 seed);
