/* The state that the parts of a power test share. */
#pragma once

#include "images/scratch.h"
#include "src/harness/power/plan.h"
#include "src/harness/power/record/recording.h"
#include "src/harness/test-run.h"

/* In the scratch directory and in a replay: the files that are put into each machine. */
#define VMQ_POWER_PUT_DIR "put"
/* Likewise, if there are any: the programs, with their libraries. */
#define VMQ_POWER_PROGRAMS_DIR "programs"

/* The options of a run, as its replay stores them. The harness carries them, and reads none. */
typedef struct {
    JsonObject *values; /* those that a replay takes over, as options.h describes them; may be NULL */
    GStrv left_out;     /* the names of those that it does not */
} VmqStoredOptions;

/* Without --check-timeout, a checker gets this many times what it took on the clean disk, and at least a
 * minute. */
#define VMQ_CHECK_TIME_FACTOR 10
#define VMQ_LEAST_CHECK_TIME VMQ_SECONDS(60)

/* Nothing in it changes while threads check states. */
typedef struct {
    VmqTestRun *run;
    const VmqPowerPlan *plan;
    const VmqStoredOptions *stored; /* NULL in a replay, which saves no other */
    const char *image;              /* the plan's, or the default */
    VmqScratch *scratch;            /* holds new logs and the files to put; NULL in most replays */
    VmqTextList puts;               /* the paths of those files, in place of the plan's */
    VmqTextList programs;           /* likewise */

    GPtrArray *recordings;        /* VmqRecording; the first is the undisturbed one, or that of a replay */
    const char *untraced_because; /* why the workload does not bear a tracer, or NULL */
    gboolean isolates;            /* each state gets a fresh machine */
    GPtrArray *checks; /* VmqPowerCheck, in the order in which they were chosen; a minimised one comes last */
    GTimeSpan check_time;      /* what a checker is given before it counts as hung */
    GTimeSpan usual_time;      /* what it took on the cleanly unmounted disk; 0 if that is not known */
    GTimeSpan boot_time;       /* what a machine is given that has no reason not to boot */
    GTimeSpan usual_boot_time; /* of that disk, where the machine's own are under test; likewise */
    VmqMachineConfig
        *first_config; /* of the first machine, which the others must be like; NULL in a replay */
} VmqPowerTest;
