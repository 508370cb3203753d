/* A fresh machine that has a crash state on its disk. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

/* Starts one with @check's state mounted or booted, and with its promises. @guest is set for the caller
 * to free even on failure, if there is one. Only the mount or the boot can fail in a way that is the state's
 * fault. Several threads may call this at once. */
gboolean vmq_power_open_state(const VmqPowerTest *test, const VmqPowerCheck *check, VmqLifetime lifetime,
                              VmqGuest **guest, GError **error);
