/* The places in programs from which a workload has made its calls, and their source lines. */
#pragma once

#include "src/harness/power/trace/trace.h"
#include "src/session/guest.h"

/* It can serve many runs of the same programs, and looks each place up once. */
typedef struct VmqCallSites VmqCallSites;

VmqCallSites *vmq_call_sites_new(void);
void vmq_call_sites_free(VmqCallSites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqCallSites, vmq_call_sites_free)

/* One with no object, or beyond the limits, is passed over. */
void vmq_call_sites_add(VmqCallSites *sites, VmqCallSite site);

/* Finds the lines of those that are new. Fails, with the first reason, if some object could not be read. */
gboolean vmq_call_sites_resolve(VmqCallSites *sites, VmqGuest *guest, gint64 deadline, GError **error);

/* A `source` record for each line that has been found; borrowed. */
const char *vmq_call_sites_records(const VmqCallSites *sites);
