/* Bisects the lost writes of a state, and then their pieces. */
#include "src/harness/power/check/minimise.h"

#include <string.h>

/* It stops after this many checks, or after this long. */
#define MOST_CHECKS 60
#define MOST_TIME VMQ_SECONDS(120)

typedef struct {
    VmqChecker *checker;
    const VmqRecording *recording;
    VmqErrorCode code;
    VmqCrashState *best;
    guint checks_left;
    gint64 deadline;
} Minimiser;

static gboolean may_go_on(const Minimiser *minimiser)
{
    return minimiser->checks_left && !vmq_deadline_passed(minimiser->deadline);
}

/* Restores the pieces from @from to @to, and keeps that if the state still fails in the same way. */
static gboolean try_restoring(Minimiser *minimiser, guint from, guint to)
{
    g_autoptr(VmqPowerCheck) check =
        vmq_power_check_new("", minimiser->recording, vmq_crash_state_copy(minimiser->best));
    memset(check->state->lost + from, 0, to - from);
    minimiser->checks_left--;
    vmq_checker_try(minimiser->checker, check);
    if (!vmq_error_is(check->error, minimiser->code))
        return FALSE;
    g_free(minimiser->best);
    minimiser->best = g_steal_pointer(&check->state);
    return TRUE;
}

/* The first lost piece of each write, or each lost piece; then the count of all pieces. */
static GArray *list_losses(const Minimiser *minimiser, gboolean by_write)
{
    const VmqCrashState *state = minimiser->best;
    const VmqPiece *pieces = minimiser->recording->model->pieces + state->first_piece;
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0, last = G_MAXUINT; i < state->count; i++) {
        if (!state->lost[i] || (by_write && pieces[i].entry == last))
            continue;
        last = pieces[i].entry;
        g_array_append_val(starts, i);
    }
    return g_array_append_vals(starts, &state->count, 1);
}

/* Tries to do without all the losses, then each half, and so on down to each one. */
static void minimise_by(Minimiser *minimiser, gboolean by_write)
{
    for (guint size = G_MAXUINT; may_go_on(minimiser); size = (size + 1) / 2) {
        g_autoptr(GArray) starts = list_losses(minimiser, by_write);
        const guint count = starts->len - 1;
        /* Restoring them all is tried once, at the very start. */
        size = MIN(size, by_write && size == G_MAXUINT ? count : count / 2);
        for (guint i = 0; size && i < count && may_go_on(minimiser); i += size)
            try_restoring(minimiser, g_array_index(starts, guint, i),
                          g_array_index(starts, guint, MIN(i + size, count)));
        if (size <= 1)
            return;
    }
}

VmqCrashState *vmq_power_minimise(const VmqPowerTest *test, VmqChecker *checker, const VmqPowerCheck *failed)
{
    g_return_val_if_fail(failed->error, NULL);
    Minimiser minimiser = {checker,
                           failed->recording,
                           vmq_error_code(failed->error),
                           vmq_crash_state_copy(failed->state),
                           MOST_CHECKS,
                           vmq_test_run_limit(test->run, MOST_TIME)};
    minimise_by(&minimiser, TRUE);
    minimise_by(&minimiser, FALSE);
    return minimiser.best;
}
