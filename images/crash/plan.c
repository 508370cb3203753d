/* Enumerates crash states where they are few, and samples them where they are many. */
#include "images/crash/plan.h"

#include <math.h>
#include <string.h>

/* Up to this many ways to lose pieces, every one is tried, which gives the exact number of states. */
#define MOST_ENUMERATED 65536
#define DRAWS_PER_STATE 8

typedef struct {
    const VmqCrashModel *model;
    const GArray *promises;
    guint last;
    GRand *random;
    GHashTable *seen;
    GPtrArray *states;
} Planner;

guint vmq_crash_promises_at(const GArray *promises, guint cut)
{
    guint low = 0;
    for (guint high = promises->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(promises, guint, middle) <= cut)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static guint pick(GRand *random, guint count)
{
    return (guint)(g_rand_double(random) * count);
}

static guint pick_pending(const VmqCrashModel *model, guint cut, GRand *random)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = model->first_pending[cut]; i < cut; i++)
        if (vmq_crash_is_pending(model, i, cut))
            g_array_append_val(pending, i);
    return g_array_index(pending, guint, pick(random, pending->len));
}

/* Real disks lose whole writes far more often than scattered sectors, and most faults need just one to be
 * lost or to overtake the others. So those shapes are drawn as often as noise. */
VmqCrashState *vmq_crash_state_random(const VmqCrashModel *model, guint cut, GRand *random)
{
    enum {
        ONE_LOST,
        ONE_LANDED,
        SOME_WRITES,
        SOME_PIECES,
        ONE_TORN,
        TAIL_LOST,
        N_SHAPES
    };
    VmqCrashState *state = vmq_crash_state_new(model, cut, FALSE);
    if (!state->count)
        return state;
    const VmqPiece *pieces = model->pieces + state->first_piece;
    const guint shape = pick(random, N_SHAPES);
    const guint chosen = pick_pending(model, cut, random);
    const guint tail = pick(random, state->count + 1);
    gboolean write_lost = FALSE;
    for (guint i = 0; i < state->count; i++) {
        if (pieces[i].skip == 0)
            write_lost = g_rand_boolean(random);
        const gboolean is_chosen = pieces[i].entry == chosen;
        const gboolean noise = g_rand_boolean(random);
        const gboolean lost[N_SHAPES] = {is_chosen, !is_chosen,         write_lost,
                                         noise,     is_chosen && noise, i >= tail};
        state->lost[i] = lost[shape] && vmq_crash_is_pending(model, pieces[i].entry, cut);
    }
    return state;
}

/* Takes @state, and keeps it unless an equal one was seen. */
static void offer(const Planner *planner, VmqCrashState *state)
{
    const guint64 key[] = {vmq_crash_state_hash(planner->model, state),
                           vmq_crash_promises_at(planner->promises, state->cut)};
    if (g_hash_table_add(planner->seen, g_bytes_new(key, sizeof key)))
        g_ptr_array_add(planner->states, state);
    else
        g_free(state);
}

static gboolean follows_promise(const Planner *planner, guint cut)
{
    return vmq_crash_promises_at(planner->promises, cut) >
           (cut ? vmq_crash_promises_at(planner->promises, cut - 1) : 0);
}

/* A run of forced writes counts as one, since firmware sets a variable by hundreds of them. */
static gboolean precedes_barrier(const VmqCrashModel *model, guint cut)
{
    const VmqLogEntry *next = &model->log->entries[cut];
    return !next->sectors || (next->is_forced && (cut == model->first || !next[-1].is_forced));
}

/* Up to the next flush or promise, a later cut can leave every state that an earlier one can. So these, the
 * last cuts before each, stand for all. */
static GArray *list_last_cuts(const Planner *planner)
{
    const VmqCrashModel *model = planner->model;
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint cut = model->first; cut <= planner->last; cut++)
        if (cut == planner->last || precedes_barrier(model, cut) || follows_promise(planner, cut + 1))
            g_array_append_val(cuts, cut);
    return cuts;
}

/* With nothing pending landed, which is the worst for a promise. */
static void offer_boundaries(const Planner *planner)
{
    const VmqCrashModel *model = planner->model;
    for (guint cut = model->first; cut <= planner->last; cut++)
        if (vmq_crash_follows_barrier(model, cut) || follows_promise(planner, cut))
            offer(planner, vmq_crash_state_new(model, cut, TRUE));
}

static void offer_all(const Planner *planner, const GArray *cuts)
{
    for (guint i = 0; i < cuts->len; i++) {
        const guint cut = g_array_index(cuts, guint, i);
        for (guint mask = 0; mask < 1U << planner->model->pending_pieces[cut]; mask++) {
            VmqCrashState *state = vmq_crash_state_new(planner->model, cut, TRUE);
            for (guint k = 0, bit = 0; k < state->count; k++)
                if (state->lost[k])
                    state->lost[k] = mask >> bit++ & 1;
            offer(planner, state);
        }
    }
}

/* The @nth of @wanted indexes below @count, one from each equal part. */
static guint pick_spread(GRand *random, guint nth, guint wanted, guint count)
{
    const guint start = (guint)((guint64)nth * count / wanted);
    const guint end = (guint)((guint64)(nth + 1) * count / wanted);
    return start + pick(random, end - start);
}

