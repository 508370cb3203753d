/* Finds where the workload can be run again, and takes the points of each fault in growing batches. */
#include "src/harness/power/explore/faults.h"

#include "src/harness/power/explore/choose.h"
#include "src/harness/power/explore/points.h"
#include "src/harness/power/record/crew.h"
#include "src/harness/power/trace/atomic.h"
#include "src/harness/power/trace/finding.h"

/* A failure is found soon in a small batch, and many jobs are kept busy by a large one. */
#define FIRST_BATCH 4
#define LARGEST_BATCH 32
/* For each state that a fault may have, it gets this many runs in which to fire. */
#define RUNS_FOR_STATE 3

typedef struct {
    VmqPowerTest *test;
    VmqWorkers *workers;
    VmqCrew *crew;
    VmqRunPlace place;
    const VmqRecording *usual; /* a run with no fault, made in that place */
} Campaign;

guint vmq_power_count_fault_kinds(const VmqPowerPlan *plan)
{
    guint count = 0;
    for (VmqFaultKind kind = VMQ_FAULT_WRITE_ERROR; kind < VMQ_N_FAULT_KINDS; kind++)
        count += plan->faults[kind] != FALSE;
    return count;
}

/* A run with no fault, for the caller to discard. It fails unless it is like the first. */
static VmqRecording *rehearse(const Campaign *campaign, GError **error)
{
    const VmqRecording *first = campaign->test->recordings->pdata[0];
    VmqRecording *recording = vmq_recording_new_faulted(first, (VmqFaultPoint){0});
    VmqRunner *runner = vmq_crew_runner(campaign->crew);
    const gboolean has_run = vmq_runner_record(runner, recording, campaign->place, error);
    vmq_runner_make_room(runner);
    const char *path = has_run ? vmq_atomic_find_difference(first->trace, recording->trace) : NULL;
    if (has_run && recording->status != 0) {
        vmq_fail(error, VMQ_ERROR_COMMAND_FAILED,
                 "--workload exited with status %d in a second run with no fault", recording->status);
        vmq_job_add_tail(error, recording->messages);
    } else if (path) {
        g_autofree char *name = vmq_show_path(path);
        vmq_fail(error, VMQ_ERROR_BAD_VALUE,
                 "--atomic: %s differs from one run of the workload to the next, so there is nothing to "
                 "compare it with after a fault",
                 name);
        vmq_error_hint(error, "use --check");
    } else if (has_run) {
        return recording;
    }
    vmq_recording_discard(recording);
    return NULL;
}

static gboolean is_like(const VmqRecording *one, const VmqRecording *other)
{
    return one->promise_cuts->len == other->promise_cuts->len &&
           (one->trace->calls->len > 0) == (other->trace->calls->len > 0) &&
           vmq_write_log_count_writes(one->log, one->model->first, one->synced) > 0;
}

/* A shared machine is a cache: it is used only if the workload does there what it did in a new one. */
static gboolean choose_place(Campaign *campaign, GError **error)
{
    VmqPowerTest *test = campaign->test;
    const VmqRecording *first = test->recordings->pdata[0];
    const gboolean may_share =
        !test->plan->isolate && !test->plan->root && !first->trace->unfollowed[VMQ_UNFOLLOWED_OUTSIDE];
    campaign->place = VMQ_RUN_SHARED;
    VmqRecording *rehearsal = may_share ? rehearse(campaign, NULL) : NULL;
    if (rehearsal && !is_like(rehearsal, first))
        g_clear_pointer(&rehearsal, vmq_recording_discard);
    if (!rehearsal) {
        campaign->place = VMQ_RUN_AFRESH;
        rehearsal = rehearse(campaign, error);
        if (!rehearsal)
            return FALSE;
        if (may_share)
            vmq_test_result_note(
                test->run->result,
                "the workload cannot be repeated in one machine, so each fault had a new one");
    }
    campaign->usual = rehearsal;
    vmq_recording_forget(rehearsal);
    g_ptr_array_add(test->recordings, rehearsal);
    return TRUE;
}

