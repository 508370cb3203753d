/* One crash state, and what became of it. */
#pragma once

#include "src/harness/diagnosis.h"
#include "src/harness/power/record/recording.h"

/* It owns its members, but for those that are const. */
typedef struct VmqPowerCheck VmqPowerCheck;
struct VmqPowerCheck {
    char *id;
    const VmqRecording *recording;
    VmqCrashState *state;
    guint promises_cut; /* its checker is given the promises made by this cut: as a rule, the state's own */
    gboolean done;
    GError *error;       /* once it is done, NULL if it passed */
    gboolean is_suspect; /* that error is from a shared machine, and no fresh one has confirmed it */
    const VmqPowerCheck
        *same_as;        /* the one with the same files and promises, whose result it takes; or NULL */
    const char *culprit; /* the file that --atomic refused, or NULL */
    GString *output;     /* the end of what the checker printed in a fresh machine */
    GTimeSpan duration;
    GTimeSpan boot_time;     /* the part of that until the state was open */
    VmqDiagnosis *diagnosis; /* or NULL */
};

/* Takes @state, which is of @recording. */
VmqPowerCheck *vmq_power_check_new(const char *id, const VmqRecording *recording, VmqCrashState *state);
void vmq_power_check_free(VmqPowerCheck *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqPowerCheck, vmq_power_check_free)

/* Forgets its result, so that it can be run again. */
void vmq_power_check_reset(VmqPowerCheck *check);

/* How many promises its checker is given. */
guint vmq_power_check_promises(const VmqPowerCheck *check);

/* "cut" or "fault". */
const char *vmq_power_check_noun(const VmqPowerCheck *check);

/* The check of --atomic on what was @found, which sets the culprit. */
gboolean vmq_power_check_atomic(VmqPowerCheck *check, VmqListing *found, GError **error);

/* Neither holds for a check that has not been run, or could not be: a failure is the guest's doing. */
gboolean vmq_power_check_has_passed(const VmqPowerCheck *check);
gboolean vmq_power_check_has_failed(const VmqPowerCheck *check);

/* Whether each of @checks from the index @from up to @to has passed. */
gboolean vmq_power_checks_have_passed(const GPtrArray *checks, guint from, guint to);
