/* A power cut for a whole machine that was made with --record-writes. */
#pragma once

#include "src/session/guest.h"

/* Refuses a machine whose log cannot tell which writes are durable. The second looks only at its disks' bus.
 */
gboolean vmq_power_loss_check(const VmqMachineConfig *config, GError **error);
gboolean vmq_power_loss_check_bus(const VmqMachineConfig *config, GError **error);

/* Before each start: keeps each disk as it is, and begins its log anew. Does nothing for other machines. */
gboolean vmq_power_loss_prepare(const VmqMachine *machine, GError **error);

/* Over all the disks of a machine. */
typedef struct {
    guint64 pending_writes; /* not flushed at the cut */
    guint64 lost_writes;    /* those of them that are gone, wholly or in part */
} VmqPowerLossCounts;

/* Ends QEMU, and takes from the disks what had not been flushed: all of it, or with @random a part. Needs the
 * machine's lock. */
gboolean vmq_power_loss_cut(VmqGuest *guest, GRand *random, gint64 deadline, VmqPowerLossCounts *counts,
                            GError **error);
