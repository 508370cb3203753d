/* Writing a write log. */
#pragma once

#include "images/crash/write-log.h"

typedef struct VmqLogWriter VmqLogWriter;

/* Replaces the file @path with a log that has no entry. One thread at a time may use the result. */
VmqLogWriter *vmq_log_writer_new(const char *path, GError **error);
void vmq_log_writer_free(VmqLogWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqLogWriter, vmq_log_writer_free)

/* Takes the disk and the sectors from @request. @data is NULL for a flush, and for a request that failed. */
gboolean vmq_log_writer_add(VmqLogWriter *writer, const VmqLogEntry *request, VmqLogFlags flags,
                            const void *data, GError **error);

/* Adds all that the log at @path has. An offset in that file is then @shift bytes further on in this one. */
gboolean vmq_log_writer_append(VmqLogWriter *writer, const char *path, guint64 *shift, GError **error);
