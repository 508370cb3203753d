/* The boots of a machine whose own disks are under test. Several threads may call these at once. */
#pragma once

#include "src/harness/power/test.h"

/* Notes on the disk of @guest that it has the files of --put and --program. */
gboolean vmq_power_note_files(const VmqPowerTest *test, VmqGuest *guest, gint64 deadline, GError **error);

/* Waits until @guest, which was started on a state, is usable. VMQ_ERROR_STATE_UNBOOTABLE, with the console's
 * last lines, if it is the guest's fault that it is not. */
gboolean vmq_power_await_boot(const VmqPowerTest *test, VmqGuest *guest, GError **error);

/* After a command that may have begun a reboot: waits until the guest is up, and is not going down. */
gboolean vmq_power_await_calm(VmqGuest *guest, gint64 deadline, GError **error);
