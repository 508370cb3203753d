/* Tries the checker, shares the states among the kinds of fault, and gives the verdict. */
#include "src/harness/power/explore/explore.h"

#include "src/harness/power/check/fresh-check.h"
#include "src/harness/power/evidence.h"
#include "src/harness/power/explore/cuts.h"
#include "src/harness/power/explore/faults.h"
#include "src/harness/power/explore/recoveries.h"
#include "src/harness/power/explore/summary.h"
#include "src/harness/power/explore/weak.h"
#include "src/harness/power/failure.h"
#include "src/harness/power/machine.h"

#define FIRST_CHECK_TIME VMQ_SECONDS(600)

static gboolean check_clean_disk_afresh(VmqPowerTest *test, VmqPowerCheck *check, GError **error)
{
    vmq_power_set_check_time(test, FIRST_CHECK_TIME);
    test->run->guest = vmq_power_check_run(test, check);
    if (!check->error) {
        vmq_power_discard_machine(test->run);
        return TRUE;
    }
    vmq_power_keep_output(test, check);
    vmq_power_keep_machine(test, check);
    const gboolean is_unbootable = vmq_error_is(check->error, VMQ_ERROR_STATE_UNBOOTABLE);
    vmq_fail_as(error, is_unbootable ? VMQ_ERROR_BOOT_FAILED : vmq_error_code(check->error), check->error);
    g_prefix_error(error, test->plan->root ? "after the whole workload and no cut, "
                                           : "on the cleanly unmounted disk, ");
    return vmq_job_add_tail(error, check->output);
}

/* A checker that fails here could not tell a good state from a bad one. One that fails only in a shared
 * machine needs more than that gives it, such as a service or the disk's device. */
static gboolean check_clean_disk(VmqPowerTest *test, VmqChecker *checker, GError **error)
{
    const VmqRecording *recording = test->recordings->pdata[0];
    vmq_test_run_enter(test->run, "clean", VMQ_FOREVER);
    g_autoptr(VmqPowerCheck) check = vmq_power_check_new(
        "clean", recording, vmq_crash_state_new(recording->model, recording->log->count, FALSE));
    vmq_power_set_check_time(test, VMQ_LEAST_CHECK_TIME);
    if (!test->isolates)
        vmq_checker_cover(checker, check, NULL, NULL);
    const gboolean has_timed_out = vmq_error_is(check->error, VMQ_ERROR_TIMED_OUT);
    if (!vmq_power_check_has_passed(check)) {
        vmq_checker_make_room(checker);
        if (!check_clean_disk_afresh(test, check, error))
            return FALSE;
        const gboolean is_just_slow = has_timed_out && check->duration > VMQ_LEAST_CHECK_TIME / 2;
        if (!test->isolates && !is_just_slow)
            vmq_test_result_note(test->run->result,
                                 "the checker passes only in a fresh machine, so each state had one");
        test->isolates = test->isolates || !is_just_slow;
    }
    test->usual_time = check->duration;
    test->usual_boot_time = test->plan->root ? check->boot_time : 0;
    vmq_power_set_check_time(test, MAX(VMQ_LEAST_CHECK_TIME, VMQ_CHECK_TIME_FACTOR * check->duration));
    vmq_test_run_pass(test->run, "%s",
                      test->plan->root ? "the machine boots and passes after the whole workload"
                                       : "the checker passes on the unmounted disk");
    return TRUE;
}

/* Each kind of fault has an equal share of the states, and what one leaves goes to the next. Of the share of
 * cuts, second cuts may have half; or a third where states are boots, since each of their recordings takes
 * one too. Fails only if a recording does: the checks say how they went. */
static void check_all(VmqPowerTest *test, VmqWorkers *workers, guint *left_out, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    const guint other_kinds = vmq_power_count_fault_kinds(plan);
    const guint limit = (plan->states + other_kinds) / (other_kinds + 1);
    const guint second_cuts = plan->recover ? limit / (plan->root ? 3 : 2) : 0;
    if (plan->faults[VMQ_FAULT_CUT] &&
        !vmq_power_explore_cuts(test, workers, limit - second_cuts, left_out, error))
        return;
    if (plan->faults[VMQ_FAULT_CUT] && plan->recover &&
        (!vmq_power_explore_recoveries(test, workers, limit, error) ||
         !vmq_power_add_cuts(test, workers, limit)))
        return;
    if (other_kinds)
        vmq_power_explore_faults(test, workers, error);
}

