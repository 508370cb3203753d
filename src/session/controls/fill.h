/* Using up the space of a guest's file systems, and giving it back. Neither virtio nor ATA can tell a guest
 * that its disk is full, so nothing else gets ENOSPC to a program. */
#pragma once

#include "src/session/guest.h"

typedef enum {
    VMQ_FILL_FAILED, /* the error says why */
    VMQ_FILL_DONE,
    VMQ_FILL_NOT_MOUNTED, /* the guest has no file system of that disk to act on */
} VmqFillResult;

/* Whether a machine of @config has an agent, and a system for which vmq has the commands. */
gboolean vmq_config_can_fill(const VmqMachineConfig *config);

/* Each is for a running guest that can be filled, and the disk at @index, as in conditions.h. A failure may
 * leave the disk partly filled. */
VmqFillResult vmq_guest_fill_disk(VmqGuest *guest, guint index, gint64 deadline, GError **error);
VmqFillResult vmq_guest_free_disk(VmqGuest *guest, guint index, gint64 deadline, GError **error);
