/* A queue of checks, and the threads that empty it. */
#include "src/harness/power/check/workers.h"

#include "src/harness/power/check/fresh-check.h"

#define PROGRESS_TIME VMQ_SECONDS(5)
/* A new machine is slow at first, so a worker starts one only if the queue has outlasted this. */
#define RECRUITING_TIME VMQ_SECONDS(2)
/* After this many failures that a fresh machine did not confirm, a shared one is of no use to this checker.
 */
#define MOST_FALSE_ALARMS 3

typedef struct {
    VmqWorkers *team;
    VmqChecker *checker;
    GThread *thread;
} Worker;

struct VmqWorkers {
    VmqPowerTest *test;
    Worker *workers;
    guint settled; /* the checks before this are over and done with */

    GMutex lock; /* of the rest */
    GCond changed;
    GHashTable *distinct; /* from a recording, a digest and a count of promises, to the first such check */
    guint next;
    guint done;
    guint failed;
    guint false_alarms;
    const VmqPowerCheck *unreported; /* the first of those, until it has its note */
    gboolean stop;
    gint64 next_progress;
};

VmqWorkers *vmq_workers_new(VmqPowerTest *test)
{
    VmqWorkers *team = g_new(VmqWorkers, 1);
    *team = (VmqWorkers){
        .test = test,
        .workers = g_new0(Worker, test->plan->jobs),
        .distinct = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .next_progress = vmq_deadline_after(PROGRESS_TIME)};
    for (guint i = 0; i < test->plan->jobs; i++)
        team->workers[i] = (Worker){.team = team, .checker = vmq_checker_new(test)};
    g_mutex_init(&team->lock);
    g_cond_init(&team->changed);
    return team;
}

void vmq_workers_free(VmqWorkers *team)
{
    for (guint i = 0; i < team->test->plan->jobs; i++)
        vmq_checker_free(team->workers[i].checker);
    g_free(team->workers);
    g_hash_table_unref(team->distinct);
    g_cond_clear(&team->changed);
    g_mutex_clear(&team->lock);
    g_free(team);
}

VmqChecker *vmq_workers_checker(const VmqWorkers *team)
{
    return team->workers[0].checker;
}

static const VmqPowerCheck *find_twin(const VmqPowerCheck *check, guint64 digest, gpointer data)
{
    VmqWorkers *team = data;
    const guint64 facts[] = {GPOINTER_TO_SIZE(check->recording), digest, vmq_power_check_promises(check)};
    g_autoptr(GBytes) key = g_bytes_new(facts, sizeof facts);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&team->lock);
    const VmqPowerCheck *twin = g_hash_table_lookup(team->distinct, key);
    if (!twin)
        g_hash_table_insert(team->distinct, g_steal_pointer(&key), (gpointer)check);
    return twin;
}

static gboolean ends_the_test(const VmqWorkers *team, const VmqPowerCheck *check)
{
    return check->error && !(team->test->plan->keep_going && vmq_power_check_has_failed(check));
}

/* Needs the lock. */
static void count(VmqWorkers *team, const VmqPowerCheck *finished)
{
    const VmqPowerTest *test = team->test;
    team->done++;
    if (vmq_power_check_has_failed(finished) && !finished->is_suspect)
        team->failed++;
    if (ends_the_test(team, finished) || (team->false_alarms >= MOST_FALSE_ALARMS && !test->isolates))
        team->stop = TRUE;
    if (!vmq_deadline_passed(team->next_progress))
        return;
    team->next_progress = vmq_deadline_after(PROGRESS_TIME);
    vmq_progress(test->run->options->context, "%u of %u states checked, %u failed", team->done,
                 test->checks->len, team->failed);
}

static gboolean has_work(const VmqWorkers *team)
{
    return !team->stop && team->next < team->test->checks->len;
}

/* Counts @finished, which may be NULL, and hands out the next. */
static VmqPowerCheck *take_next(VmqWorkers *team, const VmqPowerCheck *finished)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&team->lock);
    if (finished)
        count(team, finished);
    if (has_work(team))
        return team->test->checks->pdata[team->next++];
    g_cond_broadcast(&team->changed);
    return NULL;
}

/* Returns the fresh machine, or NULL, for the caller to free. */
static VmqGuest *confirm(VmqWorkers *team, VmqPowerCheck *check)
{
    VmqGuest *guest = vmq_power_check_run(team->test, check);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&team->lock);
    if (!check->error && team->false_alarms++ == 0)
        team->unreported = check;
    return guest;
}

