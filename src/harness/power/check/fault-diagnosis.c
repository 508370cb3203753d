/* Gathers the facts of a run under a fault from its recording and its check. */
#include "src/harness/power/check/fault-diagnosis.h"

#include "src/base/error.h"
#include "src/harness/power/trace/diagnose.h"
#include "src/harness/power/trace/mishandling.h"

#include <string.h>

/* How many promises came before the fault. */
static guint count_untroubled_promises(const VmqRecording *recording)
{
    const GArray *failures = recording->trace->failures;
    if (failures->len)
        return g_array_index(failures, VmqFailedCall, 0).call.promises;
    return vmq_crash_promises_at(recording->promise_cuts, vmq_recording_fault_cut(recording));
}

/* As in a VmqFaultScene. The caller frees it. */
static char *find_odd_promise(const VmqRecording *recording)
{
    const guint count = recording->promise_cuts->len;
    if (recording->status <= 0 || count <= count_untroubled_promises(recording))
        return NULL;
    g_autofree char *line = vmq_recording_promise(recording, count);
    return strstr(recording->origin->promised->str, line) ? NULL : g_steal_pointer(&line);
}

static VmqHarm classify_harm(const VmqPowerCheck *check)
{
    const GError *mishap = check->recording->mishap;
    if (mishap)
        return vmq_error_is(mishap, VMQ_ERROR_TIMED_OUT) ? VMQ_HARM_PROGRAM : VMQ_HARM_GUEST;
    return vmq_error_is(check->error, VMQ_ERROR_MOUNT_FAILED) ? VMQ_HARM_MOUNT : VMQ_HARM_PROGRAM;
}

VmqDiagnosis *vmq_power_diagnose_fault(const VmqPowerCheck *check, const VmqCrashScene *scene)
{
    const VmqRecording *recording = check->recording;
    VmqDiagnosis *diagnosis = vmq_diagnosis_new();
    if (scene)
        vmq_diagnose_files(scene, diagnosis);
    g_autofree char *promise = vmq_recording_promise(recording, count_untroubled_promises(recording) + 1);
    g_autofree char *odd_promise = find_odd_promise(recording);
    const VmqFaultScene fault = {.trace = recording->trace,
                                 .culprit = check->culprit,
                                 .next_promise = promise,
                                 .status = recording->status,
                                 .harm = classify_harm(check),
                                 .has_outlived_workload = recording->mishap && !recording->is_cut_off &&
                                                          !recording->origin->has_rebooted,
                                 .odd_promise = odd_promise};
    vmq_diagnose_mishandling(&fault, diagnosis);
    return diagnosis;
}
