/* Shares the states among the recordings, and makes each only when the earlier ones have passed. */
#include "src/harness/power/explore/cuts.h"

#include "src/harness/power/explore/choose.h"
#include "src/harness/power/record/record.h"

/* FALSE if a state ends the test. */
static gboolean check_some(VmqPowerTest *test, VmqWorkers *workers, const VmqRecording *recording, guint most)
{
    const guint earlier = test->checks->len;
    vmq_power_choose_states(test, recording, most);
    if (test->checks->len > earlier)
        vmq_progress(test->run->options->context, "%s %u crash state%s; writeback: %s",
                     test->plan->root ? "booting" : "checking", test->checks->len - earlier,
                     test->checks->len - earlier == 1 ? "" : "s", vmq_schedule_describe(recording->schedule));
    return vmq_workers_run(workers);
}

static gboolean record_again(VmqPowerTest *test, VmqWorkers *workers, VmqSchedule schedule, GError **error)
{
    vmq_checker_make_room(vmq_workers_checker(workers));
    g_autoptr(GError) cause = NULL;
    if (vmq_power_record_again(test, schedule, &cause))
        return TRUE;
    vmq_fail_as(error, vmq_error_code(cause), cause);
    g_prefix_error(error, "in recording %u, ", test->recordings->len + 1);
    if (vmq_error_is(cause, VMQ_ERROR_COMMAND_FAILED))
        vmq_error_hint(error,
                       "--setup and --workload run once for each order of writeback, or only once with "
                       "--writeback natural");
    return FALSE;
}

/* Of the states that are left, the recording that comes first may have half, and the others share the rest.
 */
static guint share_of(const VmqPowerTest *test, guint limit, guint turn, guint recordings)
{
    const guint parts = turn == 0 ? MIN(recordings, 2) : recordings - turn;
    return (limit - test->checks->len + parts - 1) / parts;
}

static guint count_cut_recordings(const VmqPowerTest *test)
{
    guint count = 0;
    while (count < test->recordings->len && !((const VmqRecording *)test->recordings->pdata[count])->origin)
        count++;
    return count;
}

/* Random losses: in shares, and last wherever there are more. */
gboolean vmq_power_add_cuts(VmqPowerTest *test, VmqWorkers *workers, guint limit)
{
    const guint count = count_cut_recordings(test);
    for (guint i = 0; i < count && test->checks->len < limit; i++)
        if (!check_some(test, workers, test->recordings->pdata[i], share_of(test, limit, i, count)))
            return FALSE;
    for (guint i = 0; i + 1 < count && test->checks->len < limit; i++)
        if (!check_some(test, workers, test->recordings->pdata[i], limit - test->checks->len))
            return FALSE;
    return TRUE;
}

/* The most telling states of each recording come first. An undisturbed update seldom reaches the disk half
 * done, so where states are boots, that recording has the last turn. */
gboolean vmq_power_explore_cuts(VmqPowerTest *test, VmqWorkers *workers, guint limit, guint *left_out,
                                GError **error)
{
    const GPtrArray *recordings = test->recordings;
    g_autoptr(GArray) schedules = vmq_power_list_schedules(test->plan, recordings->pdata[0]);
    const guint wanted = 1 + schedules->len;
    guint turn = 0;
    for (; turn < wanted && test->checks->len < limit; turn++) {
        const guint index = test->plan->root ? (turn + 1) % wanted : turn;
        if (index > 0 &&
            !record_again(test, workers, g_array_index(schedules, VmqSchedule, index - 1), error))
            return FALSE;
        const guint share = test->plan->root
                                ? (limit - test->checks->len + wanted - turn - 1) / (wanted - turn)
                                : share_of(test, limit, turn, wanted);
        if (!check_some(test, workers, recordings->pdata[index], share))
            return FALSE;
    }
    *left_out = wanted - turn;
    return vmq_power_add_cuts(test, workers, limit);
}
