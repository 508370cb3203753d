/* One recording while it is made, in a machine that logs its disks and has the storage mounted. Several
 * threads may each have one. */
#pragma once

#include "src/harness/power/record/tracer.h"

/* Set the first four, which it borrows. */
typedef struct {
    const VmqPowerTest *test;
    VmqGuest *guest;
    VmqRecording *recording;
    VmqTracer *tracer;

    /* The log's sizes: before the command, after it, and after all that it wrote had been written back. */
    guint64 began;
    guint64 settled;
    guint64 synced;
} VmqTake;

/* Runs the recording's command under its fault, through any reboot that the test allows. TRUE whatever its
 * status. With @is_contained, it leaves nothing but what it does to the storage. */
gboolean vmq_take_run(VmqTake *take, gboolean is_contained, gint64 deadline, GError **error);

/* Has the guest write back what it has cached, and unmounts the storage. */
gboolean vmq_take_close(VmqTake *take, gint64 deadline, GError **error);

/* Ends the machine's log, and completes the recording. @base is what the disks held when that log began, or
 * NULL if they were new. */
gboolean vmq_take_read(VmqTake *take, const VmqDiskState *base, GError **error);

/* Ends the log of @guest, and makes it the log of @recording, in which the first entries give the disks their
 * @base. @shift is as for vmq_log_writer_append. */
gboolean vmq_power_collect_log(const VmqPowerTest *test, VmqGuest *guest, const VmqDiskState *base,
                               VmqRecording *recording, guint64 *shift, GError **error);

/* Begins another log, after the last has been collected. */
gboolean vmq_power_begin_log(const VmqGuest *guest, GError **error);
