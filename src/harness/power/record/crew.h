/* Making several recordings at once, with a runner for each job. */
#pragma once

#include "src/harness/power/record/runner.h"

/* It owns its members. */
typedef struct {
    VmqRecording *recording; /* with no trace if it was not made */
    GError *error;           /* why not; NULL if an earlier one had ended the batch */
    VmqGuest *wreck;         /* the machine in which it had a mishap, or NULL */
} VmqRerun;

/* An array of VmqRerun. The caller unreferences it. */
GArray *vmq_reruns_new(void);

/* Takes @recording. */
void vmq_reruns_add(GArray *reruns, VmqRecording *recording);

typedef struct VmqCrew VmqCrew;

/* It borrows @test, and keeps its machines from one batch to the next. */
VmqCrew *vmq_crew_new(const VmqPowerTest *test);
void vmq_crew_free(VmqCrew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqCrew, vmq_crew_free)

/* The first runner, which the caller may borrow between batches. */
VmqRunner *vmq_crew_runner(const VmqCrew *crew);

/* Makes the recordings in their order, up to the first that ends the test. One that goes wrong in a shared
 * machine is made again in a new one, which is what counts. */
void vmq_crew_record(VmqCrew *crew, GArray *reruns, VmqRunPlace place);