/* The first that failed, or else the first that could not be run; or NULL. States are handed out in order, so
 * it is the same whatever --jobs is. */
static VmqPowerCheck *find_first_not_passed(const GPtrArray *checks)
{
    VmqPowerCheck *first_error = NULL;
    for (guint i = 0; i < checks->len; i++) {
        VmqPowerCheck *check = checks->pdata[i];
        if (vmq_power_check_has_failed(check))
            return check;
        if (check->error && !first_error)
            first_error = check;
    }
    return first_error;
}

/* A pass can be audited as a failure can: its first cuts and its last state can be replayed. That one is
 * checked once more, for its machine's console and files. */
static gboolean keep_evidence_of_pass(VmqPowerTest *test, GError **error)
{
    VmqPowerCheck *last = test->checks->pdata[test->checks->len - 1];
    test->run->guest = vmq_power_check_run(test, last);
    if (!vmq_power_require_pass(test, last, error))
        return FALSE;
    vmq_power_keep_output(test, last);
    vmq_power_keep_replay(test, last);
    return TRUE;
}

static gboolean pass(VmqPowerTest *test, VmqChecker *checker, guint left_out, GError **error)
{
    VmqTestRun *run = test->run;
    const VmqStateCounts *states = &run->result->power->states;
    if (states->chosen == 0 && !test->plan->faults[VMQ_FAULT_CUT]) {
        vmq_fail(error, VMQ_ERROR_NOTHING_TO_EXPLORE, "the fault never fired, so nothing was tested");
        return vmq_error_hint(error, "flush-error needs a workload that syncs, and full one whose calls need "
                                     "more space and can be followed");
    }
    if (states->covered == 0 || states->covered != states->chosen)
        return vmq_fail(error, VMQ_ERROR_NOTHING_TO_EXPLORE, "not every crash state was checked");
    if (left_out)
        vmq_test_result_note(run->result, "--states left no room for %u more order%s of writeback", left_out,
                             left_out == 1 ? "" : "s");
    if (!vmq_power_warn_if_weak(test, checker, error))
        return FALSE;
    vmq_test_run_pass(run, "%s", run->result->summary);
    if (!vmq_test_options_want_evidence(run->options))
        return TRUE;
    vmq_checker_make_room(checker);
    return keep_evidence_of_pass(test, error);
}

gboolean vmq_power_explore(VmqPowerTest *test, GError **error)
{
    g_autoptr(VmqWorkers) workers = vmq_workers_new(test);
    VmqChecker *checker = vmq_workers_checker(workers);
    if (!check_clean_disk(test, checker, error))
        return FALSE;
    vmq_test_run_enter(test->run, "explore", VMQ_FOREVER);
    guint left_out = 0;
    g_autoptr(GError) trouble = NULL;
    check_all(test, workers, &left_out, &trouble);
    if (trouble && vmq_deadline_passed(test->run->deadline)) {
        g_clear_error(&trouble);
        vmq_fail(&trouble, VMQ_ERROR_UNFINISHED, "--timeout ended before every state had been checked");
    }
    vmq_power_summarise(test);
    VmqPowerCheck *not_passed = find_first_not_passed(test->checks);
    if (not_passed && vmq_power_check_has_failed(not_passed)) {
        if (trouble) {
            vmq_test_result_note(test->run->result, "the test did not go on to its end: %s",
                                 trouble->message);
            vmq_power_discard_machine(test->run);
        }
        g_autoptr(VmqGuest) witness = vmq_workers_take_witness(workers, not_passed);
        if (witness) {
            vmq_power_discard_machine(test->run);
            test->run->guest = g_steal_pointer(&witness);
        }
        return vmq_power_show_failures(test, checker, not_passed, error);
    }
    if (!not_passed && !trouble)
        return pass(test, checker, left_out, error);
    const GError *cause = trouble ? trouble : not_passed->error;
    vmq_test_result_note(test->run->result, "%s, and those passed", test->run->result->summary);
    return vmq_fail_as(error, vmq_error_code(cause), cause);
}
