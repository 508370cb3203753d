/* The places in programs from which a workload has made its calls, and their source lines. */
#pragma once

#include "src/harness/power/trace/trace.h"
#include "src/session/guest.h"

/* A table from an object's path in the guest to a set of its addresses. Free it with g_hash_table_unref. */
typedef GHashTable VmqCallSites;

VmqCallSites *vmq_call_sites_new(void);

/* One with no object, or beyond the limits, is passed over. */
void vmq_call_sites_add(VmqCallSites *sites, VmqCallSite site);

/* Appends a `source` record to @records for each line that can be found. Fails, with the first reason, if
 * some object could not be read. */
gboolean vmq_call_sites_resolve(VmqCallSites *sites, VmqGuest *guest, GString *records, gint64 deadline,
                                GError **error);
