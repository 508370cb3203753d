/* The block node that `vmq set` puts between a running guest and one of its disks, to fail its requests. */
#pragma once

#include "src/machine/conditions.h"

/* The name of the node that a guest's device has, for the disk @node in @state. The caller frees it. */
char *vmq_failing_disk_name(const char *node, VmqDiskState state);

/* Whether @name, which may be NULL, is such a name for the disk @node, in any state. */
gboolean vmq_failing_disk_is_of(const char *name, const char *node);

/* The arguments of `blockdev-add`, for a @state other than ok. The caller frees them. */
JsonObject *vmq_failing_disk_options(const char *node, VmqDiskState state);
