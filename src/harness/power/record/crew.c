/* A queue of recordings, and the threads that empty it. */
#include "src/harness/power/record/crew.h"

#include "src/machine/quota.h"

/* A shared machine is worth its start for this many runs. */
#define LEAST_RUNS_FOR_MACHINE 4

typedef struct {
    VmqCrew *crew;
    VmqRunner *runner;
    GThread *thread;
} Member;

struct VmqCrew {
    const VmqPowerTest *test;
    Member *members;

    GArray *reruns;
    VmqRunPlace place;
    gint next; /* atomic, as is the next */
    gint stop;
};

static void clear_rerun(gpointer data)
{
    VmqRerun *rerun = data;
    g_clear_pointer(&rerun->recording, vmq_recording_discard);
    g_clear_error(&rerun->error);
    g_clear_pointer(&rerun->wreck, vmq_guest_free);
}

GArray *vmq_reruns_new(void)
{
    GArray *reruns = g_array_new(FALSE, FALSE, sizeof(VmqRerun));
    g_array_set_clear_func(reruns, clear_rerun);
    return reruns;
}

void vmq_reruns_add(GArray *reruns, VmqRecording *recording)
{
    g_array_append_vals(reruns, &(VmqRerun){.recording = recording}, 1);
}

VmqCrew *vmq_crew_new(const VmqPowerTest *test)
{
    VmqCrew *crew = g_new(VmqCrew, 1);
    *crew = (VmqCrew){.test = test, .members = g_new0(Member, test->plan->jobs)};
    for (guint i = 0; i < test->plan->jobs; i++)
        crew->members[i] = (Member){.crew = crew, .runner = vmq_runner_new(test)};
    return crew;
}

void vmq_crew_free(VmqCrew *crew)
{
    for (guint i = 0; i < crew->test->plan->jobs; i++)
        vmq_runner_free(crew->members[i].runner);
    g_free(crew->members);
    g_free(crew);
}

VmqRunner *vmq_crew_runner(const VmqCrew *crew)
{
    return crew->members[0].runner;
}

/* Only under a fault is a command expected to fail. */
static gboolean record_in_shared_machine(VmqRunner *runner, VmqRerun *rerun)
{
    const VmqRecording *recording = rerun->recording;
    g_autoptr(GError) error = NULL;
    if (vmq_runner_record(runner, rerun->recording, VMQ_RUN_SHARED, &error) && !recording->mishap &&
        (recording->status == 0 || vmq_recording_has_fault(recording)))
        return TRUE;
    g_debug("a run in a shared machine went wrong: %s", error ? error->message : "its command failed");
    VmqRecording *again = vmq_recording_new_like(recording);
    vmq_recording_discard(rerun->recording);
    rerun->recording = again;
    return FALSE;
}

static void record(const Member *member, VmqRerun *rerun)
{
    VmqCrew *crew = member->crew;
    if (crew->place == VMQ_RUN_SHARED && record_in_shared_machine(member->runner, rerun))
        return;
    vmq_runner_record(member->runner, rerun->recording, VMQ_RUN_AFRESH, &rerun->error);
    const gboolean ends_test = rerun->error || (rerun->recording->mishap && !crew->test->plan->keep_going);
    g_autoptr(VmqGuest) wreck = vmq_runner_take_wreck(member->runner);
    if (ends_test && !vmq_quota_is_capped())
        rerun->wreck = g_steal_pointer(&wreck);
    if (ends_test)
        g_atomic_int_set(&crew->stop, TRUE);
}

static gpointer work(gpointer data)
{
    const Member *member = data;
    VmqCrew *crew = member->crew;
    while (!g_atomic_int_get(&crew->stop)) {
        const guint index = (guint)g_atomic_int_add(&crew->next, 1);
        if (index >= crew->reruns->len)
            break;
        record(member, &g_array_index(crew->reruns, VmqRerun, index));
    }
    vmq_runner_make_room(member->runner);
    return NULL;
}

void vmq_crew_record(VmqCrew *crew, GArray *reruns, VmqRunPlace place)
{
    const guint useful = place == VMQ_RUN_SHARED ? MAX(reruns->len / LEAST_RUNS_FOR_MACHINE, 1) : reruns->len;
    const guint jobs = MIN(crew->test->plan->jobs, useful);
    g_debug("waiting for %u threads to make %u recordings", jobs, reruns->len);
    crew->reruns = reruns;
    crew->place = place;
    crew->next = 0;
    crew->stop = FALSE;
    for (guint i = 0; i < jobs; i++)
        crew->members[i].thread = g_thread_new("record", work, &crew->members[i]);
    for (guint i = 0; i < jobs; i++)
        g_thread_join(crew->members[i].thread);
}
