/* Where in its source a program has made a call, as far as the guest can tell: the host finds the line. */
#pragma once

#include "guests/power/tracee.h"

typedef struct {
    const char *object; /* the path of a program or library with line numbers, until the next call; or "" */
    uint64_t address;   /* in the calling instruction, as the object's own file counts addresses */
} VmqCallSite;

/* The innermost frame of the stopped @tracee that has line numbers. */
void vmq_call_site_find(const VmqTracee *tracee, VmqCallSite *site);
