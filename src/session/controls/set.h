/* Changing a machine's conditions, whether it is awake, asleep or stopped. */
#pragma once

#include "src/machine/conditions.h"
#include "src/session/guest.h"

/* VMQ_ERROR_UNSUPPORTED if the guest, which must be ready, has no driver for a device that @change is about.
 * One with no agent is not asked. */
gboolean vmq_guest_check_drivers(VmqGuest *guest, const VmqConditions *change, gint64 deadline,
                                 GError **error);

/* Checks @change against the machine's configuration, and makes it. This wakes nobody. Unless a disk is to be
 * filled or freed, it waits for no reaction of the guest, and takes no event from its watch. @opened_lid,
 * which may be NULL, says whether the lid was closed and is now open: a guest that sleeps should then be
 * woken with VMQ_WAKE_LID. */
gboolean vmq_guest_set(VmqGuest *guest, const VmqConditions *change, gboolean *opened_lid, gint64 deadline,
                       GError **error);

/* The same for the lid alone. */
gboolean vmq_guest_set_lid(VmqGuest *guest, VmqLid lid, gint64 deadline, GError **error);

/* For a command that wakes a guest and needs it to stay awake, which it would not under a closed lid. The
 * caller has the machine's lock. */
gboolean vmq_guest_open_lid_if_asleep(const VmqGuest *guest, gint64 deadline, GError **error);
