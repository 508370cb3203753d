/* The storage under test, in a guest that has the program of guests/power/ where the user's commands make it.
 */
#pragma once

#include "src/harness/power/plan.h"
#include "src/provision/create.h"

/* Such as "ext4"; NULL if vmq does not know what the file system is. */
const char *vmq_power_fs_name(const VmqPowerPlan *plan);

/* Whether a command of the user's makes or opens the storage. */
gboolean vmq_power_has_own_storage(const VmqPowerPlan *plan);

/* Whether a file keeps its inode's number from one mount to the next. */
gboolean vmq_power_has_stable_inodes(const VmqPowerPlan *plan);

VmqTestDisk vmq_power_test_disk(const VmqPowerPlan *plan, gboolean recorded);

/* The argv for one of the user's commands. With --mkfs or --mount, it has $VMQ_DISKS. The caller frees it. */
GStrv vmq_power_shell(const VmqPowerPlan *plan, const VmqGuest *guest, const char *line);

/* Readies a guest for such commands, so that only they act on the disks. The next, and the mount, do that
 * themselves. */
gboolean vmq_power_make_way(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error);

/* Leaves nothing open. */
gboolean vmq_power_format(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error);

/* The line that mounts the storage, for vmq_power_shell; NULL if vmq_power_mount_options is all that it
 * takes. The caller frees it. */
char *vmq_power_mount_line(const VmqPowerPlan *plan);

/* With @holds_timers, its journal is not committed by the clock. The caller frees them. */
char *vmq_power_mount_options(const VmqPowerPlan *plan, gboolean holds_timers);

/* At VMQ_POWER_DIR. VMQ_ERROR_MOUNT_FAILED, with the kernel's last words, if the file system is refused. */
gboolean vmq_power_mount(VmqGuest *guest, const VmqPowerPlan *plan, gboolean holds_timers, gint64 deadline,
                         GError **error);

/* Keeps arrays, and file systems that vmq did not mount, from writing by the clock, as far as they let it. */
gboolean vmq_power_hold_timers(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error);

/* Kills what still uses the storage, and takes down all that is stacked on its disks. It needs that program.
 */
gboolean vmq_power_unmount(VmqGuest *guest, gint64 deadline, GError **error);

/* Gives the mounted disk's top to @user, since programs such as git refuse a directory of another's. */
gboolean vmq_power_hand_over(VmqGuest *guest, const char *user, gint64 deadline, GError **error);
