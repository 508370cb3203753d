/* Reads the checker's command, and tries it on a state that must fail. */
#include "src/harness/power/explore/weak.h"

#include "src/harness/power/machine.h"
#include "src/harness/power/trace/atomic.h"
#include "src/harness/power/trace/portability.h"

#include <string.h>

#define PROMISES_VARIABLE "VMQ_ACKED"
#define MOST_SEARCHED_BYTES (64 * VMQ_MIB)

static gboolean tree_mentions_promises(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return FALSE;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        gsize size = 0;
        g_autofree char *bytes = vmq_file_read(path, MOST_SEARCHED_BYTES, &size, NULL);
        return bytes && memmem(bytes, size, PROMISES_VARIABLE, strlen(PROMISES_VARIABLE));
    }
    g_auto(GStrv) names = vmq_dir_list(path, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = vmq_path(path, *name);
        if (tree_mentions_promises(child))
            return TRUE;
    }
    return FALSE;
}

static gboolean checker_mentions_promises(const VmqPowerTest *test)
{
    if (strstr(test->plan->check, PROMISES_VARIABLE))
        return TRUE;
    for (guint i = 0; i < test->puts.count; i++)
        if (tree_mentions_promises(test->puts.items[i]))
            return TRUE;
    return FALSE;
}

/* Such a line succeeds whatever comes before its end, unless that can exit by itself. */
static gboolean always_succeeds(const char *line)
{
    return g_regex_match_simple("(^|;|\\|\\|)\\s*(true|:|exit 0)[\\s;]*\\z", line, 0, 0) &&
           !g_regex_match_simple("\\bexit\\b(?! 0)|\\bexec\\b|\\bset -\\w*[eo]", line, 0, 0);
}

/* A workload with no promise is in order: it may only claim that its files stay whole. */
static void warn_of_no_promise(const VmqPowerTest *test, const VmqRecording *recording)
{
    if (recording->messages->len)
        vmq_test_result_warn(
            test->run->result, VMQ_WARNING_NO_PROMISE,
            "no promise was made: --workload printed only on standard error, and promises are the lines of "
            "its standard output");
    else if (checker_mentions_promises(test))
        vmq_test_result_warn(test->run->result, VMQ_WARNING_NO_PROMISE,
                             "no promise was made, so $" PROMISES_VARIABLE
                             " was always empty: --workload must print a line "
                             "after each thing that it has saved");
}

/* No power cut could leave this state, in which every promise was made and nothing was written. */
static gboolean check_promises_matter(VmqPowerTest *test, const VmqRecording *recording, VmqChecker *checker,
                                      GError **error)
{
    const VmqCrashModel *model = recording->model;
    g_autoptr(VmqPowerCheck) check =
        vmq_power_check_new("broken", recording, vmq_crash_state_new(model, model->first, FALSE));
    check->promises_cut = model->log->count;
    vmq_checker_try(checker, check);
    if (vmq_power_check_has_failed(check))
        return TRUE;
    if (check->error)
        return vmq_fail_as(error, vmq_error_code(check->error), check->error);
    vmq_test_result_warn(
        test->run->result, VMQ_WARNING_PROMISES_UNCHECKED,
        "--check passes even if every promise was made and nothing was written, so no promise was tested; "
        "it should read $" PROMISES_VARIABLE);
    return TRUE;
}

static void warn_of_unchanged_paths(const VmqPowerTest *test, const VmqFsTrace *trace)
{
    g_auto(GStrv) paths = vmq_power_atomic_paths(test->plan);
    for (char **path = paths; *path; path++)
        if (!vmq_atomic_has_changed(trace, *path))
            vmq_test_result_warn(
                test->run->result, VMQ_WARNING_CANNOT_FAIL,
                "--atomic %s: it is the same, or absent, at the start, at each promise and at the end",
                vmq_path_under_test(*path));
}

