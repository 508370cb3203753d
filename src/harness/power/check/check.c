/* Holds what became of one crash state. */
#include "src/harness/power/check/check.h"

#include "src/harness/result.h"

VmqPowerCheck *vmq_power_check_new(const char *id, const VmqRecording *recording, VmqCrashState *state)
{
    VmqPowerCheck *check = g_new(VmqPowerCheck, 1);
    *check = (VmqPowerCheck){.id = g_strdup(id),
                             .recording = recording,
                             .state = state,
                             .promises_cut = state->cut,
                             .output = g_string_new(NULL)};
    return check;
}

void vmq_power_check_free(VmqPowerCheck *check)
{
    g_free(check->id);
    g_free(check->state);
    g_clear_error(&check->error);
    g_string_free(check->output, TRUE);
    g_clear_pointer(&check->diagnosis, vmq_diagnosis_unref);
    g_free(check);
}

gboolean vmq_power_check_has_failed(const VmqPowerCheck *check)
{
    return check->error && vmq_result_reason(check->error);
}

gboolean vmq_power_check_has_passed(const VmqPowerCheck *check)
{
    return check->done && !check->error;
}

void vmq_power_check_reset(VmqPowerCheck *check)
{
    check->done = FALSE;
    check->is_suspect = FALSE;
    check->culprit = NULL;
    g_clear_error(&check->error);
    g_string_truncate(check->output, 0);
}

guint vmq_power_check_promises(const VmqPowerCheck *check)
{
    return vmq_crash_promises_at(check->recording->promise_cuts, check->promises_cut);
}
