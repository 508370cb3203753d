/* Testing what a power cut can leave of a program's files. */
#pragma once

#include "src/harness/power/replay/replay-load.h"

/* The machine on which the workload would be recorded. It borrows from both arguments. */
VmqMachineRequest vmq_power_test_request(const VmqTestOptions *options, const VmqPowerPlan *plan);

/* Each of the rest returns a result for the caller to free, in which is whatever went wrong. */

/* Records the workload, and checks its crash states. @stored goes into the replay. */
VmqTestResult *vmq_power_test_run(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                  const VmqStoredOptions *stored);

/* It borrows all that it points to. */
typedef struct {
    const VmqReplay *replay;
    const char *cut;            /* NULL for the one that was shown */
    const char *const *missing; /* the names of options that the recorded run had, and that the plan lacks */
} VmqReplayRequest;

/* Checks one state of an earlier test again. */
VmqTestResult *vmq_power_test_replay(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                     const VmqReplayRequest *request);

/* The result of a replay whose @plan could not be completed, because of @error. */
VmqTestResult *vmq_power_test_refuse_replay(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                            const GError *error);
