/* The steps that come before a disk's new state is recorded: those in which the guest has a part. */
#pragma once

#include "src/machine/conditions.h"
#include "src/session/guest.h"

/* Fills the disks that @change makes full, and frees those that it makes anything else. It needs the
 * machine's lock, and keeps the record true at each step. If there is such work, the guest must be awake, and
 * events are taken from its watch. */
gboolean vmq_guest_prepare_disks(VmqGuest *guest, const VmqConditions *change, gint64 deadline,
                                 GError **error);

/* Has the supervisor, if there is one, give QEMU the disks of the record. */
gboolean vmq_machine_update_disks(const VmqMachine *machine, gint64 deadline, GError **error);
