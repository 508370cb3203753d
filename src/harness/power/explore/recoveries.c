/* Surveys what --recover does on each state, and gives the states to the runs that differ. */
#include "src/harness/power/explore/recoveries.h"

#include "src/harness/power/explore/choose.h"
#include "src/harness/power/explore/spread.h"
#include "src/harness/power/record/crew.h"

#include <string.h>

/* A run of --recover is not worth its recordings for fewer states than this; nor one that is like an earlier
 * one, for fewer than the next. */
#define LEAST_STATES 4
#define LEAST_STATES_AGAIN 16
#define LEAST_SURVEYED 3
#define MOST_SURVEYED 64

typedef struct {
    VmqPowerTest *test;
    VmqWorkers *workers;
    VmqCrew *crew;
    VmqRunPlace place;
} Campaign;

/* The distinct states that have passed. The caller frees the array, which borrows them. */
static GPtrArray *list_first_cuts(const VmqPowerTest *test)
{
    GPtrArray *checks = g_ptr_array_new();
    for (guint i = 0; i < test->checks->len; i++) {
        VmqPowerCheck *check = test->checks->pdata[i];
        if (!check->recording->origin && !check->same_as && vmq_power_check_has_passed(check))
            g_ptr_array_add(checks, check);
    }
    return checks;
}

/* Each has passed on its state once, so it must again. */
static gboolean record(const Campaign *campaign, GArray *reruns, GError **error)
{
    vmq_checker_make_room(vmq_workers_checker(campaign->workers));
    vmq_crew_record(campaign->crew, reruns, campaign->place);
    for (guint i = 0; i < reruns->len; i++) {
        const VmqRerun *rerun = &g_array_index(reruns, VmqRerun, i);
        if (!rerun->error && rerun->recording->status == 0)
            continue;
        if (rerun->error) {
            vmq_fail_as(error, vmq_error_code(rerun->error), rerun->error);
        } else {
            vmq_fail(error, VMQ_ERROR_COMMAND_FAILED, "it exited with status %d, having passed there before",
                     rerun->recording->status);
            vmq_job_add_tail(error, rerun->recording->messages);
        }
        g_prefix_error(error, "--recover could not be recorded on cut %s: ", rerun->recording->first_cut);
        return FALSE;
    }
    return TRUE;
}

/* The same for runs that make the same kinds of calls in the same order, however often each. NULL for one
 * that changes nothing. The caller frees it. */
static char *sign(const VmqPowerPlan *plan, const VmqRecording *recording)
{
    const VmqFsTrace *trace = recording->trace;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) signature = g_string_new(recording->promise_cuts->len ? "promised" : "");
    gboolean has_changed = FALSE;
    for (guint i = 0; i < trace->calls->len; i++) {
        const VmqFsCall *call = &g_array_index(trace->calls, VmqFsCall, i);
        char *pattern = vmq_fs_call_pattern(call);
        has_changed |= !vmq_fs_call_is_sync(call->kind);
        if (g_hash_table_add(seen, pattern))
            g_string_append_printf(signature, "\n%s", pattern);
    }
    /* A whole machine always has other writers. */
    for (VmqUnfollowed reason = plan->root ? VMQ_UNFOLLOWED_ASYNC : 0; reason < VMQ_UNFOLLOWED_COUNT;
         reason++)
        has_changed |= trace->unfollowed[reason] != NULL;
    if (!has_changed ||
        !vmq_write_log_count_writes(recording->log, recording->model->first, recording->synced))
        return NULL;
    return g_string_free(g_steal_pointer(&signature), FALSE);
}

/* The writes that put on the disk only what was there already. */
static guint count_futile_writes(const VmqCrashModel *model)
{
    guint count = 0;
    for (guint i = model->first; i < model->log->count; i++) {
        const gsize size = model->log->entries[i].sectors * sizeof *model->fresh;
        const guint64 start = model->hashes_at[i];
        count += size && memcmp(model->fresh + start, model->stale + start, size) == 0;
    }
    return count;
}

/* A recovery that redoes finished work has nothing to lose in a cut, though its calls are the same. */
static gint compare_by_stake(gconstpointer one, gconstpointer other)
{
    const guint a = count_futile_writes(((const VmqRerun *)one)->recording->model);
    const guint b = count_futile_writes(((const VmqRerun *)other)->recording->model);
    return (a > b) - (a < b);
}

/* Moves the best run of each kind to @distinct, and the others that change something to @alike. */
static void sort_runs(const VmqPowerPlan *plan, GArray *surveyed, GPtrArray *distinct, GPtrArray *alike)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(surveyed, compare_by_stake);
    for (guint i = 0; i < surveyed->len; i++) {
        VmqRerun *rerun = &g_array_index(surveyed, VmqRerun, i);
        char *signature = sign(plan, rerun->recording);
        if (signature)
            g_ptr_array_add(g_hash_table_add(seen, signature) ? distinct : alike,
                            g_steal_pointer(&rerun->recording));
    }
}

