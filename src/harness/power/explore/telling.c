/* Sorts the moments of a recording into queues by what is at risk, and takes from each in turn. */
#include "src/harness/power/explore/telling.h"

#include "src/harness/power/explore/spread.h"
#include "src/harness/power/trace/exposure.h"

typedef enum {
    QUEUE_DESTROYED, /* something old is gone */
    QUEUE_SWITCHED,
    QUEUE_TORN, /* half of an overwrite has landed */
    QUEUE_PROMISED,
    QUEUE_REBOOTING, /* in the shutdown, or in the boot that follows */
    QUEUE_ELSEWHERE, /* any of the first two, for a file that no boot is likely to need */
    N_QUEUES,
} Queue;

static Queue choose_queue(const VmqFsCall *call, VmqRisk risk)
{
    if (!vmq_path_may_matter_to_boot(vmq_fs_call_target(call)))
        return QUEUE_ELSEWHERE;
    return risk == VMQ_RISK_SWITCH ? QUEUE_SWITCHED : QUEUE_DESTROYED;
}

/* The cut just before the first flush that follows @from, with something pending; or else the last. */
static guint find_fullest_cut(const VmqRecording *recording, guint from)
{
    guint cut = from;
    while (cut < recording->synced &&
           (recording->log->entries[cut].sectors || !recording->model->pending_pieces[cut]))
        cut++;
    return cut;
}

/* The cut after the syncs that directly follow a call. Unless vmq forces a commit, nothing of the call is on
 * the disk before that. */
static guint find_cut_after_syncs(const GArray *calls, guint index)
{
    while (index + 1 < calls->len && vmq_fs_call_is_sync(g_array_index(calls, VmqFsCall, index + 1).kind))
        index++;
    return g_array_index(calls, VmqFsCall, index).next_cut;
}

static void fill_queues(const VmqRecording *recording, GArray *const *queues)
{
    const GArray *calls = recording->trace->calls;
    g_autofree VmqRisk *risks = vmq_rate_calls(recording->trace);
    for (guint i = 0; i < calls->len; i++) {
        const VmqFsCall *call = &g_array_index(calls, VmqFsCall, i);
        if (risks[i] == VMQ_RISK_NONE)
            continue;
        const Queue queue = choose_queue(call, risks[i]);
        g_array_append_val(queues[queue], call->next_cut);
        const guint synced = find_cut_after_syncs(calls, i);
        if (!recording->schedule.commits && synced != call->next_cut)
            g_array_append_val(queues[queue], synced);
        if (queue == QUEUE_DESTROYED && call->kind == VMQ_FS_WRITE) {
            const guint torn = find_fullest_cut(recording, call->cut);
            g_array_append_val(queues[QUEUE_TORN], torn);
        }
    }
    g_array_append_val(queues[QUEUE_PROMISED], recording->settled);
    g_array_append_vals(queues[QUEUE_PROMISED], recording->promise_cuts->data, recording->promise_cuts->len);
    for (guint cut = recording->settled; recording->has_rebooted && cut < recording->synced;) {
        if (!recording->log->entries[cut++].sectors)
            g_array_append_val(queues[QUEUE_REBOOTING], cut);
    }
}

/* Of what is pending, the earlier half has landed. */
static VmqCrashState *tear(const VmqCrashModel *model, guint cut)
{
    VmqCrashState *state = vmq_crash_state_new(model, cut, TRUE);
    for (guint i = 0, landing = model->pending_pieces[cut] / 2; landing > 0; i++) {
        landing -= state->lost[i];
        state->lost[i] = FALSE;
    }
    return state;
}

/* Whether no state like @state was in @seen, where it is now. */
static gboolean note(GHashTable *seen, const VmqRecording *recording, const VmqCrashState *state)
{
    const guint64 key[] = {vmq_crash_state_hash(recording->model, state),
                           vmq_crash_promises_at(recording->promise_cuts, state->cut)};
    return g_hash_table_add(seen, g_bytes_new(key, sizeof key));
}

/* The distinct states of a queue, spread over the run. The caller frees them. */
static GPtrArray *list_states(const VmqRecording *recording, Queue queue, const GArray *cuts,
                              GHashTable *seen, guint most)
{
    GPtrArray *states = g_ptr_array_new_with_free_func(g_free);
    g_autofree guint *order = vmq_spread_order(cuts->len);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cuts->len && states->len < most; i++) {
        const guint cut = MIN(g_array_index(cuts, guint, order[i]), recording->synced);
        if (!g_hash_table_add(tried, GUINT_TO_POINTER(cut)))
            continue;
        g_autofree VmqCrashState *state = queue == QUEUE_TORN
                                              ? tear(recording->model, cut)
                                              : vmq_crash_state_new(recording->model, cut, TRUE);
        if (note(seen, recording, state))
            g_ptr_array_add(states, g_steal_pointer(&state));
    }
    return states;
}

GPtrArray *vmq_list_telling_states(const VmqRecording *recording, guint most)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autofree VmqCrashState *untouched =
        vmq_crash_state_new(recording->model, recording->model->first, TRUE);
    if (recording->first_cut || vmq_crash_promises_at(recording->promise_cuts, untouched->cut) == 0)
        note(seen, recording, untouched);
    GArray *cuts[N_QUEUES];
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (Queue queue = 0; queue < N_QUEUES; queue++)
        cuts[queue] = g_array_new(FALSE, FALSE, sizeof(guint));
    fill_queues(recording, cuts);
    for (Queue queue = 0; queue < N_QUEUES; queue++) {
        g_ptr_array_add(queues, list_states(recording, queue, cuts[queue], seen, most));
        g_array_unref(cuts[queue]);
    }
    GPtrArray *states = g_ptr_array_new_with_free_func(g_free);
    for (guint round = 0; round < most; round++) {
        for (Queue queue = 0; queue < N_QUEUES && states->len < most; queue++) {
            GPtrArray *waiting = queues->pdata[queue];
            if (round < waiting->len)
                g_ptr_array_add(states, g_steal_pointer(&waiting->pdata[round]));
        }
    }
    return states;
}
