/* Counts the checks by their kind, and puts that in a sentence. */
#include "src/harness/power/explore/summary.h"

#include "src/harness/power/check/check.h"

#include <math.h>

static void count(VmqPowerFindings *findings, const VmqPowerCheck *check, VmqStateCounts *cuts)
{
    const gboolean has_failed = vmq_power_check_has_failed(check);
    if (!has_failed && !vmq_power_check_has_passed(check))
        return;
    findings->states.covered++;
    findings->states.checked += check->same_as == NULL;
    findings->states.failed += has_failed;
    findings->second_cuts += check->recording->first_cut != NULL;
    if (vmq_recording_has_fault(check->recording)) {
        findings->faults[check->recording->fault.kind].covered++;
        findings->faults[check->recording->fault.kind].failed += has_failed;
    } else {
        cuts->covered++;
        cuts->checked += check->same_as == NULL;
    }
}

static void append_cuts(GString *text, const VmqPowerTest *test, const VmqStateCounts *cuts)
{
    const VmqPowerFindings *findings = test->run->result->power;
    const gint64 possible = vmq_state_counts_possible(cuts);
    g_string_append_printf(text, "%u of ", cuts->covered);
    if (possible < 0)
        g_string_append_printf(text, "up to 2^%.0f", ceil(cuts->log2_possible));
    else
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, cuts->exact ? "" : "up to ", possible);
    if (test->plan->root)
        g_string_append(text, " crash states were booted");
    else
        g_string_append_printf(text, " crash states were checked (%u distinct)", cuts->checked);
    g_string_append_printf(text, ", in %u order%s of writeback", findings->recordings,
                           findings->recordings == 1 ? "" : "s");
    if (test->plan->recover)
        g_string_append_printf(text, ", %u of them after a second cut in --recover", findings->second_cuts);
}

static void append_fault(GString *text, VmqFaultKind kind, const VmqFaultCounts *counts)
{
    g_string_append_printf(text, "%s%s was checked at %u of %u points", text->len ? "; " : "",
                           kind == VMQ_FAULT_FULL ? "a full disk" : vmq_fault_word(kind), counts->covered,
                           counts->possible);
}

void vmq_power_summarise(VmqPowerTest *test)
{
    VmqPowerFindings *findings = test->run->result->power;
    VmqStateCounts *states = &findings->states;
    VmqStateCounts cuts = {.log2_possible = states->log2_possible, .exact = states->exact};
    for (guint i = 0; i < test->checks->len; i++)
        count(findings, test->checks->pdata[i], &cuts);
    GString *text = g_string_new(NULL);
    if (findings->recordings)
        append_cuts(text, test, &cuts);
    guint points = 0;
    for (VmqFaultKind kind = 0; kind < VMQ_N_FAULT_KINDS; kind++) {
        points += findings->faults[kind].possible;
        if (findings->faults[kind].possible)
            append_fault(text, kind, &findings->faults[kind]);
    }
    if (!text->len)
        g_string_append(text, "no state was checked");
    test->run->result->summary = g_string_free(text, FALSE);
    findings->is_explored = test->checks->len > 0;
    states->seed = test->plan->seed;
    states->exact = states->exact || !findings->recordings;
    if (points && !findings->recordings)
        states->log2_possible = log2(points);
    else if (points && vmq_state_counts_possible(states) >= 0)
        states->log2_possible = log2(exp2(states->log2_possible) + points);
}