/* Adds a check for each run in which the fault fired, up to the first run that was not made, which it
 * returns. */
static VmqRerun *add_checks(VmqPowerTest *test, GArray *reruns)
{
    for (guint i = 0; i < reruns->len; i++) {
        VmqRerun *rerun = &g_array_index(reruns, VmqRerun, i);
        VmqRecording *recording = rerun->recording;
        if (rerun->error || !recording->trace)
            return rerun;
        test->run->result->power->faults[recording->fault.kind].tried++;
        if (!vmq_recording_fault_has_fired(recording))
            continue;
        g_ptr_array_add(test->recordings, g_steal_pointer(&rerun->recording));
        vmq_power_add_check(test, recording, vmq_recording_end_state(recording));
        if (rerun->wreck)
            return rerun;
    }
    return NULL;
}

static gboolean run_batch(const Campaign *campaign, const VmqFaultPoint *points, guint count, GError **error)
{
    VmqPowerTest *test = campaign->test;
    g_autoptr(GArray) reruns = vmq_reruns_new();
    for (guint i = 0; i < count; i++)
        vmq_reruns_add(reruns, vmq_recording_new_faulted(test->recordings->pdata[0], points[i]));
    vmq_checker_make_room(vmq_workers_checker(campaign->workers));
    vmq_crew_record(campaign->crew, reruns, campaign->place);
    VmqRerun *last = add_checks(test, reruns);
    if (!vmq_workers_run(campaign->workers)) {
        if (last && !test->run->guest && vmq_power_checks_have_passed(test->checks, 0, test->checks->len - 1))
            test->run->guest = g_steal_pointer(&last->wreck);
        return FALSE;
    }
    vmq_power_forget_passed(test);
    if (!last || !last->error)
        return TRUE;
    g_autofree char *fault = vmq_fault_describe(last->recording->fault);
    vmq_fail_as(error, vmq_error_code(last->error), last->error);
    g_prefix_error(error, "the workload could not be run so that %s: ", fault);
    return FALSE;
}

static gboolean explore_kind(const Campaign *campaign, VmqFaultKind kind, guint share, GError **error)
{
    VmqPowerTest *test = campaign->test;
    g_autoptr(GArray) points = vmq_list_fault_points(campaign->usual, kind, test->plan->seed);
    test->run->result->power->faults[kind].possible = points->len;
    const guint limit = test->checks->len + share;
    const guint most_runs = MIN(points->len, MAX(RUNS_FOR_STATE * share, LARGEST_BATCH));
    guint batch = campaign->place == VMQ_RUN_SHARED ? FIRST_BATCH : test->plan->jobs;
    if (points->len && share)
        vmq_progress(test->run->options->context, "--fault %s: running the workload again at %u of %u points",
                     vmq_fault_word(kind), MIN(share, points->len), points->len);
    for (guint next = 0; next < most_runs && test->checks->len < limit;) {
        const guint count = MIN(batch, MIN(most_runs - next, limit - test->checks->len));
        if (!run_batch(campaign, &g_array_index(points, VmqFaultPoint, next), count, error))
            return FALSE;
        next += count;
        batch = MAX(batch, MIN(2 * batch, LARGEST_BATCH));
    }
    return TRUE;
}

gboolean vmq_power_explore_faults(VmqPowerTest *test, VmqWorkers *workers, GError **error)
{
    g_autoptr(VmqCrew) crew = vmq_crew_new(test);
    Campaign campaign = {.test = test, .workers = workers, .crew = crew};
    vmq_checker_make_room(vmq_workers_checker(workers));
    if (!choose_place(&campaign, error))
        return FALSE;
    guint kinds_left = vmq_power_count_fault_kinds(test->plan);
    for (VmqFaultKind kind = VMQ_FAULT_WRITE_ERROR; kinds_left > 0; kind++) {
        if (!test->plan->faults[kind])
            continue;
        const guint share = (test->plan->states - test->checks->len + kinds_left - 1) / kinds_left;
        if (!explore_kind(&campaign, kind, share, error))
            return FALSE;
        kinds_left--;
    }
    return TRUE;
}