static void await_need(VmqWorkers *team)
{
    const gint64 deadline = vmq_deadline_after(RECRUITING_TIME);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&team->lock);
    while (has_work(team) && g_cond_wait_until(&team->changed, &team->lock, deadline))
        continue;
}

static gpointer work(gpointer data)
{
    const Worker *worker = data;
    VmqWorkers *team = worker->team;
    if (worker != team->workers && !team->test->isolates && !vmq_checker_has_machine(worker->checker))
        await_need(team);
    for (VmqPowerCheck *check = take_next(team, NULL); check; check = take_next(team, check)) {
        vmq_checker_cover(worker->checker, check, find_twin, team);
        if (check->is_suspect && team->test->plan->keep_going) {
            vmq_checker_make_room(worker->checker);
            g_autoptr(VmqGuest) guest = confirm(team, check);
        }
    }
    vmq_checker_make_room(worker->checker);
    return NULL;
}

static void run_threads(VmqWorkers *team)
{
    const guint waiting = team->test->checks->len - team->next;
    const guint jobs = MIN(team->test->plan->jobs, waiting);
    g_debug("waiting for %u threads to check %u states", jobs, waiting);
    team->stop = FALSE;
    for (guint i = 0; i < jobs; i++)
        team->workers[i].thread = g_thread_new("check", work, &team->workers[i]);
    for (guint i = 0; i < jobs; i++)
        g_thread_join(team->workers[i].thread);
}

/* The twin may come later, and be suspect still. Then so is this, and the first of a kind is the one that is
 * confirmed and shown, whatever --jobs is. */
static void take_result(VmqPowerCheck *check)
{
    const VmqPowerCheck *twin = check->same_as;
    check->done = twin->done;
    check->error = twin->error ? g_error_copy(twin->error) : NULL;
    check->is_suspect = twin->is_suspect;
    check->culprit = twin->culprit;
    g_string_append_len(check->output, twin->output->str, (gssize)twin->output->len);
}

/* Goes through the checks that have been handed out, in order. FALSE if one of them ends the test. */
static gboolean settle(VmqWorkers *team)
{
    VmqTestRun *run = team->test->run;
    gboolean goes_on = TRUE;
    for (; team->settled < team->next; team->settled++) {
        VmqPowerCheck *check = team->test->checks->pdata[team->settled];
        if (check->same_as)
            take_result(check);
        if (check->is_suspect && !goes_on) {
            vmq_power_check_reset(check);
        } else if (check->is_suspect) {
            check->same_as = NULL;
            g_autoptr(VmqGuest) guest = confirm(team, check);
            if (ends_the_test(team, check) && vmq_power_check_has_failed(check))
                run->guest = g_steal_pointer(&guest);
        }
        goes_on = goes_on && !ends_the_test(team, check);
    }
    return goes_on;
}

static void heed_false_alarms(VmqWorkers *team)
{
    const VmqPowerCheck *first = g_steal_pointer(&team->unreported);
    if (first)
        vmq_test_result_note(
            team->test->run->result,
            "%s %s did not pass in a shared machine, but did in a fresh one, which is what counts",
            vmq_power_check_noun(first), first->id);
    if (team->false_alarms < MOST_FALSE_ALARMS || team->test->isolates)
        return;
    team->test->isolates = TRUE;
    vmq_test_result_note(team->test->run->result,
                         "%u states failed in a shared machine and passed in a fresh one, so the rest had a "
                         "machine each; is the checker repeatable?",
                         team->false_alarms);
}

VmqGuest *vmq_workers_take_witness(VmqWorkers *team, const VmqPowerCheck *failed)
{
    VmqGuest *found = NULL;
    for (guint i = 0; i < team->test->plan->jobs; i++) {
        VmqGuest *witness = vmq_checker_take_witness(team->workers[i].checker, failed);
        found = found ? found : witness;
    }
    return found;
}

gboolean vmq_workers_run(VmqWorkers *team)
{
    g_return_val_if_fail(!team->test->run->guest, FALSE);
    while (team->next < team->test->checks->len) {
        run_threads(team);
        if (!settle(team))
            return FALSE;
        heed_false_alarms(team);
    }
    return TRUE;
}
