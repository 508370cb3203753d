/* Shares the budget of states among the recordings, and makes each only when the earlier ones have passed. */
#include "src/harness/power/explore.h"

#include "src/harness/power/check/fresh-check.h"
#include "src/harness/power/check/workers.h"
#include "src/harness/power/choose.h"
#include "src/harness/power/evidence.h"
#include "src/harness/power/failure.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/record/record.h"
#include "src/harness/power/weak.h"

#include <math.h>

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
    vmq_fail_as(error, vmq_error_code(check->error), check->error);
    g_prefix_error(error, "on the cleanly unmounted disk, ");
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
    vmq_power_set_check_time(test, MAX(VMQ_LEAST_CHECK_TIME, VMQ_CHECK_TIME_FACTOR * check->duration));
    vmq_test_run_pass(test->run, "the checker passes on the unmounted disk");
    return TRUE;
}

/* The caller frees it. */
static char *format_possible(const VmqStateCounts *states)
{
    const gint64 possible = vmq_state_counts_possible(states);
    if (possible < 0)
        return g_strdup_printf("up to 2^%.0f", ceil(states->log2_possible));
    return g_strdup_printf("%s%" G_GINT64_FORMAT, states->exact ? "" : "up to ", possible);
}

/* FALSE if a state ends the test. */
static gboolean check_some(VmqPowerTest *test, VmqWorkers *workers, const VmqRecording *recording, guint most)
{
    const guint earlier = test->checks->len;
    vmq_power_choose_states(test, recording, most);
    if (test->checks->len > earlier)
        vmq_progress(test->run->options->context, "checking %u crash states; writeback: %s",
                     test->checks->len - earlier, vmq_schedule_describe(recording->schedule));
    return vmq_workers_run(workers);
}

static guint count_unspent(const VmqPowerTest *test)
{
    return test->plan->states - test->checks->len;
}

static gboolean record_again(VmqPowerTest *test, VmqWorkers *workers, VmqSchedule schedule, GError **error)
{
    vmq_checker_make_room(vmq_workers_checker(workers));
    g_autoptr(GError) cause = NULL;
    if (vmq_power_record_again(test, schedule, &cause))
        return TRUE;
    if (vmq_deadline_passed(test->run->deadline))
        return vmq_fail(error, VMQ_ERROR_UNFINISHED, "--timeout ended before every state had been checked");
    vmq_fail_as(error, vmq_error_code(cause), cause);
    g_prefix_error(error, "in recording %u, ", test->recordings->len + 1);
    if (vmq_error_is(cause, VMQ_ERROR_COMMAND_FAILED))
        vmq_error_hint(error,
                       "--setup and --workload run once for each order of writeback, or only once with "
                       "--writeback natural");
    return FALSE;
}

/* Of the states that are left, the undisturbed recording may have half, and the others share the rest. */
static guint share_of(const VmqPowerTest *test, guint index, guint recordings)
{
    const guint parts = index == 0 ? MIN(recordings, 2) : recordings - index;
    return (count_unspent(test) + parts - 1) / parts;
}

/* The most telling states of each recording come first, and then random losses: in shares, and last wherever
 * there are more. Fails only if a recording does: the checks say how they went. */
static gboolean check_all(VmqPowerTest *test, VmqWorkers *workers, guint *left_out, GError **error)
{
    const GPtrArray *recordings = test->recordings;
    g_autoptr(GArray) schedules = vmq_power_list_schedules(test->plan, recordings->pdata[0]);
    const guint wanted = 1 + schedules->len;
    for (guint i = 0; i < wanted && count_unspent(test); i++) {
        if (i > 0 && !record_again(test, workers, g_array_index(schedules, VmqSchedule, i - 1), error))
            return FALSE;
        if (!check_some(test, workers, recordings->pdata[i], share_of(test, i, wanted)))
            return TRUE;
    }
    *left_out = wanted - recordings->len;
    for (guint i = 0; i < recordings->len && count_unspent(test); i++)
        if (!check_some(test, workers, recordings->pdata[i], share_of(test, i, recordings->len)))
            return TRUE;
    for (guint i = 0; i + 1 < recordings->len && count_unspent(test); i++)
        if (!check_some(test, workers, recordings->pdata[i], count_unspent(test)))
            return TRUE;
    return TRUE;
}

static void summarise(VmqPowerTest *test)
{
    VmqTestResult *result = test->run->result;
    VmqStateCounts *states = &result->power->states;
    for (guint i = 0; i < test->checks->len; i++) {
        const VmqPowerCheck *check = test->checks->pdata[i];
        if (!vmq_power_check_has_passed(check) && !vmq_power_check_has_failed(check))
            continue;
        states->covered++;
        states->checked += check->same_as == NULL;
        states->failed += vmq_power_check_has_failed(check);
    }
    g_autofree char *possible = format_possible(states);
    const guint orders = result->power->recordings;
    result->summary =
        g_strdup_printf("%u of %s crash states were checked (%u distinct), in %u order%s of writeback",
                        states->covered, possible, states->checked, orders, orders == 1 ? "" : "s");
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

/* A pass can be audited as a failure can: any of its states can be replayed. The last is checked once more,
 * for its machine's console and files. */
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
    summarise(test);
    VmqPowerCheck *not_passed = find_first_not_passed(test->checks);
    if (not_passed && vmq_power_check_has_failed(not_passed)) {
        if (trouble) {
            vmq_test_result_note(test->run->result, "the test did not go on to its end: %s",
                                 trouble->message);
            vmq_power_discard_machine(test->run);
        }
        return vmq_power_show_failures(test, checker, not_passed, error);
    }
    if (!not_passed && !trouble)
        return pass(test, checker, left_out, error);
    const GError *cause = trouble ? trouble : not_passed->error;
    vmq_test_result_note(test->run->result, "%s, and those passed", test->run->result->summary);
    return vmq_fail_as(error, vmq_error_code(cause), cause);
}
