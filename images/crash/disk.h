/* Writing a crash state to a disk file. The work is that of the log, whatever the size of the disk. */
#pragma once

#include "images/crash/log-writer.h"
#include "images/crash/model.h"

/* Each writes the log's @disk. */

/* Into the raw file @path, which is as the disk was when the log began. */
gboolean vmq_crash_write_raw(const VmqCrashModel *model, const VmqCrashState *state, guint disk,
                             const char *path, GError **error);

/* The same for a qcow2 file, whose @path is absolute. */
gboolean vmq_crash_write_qcow2(const VmqCrashModel *model, const VmqCrashState *state, guint disk,
                               const char *path, GError **error);

/* Adds the writes that would make all the disks of @state. */
gboolean vmq_crash_write_log(const VmqCrashModel *model, const VmqCrashState *state, VmqLogWriter *writer,
                             GError **error);
