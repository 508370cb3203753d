/* Makes and frees the findings of tests. */
#include "src/harness/findings.h"

#include <float.h>
#include <math.h>

VmqSleepFindings *vmq_sleep_findings_new(VmqSleepState state)
{
    VmqSleepFindings *findings = g_new0(VmqSleepFindings, 1);
    findings->state = state;
    findings->wakes = g_array_new(FALSE, FALSE, sizeof(VmqCycleWake));
    return findings;
}

void vmq_sleep_findings_free(VmqSleepFindings *findings)
{
    g_array_unref(findings->wakes);
    g_free(findings);
}

void vmq_cut_findings_free(VmqCutFindings *cut)
{
    g_free(cut->id);
    g_free(cut->first_cut);
    g_free(cut->last_promise);
    g_array_unref(cut->lost);
    g_bytes_unref(cut->output);
    g_clear_pointer(&cut->diagnosis, vmq_diagnosis_unref);
    g_free(cut);
}

void vmq_cause_free(VmqCause *cause)
{
    vmq_diagnosis_unref(cause->diagnosis);
    g_ptr_array_unref(cause->cuts);
    g_free(cause);
}

gint64 vmq_state_counts_possible(const VmqStateCounts *states)
{
    return states->log2_possible > DBL_MANT_DIG ? -1 : llround(exp2(states->log2_possible));
}

VmqPowerFindings *vmq_power_findings_new(const char *fs)
{
    VmqPowerFindings *findings = g_new0(VmqPowerFindings, 1);
    findings->fs = fs;
    findings->failures = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_cut_findings_free);
    findings->causes = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_cause_free);
    return findings;
}

void vmq_power_findings_free(VmqPowerFindings *findings)
{
    g_ptr_array_unref(findings->failures);
    g_ptr_array_unref(findings->causes);
    g_clear_pointer(&findings->failure, vmq_cut_findings_free);
    g_free(findings);
}
