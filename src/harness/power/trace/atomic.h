/* The check of --atomic: each file is as it was at the start, at a promise or at the end, and no older than
 * at the last promise. A file that was there at none of those moments is temporary, and may be anything. */
#pragma once

#include "src/harness/power/trace/trace.h"

/* VMQ_ERROR_CHECK_FAILED unless that holds for @found after @promises. Then @culprit, which may be NULL, is
 * set to the file's path, which is the trace's. */
gboolean vmq_atomic_check(const VmqFsTrace *trace, guint promises, VmqListing *found, const char **culprit,
                          GError **error);

/* The first file whose versions differ between two runs of the workload, or NULL. It is @one's or @other's.
 */
const char *vmq_atomic_find_difference(const VmqFsTrace *one, const VmqFsTrace *other);

/* Whether the absolute @path, or a file below it, differs between any two of those moments. */
gboolean vmq_atomic_has_changed(const VmqFsTrace *trace, const char *path);
