/* Reading the replay among a power test's artifacts, none of which is trusted. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

typedef struct {
    char *dir; /* the replay's own, inside the artifacts */
    JsonObject *record;
    const char *image;         /* borrowed from the record; NULL if it names none */
    GTimeSpan usual_boot_time; /* as in a VmqPowerTest */
    gboolean bears_no_tracer;
    VmqStoredOptions stored; /* its values are borrowed likewise, and have not been checked */
} VmqReplay;

/* Reads only the record. The caller frees it. */
VmqReplay *vmq_replay_open(const VmqContext *context, const char *artifacts, GError **error);
void vmq_replay_free(VmqReplay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqReplay, vmq_replay_free)

/* The paths of its copies of the files that were put into the guest. The caller frees them. */
GStrv vmq_replay_list_puts(const VmqReplay *replay, GError **error);
GStrv vmq_replay_list_programs(const VmqReplay *replay, GError **error);

/* FALSE if the image that @machine would now have is not the one on which it
 * was recorded. */
gboolean vmq_replay_matches_image(const VmqReplay *replay, const VmqContext *context,
                                  const VmqMachineRequest *machine);

/* The check that @id names or, for NULL, the one that was shown. It has not been run, and the caller frees
 * it. Its recording and any origin of that are added to @recordings. @plan is the one that was made from the
 * stored options. */
VmqPowerCheck *vmq_replay_load(const VmqReplay *replay, const VmqPowerPlan *plan, const char *id,
                               GPtrArray *recordings, GError **error);
