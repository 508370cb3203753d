/* Derives the schedules from the classes of files, and the most telling cuts from the kinds of calls. */
#include "src/harness/power/explore/choose.h"

#include "src/harness/power/check/check.h"
#include "src/harness/power/explore/telling.h"

#include <math.h>

/* For any two classes, one of these has the first and not the second. So each file's data gets to the disk
 * ahead of each other file's. */
static const guint few_classes[] = {1 << 0, 1 << 1, 1 << 2};
static const guint many_classes[] = {1 << 0 | 1 << 1 | 1 << 2, 1 << 0 | 1 << 3 | 1 << 4,
                                     1 << 1 | 1 << 3 | 1 << 5, 1 << 2 | 1 << 4 | 1 << 5};
G_STATIC_ASSERT(VMQ_POWER_CLASSES == 6);

/* Where each state is a boot, fewer states than this are not worth a recording for each class. */
#define LEAST_BOOTS_FOR_CLASSES 100

GArray *vmq_power_list_schedules(const VmqPowerPlan *plan, const VmqRecording *first)
{
    GArray *schedules = g_array_new(FALSE, FALSE, sizeof(VmqSchedule));
    if (plan->writeback == VMQ_WRITEBACK_NATURAL)
        return schedules;
    VmqSchedule schedule = {.holds_timers = TRUE, .commits = TRUE};
    g_array_append_val(schedules, schedule);
    const guint classes = first->trace->classes;
    if (plan->root && plan->states < LEAST_BOOTS_FOR_CLASSES && classes > 0) {
        schedule.classes = (1U << VMQ_POWER_CLASSES) - 1;
        return g_array_append_val(schedules, schedule);
    }
    const gboolean are_few = classes <= G_N_ELEMENTS(few_classes);
    for (guint i = 0; i < (are_few ? classes : G_N_ELEMENTS(many_classes)); i++) {
        schedule.classes = are_few ? few_classes[i] : many_classes[i];
        g_array_append_val(schedules, schedule);
    }
    return schedules;
}

/* The cuts of calls that are alike, and that follow calls that are alike, in the order in which each kind
 * first comes. The caller frees them. */
static GPtrArray *group_cuts(const VmqRecording *recording)
{
    const GArray *calls = recording->trace->calls;
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_pattern = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i + 1 < calls->len; i++) {
        const VmqFsCall *call = &g_array_index(calls, VmqFsCall, i);
        const VmqFsCall *next = call + 1;
        if (next->cut == call->cut)
            continue;
        g_autofree char *own = vmq_fs_call_pattern(call);
        g_autofree char *pattern = g_strconcat(own, " ", vmq_fs_call_name(next->kind), NULL);
        GArray *group = g_hash_table_lookup(by_pattern, pattern);
        if (!group) {
            group = g_array_new(FALSE, FALSE, sizeof(guint));
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_pattern, g_steal_pointer(&pattern), group);
        }
        g_array_append_val(group, next->cut);
    }
    return groups;
}

/* A recovery is most exposed when it has just let go of its log, which is as a rule the last thing that it
 * removes, empties or replaces. */
static void add_last_removal(const VmqRecording *recording, GArray *landmarks)
{
    const GArray *calls = recording->trace->calls;
    for (guint i = calls->len; i-- > 0;) {
        const VmqFsCall *call = &g_array_index(calls, VmqFsCall, i);
        if (call->kind == VMQ_FS_UNLINK || call->kind == VMQ_FS_TRUNCATE || call->kind == VMQ_FS_RENAME) {
            g_array_append_val(landmarks, call->next_cut);
            return;
        }
    }
}

