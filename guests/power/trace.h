/* `vmq-power trace`: runs the workload, and reports its calls and promises. */
#pragma once

#include "guests/power/protocol.h"

#include <stdint.h>

typedef struct {
    VmqTraceFlags flags;
    uint32_t classes;     /* as in a VmqSchedule */
    uint32_t full_at;     /* how many calls come before the file system is filled */
    char *const *watched; /* as vmq_timeline_begin takes them */
    char *const *argv;
} VmqTracePlan;

/* Returns the workload's exit status. What it has left running is killed. */
int vmq_trace(const VmqTracePlan *plan);