static void warn_of_unfollowed(const VmqPowerTest *test, const VmqFsTrace *trace, const char *consequence)
{
    static const char *const reasons[VMQ_UNFOLLOWED_COUNT] = {
        [VMQ_UNFOLLOWED_OUTSIDE] = "was not started by --workload",
        [VMQ_UNFOLLOWED_ASYNC] = "uses io_uring or AIO",
        [VMQ_UNFOLLOWED_FOREIGN] = "is a program of another architecture",
        [VMQ_UNFOLLOWED_THREAD] = "has a thread that outlives its first",
        [VMQ_UNFOLLOWED_KERNEL] = "runs on a kernel before 5.6, or without seccomp"};
    VmqTestResult *result = test->run->result;
    const char *untraced_because = test->untraced_because;
    if (trace->unfollowed[VMQ_UNFOLLOWED_KERNEL])
        untraced_because = reasons[VMQ_UNFOLLOWED_KERNEL];
    if (untraced_because) {
        vmq_test_result_warn(result, VMQ_WARNING_UNFOLLOWED, "--workload %s, %s", untraced_because,
                             consequence);
        return;
    }
    /* A whole machine always has other writers, so they matter only if the workload left it all to them. */
    const VmqUnfollowed first =
        test->plan->root && trace->calls->len ? VMQ_UNFOLLOWED_ASYNC : VMQ_UNFOLLOWED_OUTSIDE;
    for (VmqUnfollowed reason = first; reason < VMQ_UNFOLLOWED_KERNEL; reason++) {
        const char *program = trace->unfollowed[reason];
        if (program)
            vmq_test_result_warn(result, VMQ_WARNING_UNFOLLOWED, "%s %s, %s", *program ? program : "a writer",
                                 reasons[reason], consequence);
    }
}

static void warn_of_unused_faults(const VmqPowerTest *test)
{
    const VmqPowerPlan *plan = test->plan;
    VmqTestResult *result = test->run->result;
    for (VmqFaultKind kind = VMQ_FAULT_WRITE_ERROR; kind < VMQ_N_FAULT_KINDS; kind++) {
        const VmqFaultCounts *counts = &result->power->faults[kind];
        if (plan->faults[kind] && !counts->covered)
            vmq_test_result_warn(
                result, VMQ_WARNING_CANNOT_FAIL, "--fault %s %s, so it was not tested", vmq_fault_word(kind),
                counts->possible && !counts->tried ? "had no room in --states" : "never fired");
    }
    if (plan->recover && plan->faults[VMQ_FAULT_CUT] && !result->power->second_cuts)
        vmq_test_result_warn(result, VMQ_WARNING_CANNOT_FAIL,
                             "--recover was never cut: it changed nothing in the states on which it was "
                             "recorded, or --states left no room");
}

gboolean vmq_power_warn_if_weak(VmqPowerTest *test, VmqChecker *checker, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    const VmqRecording *recording = test->recordings->pdata[0];
    const guint promises = recording->promise_cuts->len;
    warn_of_unused_faults(test);
    if (plan->writeback == VMQ_WRITEBACK_ALL && plan->faults[VMQ_FAULT_CUT])
        warn_of_unfollowed(test, recording->trace,
                           "so its calls were not followed: commits were forced as its changes were "
                           "noticed, but fewer orders of writeback were explored");
    if (plan->faults[VMQ_FAULT_FULL])
        warn_of_unfollowed(test, recording->trace,
                           "so its calls were not followed, and --fault full did not test them");
    if (plan->faults[VMQ_FAULT_FLUSH_ERROR])
        warn_of_unfollowed(test, recording->trace,
                           "so its errors were not seen, and a single failed flush lost none of its writes");
    vmq_warn_of_unportable_calls(recording->trace, promises, test->run->result);
    warn_of_unchanged_paths(test, recording->trace);
    if (!plan->check)
        return TRUE;
    if (always_succeeds(plan->check)) {
        if (!plan->atomic.count && !plan->root && !plan->recover)
            vmq_test_result_warn(test->run->result, VMQ_WARNING_CANNOT_FAIL,
                                 "--check always succeeds, so only the mount was tested");
        return TRUE;
    }
    if (promises > 0)
        return check_promises_matter(test, recording, checker, error);
    warn_of_no_promise(test, recording);
    return TRUE;
}