/* The workload's end, and then the first, the last and the middle cut of each group. No seed changes them. */
static GArray *list_landmarks(const VmqRecording *recording)
{
    GArray *landmarks = g_array_new(FALSE, FALSE, sizeof(guint));
    if (recording->first_cut)
        add_last_removal(recording, landmarks);
    g_array_append_val(landmarks, recording->settled);
    g_autoptr(GPtrArray) groups = group_cuts(recording);
    for (guint round = 0; round < 3; round++) {
        for (guint i = 0; i < groups->len; i++) {
            const GArray *group = groups->pdata[i];
            const guint picks[] = {0, group->len - 1, group->len / 2};
            g_array_append_val(landmarks, g_array_index(group, guint, picks[round]));
        }
    }
    return landmarks;
}

static void count_possible(VmqPowerFindings *findings, const VmqRecording *recording,
                           const VmqCrashPlan *plan)
{
    VmqStateCounts *states = &findings->states;
    if (!recording->first_cut && findings->recordings++ == 0) {
        states->log2_possible = plan->log2_total;
        states->exact = plan->exact;
        return;
    }
    const double larger = MAX(states->log2_possible, plan->log2_total);
    states->log2_possible =
        larger + log2(exp2(states->log2_possible - larger) + exp2(plan->log2_total - larger));
    states->exact = states->exact && plan->exact;
}

void vmq_power_add_check(VmqPowerTest *test, const VmqRecording *recording, VmqCrashState *state)
{
    g_autofree char *id = g_strdup_printf("%u", test->checks->len + 1);
    g_ptr_array_add(test->checks, vmq_power_check_new(id, recording, state));
    test->run->result->power->states.chosen = test->checks->len;
}

/* Adds them to @taken too, and returns how many there are. */
static guint add_telling_states(VmqPowerTest *test, const VmqRecording *recording, guint most,
                                GPtrArray *taken)
{
    g_autoptr(GPtrArray) states = vmq_list_telling_states(recording, most);
    for (guint i = 0; i < states->len; i++) {
        g_ptr_array_add(taken, states->pdata[i]);
        vmq_power_add_check(test, recording, g_steal_pointer(&states->pdata[i]));
    }
    return states->len;
}

void vmq_power_choose_states(VmqPowerTest *test, const VmqRecording *recording, guint most)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    for (guint i = 0; i < test->checks->len; i++) {
        const VmqPowerCheck *check = test->checks->pdata[i];
        if (check->recording == recording)
            g_ptr_array_add(taken, check->state);
    }
    const gboolean is_first_time = taken->len == 0;
    const guint telling =
        test->plan->root && is_first_time ? add_telling_states(test, recording, most, taken) : 0;
    most = telling ? 0 : most;
    g_autoptr(GArray) landmarks = list_landmarks(recording);
    const VmqCrashRequest request = {.promises = recording->promise_cuts,
                                     .last = recording->synced,
                                     .most = most,
                                     .seed = test->plan->seed,
                                     .taken = taken,
                                     .spares_room = is_first_time,
                                     .landmarks = landmarks,
                                     .most_landmarks =
                                         recording->schedule.commits ? (most + 1) / 2 : most / 4};
    g_autoptr(VmqCrashPlan) plan = vmq_crash_plan_new(recording->model, &request);
    for (guint i = 0; i < plan->states->len; i++)
        vmq_power_add_check(test, recording, g_steal_pointer(&plan->states->pdata[i]));
    if (is_first_time)
        count_possible(test->run->result->power, recording, plan);
}

/* The checks of a recording that has an origin come one after another. The last of all may be shown. */
void vmq_power_forget_passed(VmqPowerTest *test)
{
    const GPtrArray *checks = test->checks;
    for (guint from = 0, to = 1; to < checks->len; to++) {
        const VmqRecording *recording = ((const VmqPowerCheck *)checks->pdata[from])->recording;
        if (((const VmqPowerCheck *)checks->pdata[to])->recording == recording)
            continue;
        guint index = 0;
        if (recording->origin && !recording->is_forgotten && vmq_power_checks_have_passed(checks, from, to) &&
            g_ptr_array_find(test->recordings, recording, &index))
            vmq_recording_forget(test->recordings->pdata[index]);
        from = to;
    }
}