static void offer_random(const Planner *planner, const GArray *all_cuts, guint wanted)
{
    g_autoptr(GArray) cuts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < all_cuts->len; i++)
        if (planner->model->pending_pieces[g_array_index(all_cuts, guint, i)])
            g_array_append_val(cuts, g_array_index(all_cuts, guint, i));
    const guint goal = planner->states->len + wanted;
    for (guint round = 0; cuts->len && round < DRAWS_PER_STATE; round++) {
        const guint missing = goal - planner->states->len;
        /* The first round is spread evenly. Later ones make up for its repeats, wherever states are left. */
        for (guint i = 0; i < (round ? wanted : missing) && planner->states->len < goal; i++) {
            const guint at = round ? pick(planner->random, cuts->len)
                                   : pick_spread(planner->random, i, missing, cuts->len);
            offer(planner,
                  vmq_crash_state_random(planner->model, g_array_index(cuts, guint, at), planner->random));
        }
    }
}

/* Moves up to @wanted of @from, spread evenly, to @to. */
static void take_spread(GPtrArray *to, GPtrArray *from, guint wanted, GRand *random)
{
    wanted = MIN(wanted, from->len);
    for (guint i = 0; i < wanted; i++)
        g_ptr_array_add(to, g_steal_pointer(&from->pdata[pick_spread(random, i, wanted, from->len)]));
}

static gint compare_states(gconstpointer one, gconstpointer other)
{
    const VmqCrashState *a = *(VmqCrashState *const *)one;
    const VmqCrashState *b = *(VmqCrashState *const *)other;
    if (a->cut != b->cut)
        return a->cut < b->cut ? -1 : 1;
    return memcmp(b->lost, a->lost, a->count);
}

static double bound_total(const VmqCrashModel *model, const GArray *cuts)
{
    guint largest = 0;
    double sum = 0;
    for (guint i = 0; i < cuts->len; i++)
        largest = MAX(largest, model->pending_pieces[g_array_index(cuts, guint, i)]);
    for (guint i = 0; i < cuts->len; i++)
        sum += exp2((double)model->pending_pieces[g_array_index(cuts, guint, i)] - largest);
    return largest + log2(sum);
}

/* If the boundaries do not all fit, they get two thirds of the states, and promises half of that. */
static void take_boundaries(const Planner *planner, GPtrArray *to, GPtrArray *boundaries, guint quota)
{
    g_autoptr(GPtrArray) promised = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) flushed = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < boundaries->len; i++) {
        VmqCrashState *state = g_steal_pointer(&boundaries->pdata[i]);
        g_ptr_array_add(follows_promise(planner, state->cut) ? promised : flushed, state);
    }
    const guint for_promises = MIN(promised->len, MAX((quota + 1) / 2, quota - MIN(quota, flushed->len)));
    take_spread(to, promised, for_promises, planner->random);
    take_spread(to, flushed, quota - for_promises, planner->random);
}

static void pass_over_taken(Planner planner, const GPtrArray *taken)
{
    g_autoptr(GPtrArray) passed_over = g_ptr_array_new_with_free_func(g_free);
    planner.states = passed_over;
    for (guint i = 0; taken && i < taken->len; i++)
        offer(&planner, vmq_crash_state_copy(taken->pdata[i]));
}

static void take_landmarks(Planner planner, const VmqCrashRequest *request, GPtrArray *to)
{
    planner.states = to;
    const guint most = MIN(request->most_landmarks, request->most);
    for (guint i = 0; request->landmarks && i < request->landmarks->len && to->len < most; i++)
        offer(&planner,
              vmq_crash_state_new(planner.model, g_array_index(request->landmarks, guint, i), TRUE));
}

VmqCrashPlan *vmq_crash_plan_new(const VmqCrashModel *model, const VmqCrashRequest *request)
{
    g_return_val_if_fail(request->last >= model->first && request->last <= model->log->count, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(request->seed);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GPtrArray) boundaries = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    Planner planner = {model, request->promises, request->last, random, seen, boundaries};
    g_autoptr(GArray) cuts = list_last_cuts(&planner);
    VmqCrashPlan *plan = g_new(VmqCrashPlan, 1);
    *plan = (VmqCrashPlan){.states = g_ptr_array_new_with_free_func(g_free),
                           .log2_total = bound_total(model, cuts)};
    plan->exact = plan->log2_total <= log2(MOST_ENUMERATED);

    pass_over_taken(planner, request->taken);
    take_landmarks(planner, request, plan->states);
    const guint most = request->most - plan->states->len;
    offer_boundaries(&planner);
    guint for_others = most / 3;
    if (boundaries->len <= most)
        for_others = request->spares_room ? 0 : most - boundaries->len;
    planner.states = others;
    offer_random(&planner, cuts, for_others);
    g_autoptr(GPtrArray) rest = g_ptr_array_new_with_free_func(g_free);
    planner.states = rest;
    if (plan->exact) {
        offer_all(&planner, cuts);
        plan->log2_total = log2(g_hash_table_size(seen));
    }
    take_spread(plan->states, rest, for_others - others->len, random);
    take_spread(plan->states, others, others->len, random);
    take_boundaries(&planner, plan->states, boundaries, request->most - plan->states->len);
    g_ptr_array_sort(plan->states, compare_states);
    return plan;
}

void vmq_crash_plan_free(VmqCrashPlan *plan)
{
    g_ptr_array_unref(plan->states);
    g_free(plan);
}
