/* Diagnoses, groups and minimises failures. */
#include "src/harness/power/failure.h"

#include "src/harness/power/check/fresh-check.h"
#include "src/harness/power/check/minimise.h"
#include "src/harness/power/evidence.h"
#include "src/harness/power/explain.h"
#include "src/harness/power/machine.h"
#include "src/machine/quota.h"

#include <string.h>

#define MOST_REPORTED_FAILURES 100
#define MOST_DIAGNOSED 1000
#define MOST_SHOWN_CAUSES 10

static void add_to_cause(GPtrArray *causes, const VmqPowerCheck *check)
{
    VmqCause *cause = NULL;
    for (guint i = 0; !cause && i < causes->len; i++) {
        VmqCause *known = causes->pdata[i];
        if (g_str_equal(known->diagnosis->cause, check->diagnosis->cause))
            cause = known;
    }
    if (!cause) {
        cause = g_new(VmqCause, 1);
        *cause = (VmqCause){vmq_diagnosis_ref(check->diagnosis), g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(causes, cause);
    }
    g_ptr_array_add(cause->cuts, g_strdup(check->id));
}

static void list_failures(VmqPowerTest *test, VmqChecker *checker)
{
    VmqPowerFindings *findings = test->run->result->power;
    for (guint i = 0, count = 0; i < test->checks->len && count < MOST_DIAGNOSED; i++) {
        VmqPowerCheck *check = test->checks->pdata[i];
        if (!vmq_power_check_has_failed(check))
            continue;
        vmq_checker_diagnose(checker, check);
        if (++count <= MOST_REPORTED_FAILURES)
            g_ptr_array_add(findings->failures, vmq_power_describe(check));
        if (check->diagnosis && test->plan->keep_going)
            add_to_cause(findings->causes, check);
    }
}

static void add_causes(const GPtrArray *causes, GError **error)
{
    for (guint i = 0; i < MIN(causes->len, MOST_SHOWN_CAUSES); i++) {
        const VmqCause *cause = causes->pdata[i];
        g_autofree char *title = g_strdup_printf(
            "cause %u of %u, in %u state%s, first in cut %s", i + 1, causes->len, cause->cuts->len,
            cause->cuts->len == 1 ? "" : "s", (char *)cause->cuts->pdata[0]);
        g_autofree char *text = vmq_diagnosis_format(cause->diagnosis);
        vmq_error_detail(error, title, text);
    }
}

/* Runs @check in a machine that becomes the run's, so that the artifacts have its console and files. */
static void run_for_evidence(VmqPowerTest *test, VmqChecker *checker, VmqPowerCheck *check)
{
    vmq_checker_make_room(checker);
    vmq_power_discard_machine(test->run);
    test->run->guest = vmq_power_check_run(test, check);
}

/* Neither a fault's state nor one that takes a boot is minimised. */
static const VmqPowerCheck *show_as_found(VmqPowerTest *test, VmqChecker *checker,
                                          const VmqPowerCheck *failed)
{
    if (!test->run->guest && !vmq_deadline_passed(test->run->deadline)) {
        g_autoptr(VmqPowerCheck) again =
            vmq_power_check_new(failed->id, failed->recording, vmq_crash_state_copy(failed->state));
        run_for_evidence(test, checker, again);
    }
    return failed;
}

/* Returns the check to show, which the test owns. */
static const VmqPowerCheck *minimise(VmqPowerTest *test, VmqChecker *checker, const VmqPowerCheck *failed)
{
    VmqTestRun *run = test->run;
    const VmqCrashState *found = failed->state;
    if (memchr(found->lost, 1, found->count))
        vmq_progress(run->options->context, "cut %s fails; finding the fewest lost writes that make it fail",
                     failed->id);
    g_autofree char *id = g_strconcat(failed->id, "s", NULL);
    g_autoptr(VmqPowerCheck) minimal =
        vmq_power_check_new(id, failed->recording, vmq_power_minimise(test, checker, failed));
    const gboolean is_same = memcmp(minimal->state->lost, found->lost, found->count) == 0;
    if (vmq_deadline_passed(run->deadline) || (is_same && run->guest))
        return failed;
    if (!is_same)
        vmq_checker_diagnose(checker, minimal);
    run_for_evidence(test, checker, minimal);
    if (!vmq_error_is(minimal->error, vmq_error_code(failed->error))) {
        if (!vmq_deadline_passed(run->deadline))
            vmq_test_result_note(
                run->result,
                "the checker does not always fail on the same disk, so the failure is shown as it was found");
        return failed;
    }
    if (is_same)
        return failed;
    g_ptr_array_add(test->checks, minimal);
    return g_steal_pointer(&minimal);
}

gboolean vmq_power_show_failures(VmqPowerTest *test, VmqChecker *checker, VmqPowerCheck *first,
                                 GError **error)
{
    VmqTestResult *result = test->run->result;
    vmq_test_result_note(result, "%s, and %u failed", result->summary, result->power->states.failed);
    if (vmq_quota_is_capped())
        vmq_power_discard_machine(test->run);
    list_failures(test, checker);
    const gboolean can_minimise = !test->plan->root && !vmq_recording_has_fault(first->recording);
    const VmqPowerCheck *shown =
        can_minimise ? minimise(test, checker, first) : show_as_found(test, checker, first);
    vmq_checker_make_room(checker);
    const char *dir = vmq_power_keep_replay(test, shown);
    if (dir)
        vmq_test_run_set_rerun(test->run,
                               (const char *const[]){"vmq", "power-test", "--replay", dir, "--keep", NULL});
    vmq_power_fail_with(test, shown, error);
    const GPtrArray *causes = result->power->causes;
    if (causes->len > 1)
        add_causes(causes, error);
    else if (causes->len == 1 && ((VmqCause *)causes->pdata[0])->cuts->len > 1)
        vmq_test_result_note(result, "%u of the failures have that one cause",
                             ((VmqCause *)causes->pdata[0])->cuts->len);
    return FALSE;
}
