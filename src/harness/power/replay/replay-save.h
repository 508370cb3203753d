/* Writing the artifacts from which a power test can be run again with no other file. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

/* What vmq_replay_save makes in its directory. The caller frees them. */
GStrv vmq_replay_saved_names(const VmqPowerPlan *plan);

/* Writes into @dir all that a replay needs, the disk of @shown, and the page. @test is not itself a replay.
 */
gboolean vmq_replay_save(const VmqPowerTest *test, const VmqPowerCheck *shown, const char *dir,
                         GError **error);
