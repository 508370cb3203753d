/* What comes before the workload, in a new machine that has the program of guests/power/. Several threads may
 * call these at once. */
#pragma once

#include "src/harness/power/test.h"

/* What --setup and --workload are given, unless the test has a deadline. */
#define VMQ_WORKLOAD_TIME VMQ_SECONDS(600)

/* Makes and mounts the storage, unless the machine's own disks are under test. */
gboolean vmq_power_prepare_storage(const VmqPowerTest *test, VmqGuest *guest, VmqSchedule schedule,
                                   gint64 deadline, GError **error);

/* Runs --setup, if there is one. Its output is shown by @run, if that is not NULL. All that has been written
 * is durable afterwards. */
gboolean vmq_power_run_setup(const VmqPowerTest *test, VmqGuest *guest, VmqTestRun *run, gint64 deadline,
                             GError **error);

/* The test's deadline if it has one, and otherwise that after @patience. */
gint64 vmq_power_deadline(const VmqPowerTest *test, GTimeSpan patience);
