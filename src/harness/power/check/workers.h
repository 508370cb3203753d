/* Checking many crash states at once, and confirming those that fail. */
#pragma once

#include "src/harness/power/check/checker.h"

typedef struct VmqWorkers VmqWorkers;

/* As many as the plan has jobs. They borrow @test, and keep their machines from one run to the next. */
VmqWorkers *vmq_workers_new(VmqPowerTest *test);
void vmq_workers_free(VmqWorkers *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqWorkers, vmq_workers_free)

/* The first one's checker, which the caller may borrow between runs. */
VmqChecker *vmq_workers_checker(const VmqWorkers *team);

/* As vmq_checker_take_witness, for all of them. */
VmqGuest *vmq_workers_take_witness(VmqWorkers *team, const VmqPowerCheck *failed);

/* Runs the test's checks that are new since the last run. It stops at the first that does not pass, unless
 * that is a failure and the plan keeps going; then it returns FALSE. Afterwards no check is suspect. If a
 * failure has stopped it, the run may have the machine that confirmed that. */
gboolean vmq_workers_run(VmqWorkers *team);