/* Takes @recording. Random losses fill what the most telling states leave of @most. */
static gboolean check_some(const Campaign *campaign, VmqRecording *recording, guint most)
{
    VmqPowerTest *test = campaign->test;
    const guint limit = test->checks->len + most;
    g_ptr_array_add(test->recordings, recording);
    vmq_power_choose_states(test, recording, most);
    if (test->checks->len < limit && test->checks->len > limit - most)
        vmq_power_choose_states(test, recording, limit - test->checks->len);
    if (!vmq_workers_run(campaign->workers))
        return FALSE;
    vmq_power_forget_passed(test);
    return TRUE;
}

/* Takes @surveyed, records it under the other orders of writeback, and checks at most @most states of them
 * all. */
static gboolean explore_run(const Campaign *campaign, VmqRecording *surveyed, guint most, GError **error)
{
    VmqPowerTest *test = campaign->test;
    const guint limit = test->checks->len + most;
    g_autoptr(GArray) schedules = vmq_power_list_schedules(test->plan, surveyed);
    g_autoptr(GArray) reruns = vmq_reruns_new();
    /* The run that commits after each call shows the most, so that is the one which a single state goes to.
     */
    for (guint i = 0; i < MIN(schedules->len, most); i++)
        vmq_reruns_add(reruns, vmq_recording_new_recovery(surveyed->origin, surveyed->first_cut,
                                                          surveyed->first_state,
                                                          g_array_index(schedules, VmqSchedule, i)));
    const gboolean is_recorded = record(campaign, reruns, error);
    vmq_reruns_add(reruns, surveyed);
    for (guint i = 0; is_recorded && i < reruns->len && test->checks->len < limit; i++) {
        const guint parts = reruns->len - i;
        const guint share = (limit - test->checks->len + parts - 1) / parts;
        if (!check_some(campaign, g_steal_pointer(&g_array_index(reruns, VmqRerun, i).recording), share))
            return FALSE;
    }
    return is_recorded;
}

/* Takes the recordings that it gets to. Each has a share of the states, but no fewer than @least. */
static gboolean explore_runs(const Campaign *campaign, GPtrArray *runs, guint limit, guint least,
                             GError **error)
{
    const GPtrArray *checks = campaign->test->checks;
    while (runs->len && checks->len < limit) {
        const guint left = limit - checks->len;
        const guint share = MIN(left, MAX(least, (left + runs->len - 1) / runs->len));
        if (!explore_run(campaign, g_ptr_array_steal_index(runs, 0), share, error))
            return FALSE;
    }
    return TRUE;
}

gboolean vmq_power_explore_recoveries(VmqPowerTest *test, VmqWorkers *workers, guint limit, GError **error)
{
    const VmqPowerPlan *plan = test->plan;
    if (test->checks->len >= limit)
        return TRUE;
    g_autoptr(VmqCrew) crew = vmq_crew_new(test);
    const Campaign campaign = {test, workers, crew, test->isolates ? VMQ_RUN_AFRESH : VMQ_RUN_SHARED};
    g_autoptr(GPtrArray) first_cuts = list_first_cuts(test);
    g_autofree guint *order = vmq_spread_order(first_cuts->len);
    const guint wanted =
        test->isolates ? (limit - test->checks->len) / LEAST_STATES : limit - test->checks->len;
    g_autoptr(GArray) surveyed = vmq_reruns_new();
    const VmqSchedule undisturbed = {.holds_timers = plan->writeback == VMQ_WRITEBACK_ALL};
    for (guint i = 0; i < MIN(first_cuts->len, CLAMP(wanted, LEAST_SURVEYED, MOST_SURVEYED)); i++) {
        const VmqPowerCheck *check = first_cuts->pdata[order[i]];
        vmq_reruns_add(surveyed,
                       vmq_recording_new_recovery(check->recording, check->id, check->state, undisturbed));
    }
    vmq_progress(test->run->options->context, "recording --recover on %u crash state%s, to cut it",
                 surveyed->len, surveyed->len == 1 ? "" : "s");
    if (!record(&campaign, surveyed, error))
        return FALSE;
    g_autoptr(GPtrArray) distinct = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_recording_discard);
    g_autoptr(GPtrArray) alike = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_recording_discard);
    sort_runs(plan, surveyed, distinct, alike);
    return explore_runs(&campaign, distinct, limit, LEAST_STATES, error) &&
           explore_runs(&campaign, alike, limit, LEAST_STATES_AGAIN, error);
}
