/* Takes one state at a time through an inspector, and replaces an inspector that has broken. */
#include "src/harness/power/check/checker.h"

#include "src/harness/power/check/fault-diagnosis.h"
#include "src/harness/power/check/fresh-check.h"
#include "src/harness/power/check/inspector.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/trace/diagnose.h"
#include "src/harness/power/trace/exposure.h"
#include "src/machine/quota.h"

struct VmqChecker {
    const VmqPowerTest *test;
    VmqInspector *inspector; /* NULL while it has none */

    /* The first check that has failed in a fresh machine of its own, and that machine; or NULL. */
    const VmqPowerCheck *failed;
    VmqGuest *witness;
};

VmqChecker *vmq_checker_new(const VmqPowerTest *test)
{
    VmqChecker *checker = g_new(VmqChecker, 1);
    *checker = (VmqChecker){.test = test};
    return checker;
}

static void drop_inspector(VmqChecker *checker)
{
    g_clear_pointer(&checker->inspector, vmq_inspector_free);
}

void vmq_checker_free(VmqChecker *checker)
{
    drop_inspector(checker);
    g_clear_pointer(&checker->witness, vmq_guest_free);
    g_free(checker);
}

gboolean vmq_checker_has_machine(const VmqChecker *checker)
{
    return checker->inspector != NULL;
}

void vmq_checker_make_room(VmqChecker *checker)
{
    if (!vmq_quota_is_capped())
        return;
    drop_inspector(checker);
    g_clear_pointer(&checker->witness, vmq_guest_free);
}

VmqGuest *vmq_checker_take_witness(VmqChecker *checker, const VmqPowerCheck *failed)
{
    if (checker->failed != failed)
        g_clear_pointer(&checker->witness, vmq_guest_free);
    return g_steal_pointer(&checker->witness);
}

static gboolean obtain_inspector(VmqChecker *checker, GError **error)
{
    if (!checker->inspector)
        checker->inspector = vmq_inspector_new(checker->test, error);
    return checker->inspector != NULL;
}

static void release(VmqChecker *checker)
{
    if (checker->inspector && !vmq_inspector_release(checker->inspector, NULL))
        drop_inspector(checker);
}

static gboolean check_atomic(VmqChecker *checker, VmqPowerCheck *check, GError **error)
{
    g_auto(GStrv) paths = vmq_power_atomic_paths(checker->test->plan);
    g_autoptr(VmqListing) found = vmq_listing_new();
    for (char **path = paths; *path; path++)
        if (!vmq_inspector_list(checker->inspector, *path, TRUE, found, error))
            return FALSE;
    return vmq_power_check_atomic(check, found, error);
}

/* Runs the @line of --recover or --check, if there is one. If that fails, so does this, with @code. */
static gboolean run_command(VmqChecker *checker, const char *line, const VmqPowerCheck *check,
                            VmqErrorCode code, GError **error)
{
    guint64 status = 0;
    if (line && !vmq_inspector_run(checker->inspector, line, check, &status, error))
        return FALSE;
    if (status != 0)
        return vmq_fail(error, code, "%s exited with status %" G_GUINT64_FORMAT,
                        code == VMQ_ERROR_CHECK_FAILED ? "--check" : "--recover", status);
    return TRUE;
}

static gboolean inspect(VmqChecker *checker, VmqPowerCheck *check, VmqTwinFunc find_twin, gpointer data,
                        GError **error)
{
    const VmqPowerPlan *plan = checker->test->plan;
    guint64 digest = 0;
    if (!vmq_inspector_mount(checker->inspector, check, &digest, error))
        return FALSE;
    if (!digest)
        return vmq_fail(error, VMQ_ERROR_MOUNT_FAILED, "the disk did not mount");
    check->same_as = find_twin ? find_twin(check, digest, data) : NULL;
    if (check->same_as)
        return TRUE;
    if (!run_command(checker, plan->recover, check, VMQ_ERROR_RECOVER_FAILED, error))
        return FALSE;
    if (plan->atomic.count && !check_atomic(checker, check, error))
        return FALSE;
    return run_command(checker, plan->check, check, VMQ_ERROR_CHECK_FAILED, error);
}

static gboolean is_refusal(const GError *error)
{
    return vmq_error_is(error, VMQ_ERROR_CHECK_FAILED) || vmq_error_is(error, VMQ_ERROR_MOUNT_FAILED) ||
           vmq_error_is(error, VMQ_ERROR_RECOVER_FAILED);
}

/* A state that does not boot can take minutes to show that, so its machine is kept for the artifacts. */
static void check_afresh(VmqChecker *checker, VmqPowerCheck *check)
{
    const VmqPowerPlan *plan = checker->test->plan;
    vmq_checker_make_room(checker);
    g_autoptr(VmqGuest) guest = vmq_power_check_run(checker->test, check);
    if (plan->root && !checker->witness && vmq_power_check_has_failed(check)) {
        checker->failed = check;
        checker->witness = g_steal_pointer(&guest);
    }
}

void vmq_checker_cover(VmqChecker *checker, VmqPowerCheck *check, VmqTwinFunc find_twin, gpointer data)
{
    if (checker->test->isolates || check->recording->mishap) {
        check_afresh(checker, check);
        return;
    }
    vmq_power_check_reset(check);
    if (obtain_inspector(checker, &check->error)) {
        const gint64 began = g_get_monotonic_time();
        if (inspect(checker, check, find_twin, data, &check->error) || is_refusal(check->error))
            release(checker);
        else
            drop_inspector(checker);
        check->duration = g_get_monotonic_time() - began;
    }
    check->done = !check->same_as;
    check->is_suspect = check->error != NULL;
    if (check->error)
        g_debug("the cut '%s' is suspect: %s", check->id, check->error->message);
}

void vmq_checker_try(VmqChecker *checker, VmqPowerCheck *check)
{
    vmq_checker_cover(checker, check, NULL, NULL);
    if (check->is_suspect && !is_refusal(check->error))
        check_afresh(checker, check);
    if (checker->failed == check)
        g_clear_pointer(&checker->witness, vmq_guest_free);
}

/* A state that is mounted for its diagnosis. */
typedef struct {
    VmqChecker *checker;
    const VmqPowerCheck *check;
    gboolean is_watched;
} Examination;

/* If the guest cannot say, nothing is claimed to be lost. */
static gboolean has_bytes(const char *path, const VmqFsCall *write, gpointer data)
{
    VmqChecker *checker = ((const Examination *)data)->checker;
    guint64 hash = write->hash;
    if (checker->inspector &&
        !vmq_inspector_hash(checker->inspector, path, write->offset, write->hashed, &hash, NULL))
        drop_inspector(checker);
    return hash == write->hash;
}

static gboolean was_opened(guint64 inode, gpointer data)
{
    Examination *examination = data;
    VmqChecker *checker = examination->checker;
    if (checker->inspector && !examination->is_watched &&
        !vmq_inspector_watch_checker(checker->inspector, examination->check, NULL))
        drop_inspector(checker);
    examination->is_watched = TRUE;
    gboolean answer = FALSE;
    if (checker->inspector && !vmq_inspector_was_opened(checker->inspector, inode, &answer, NULL))
        drop_inspector(checker);
    return answer;
}

/* A checker that needs a fresh machine, or has hung or brought down its own, is not run again for this. */
static gboolean is_worth_watching(const VmqPowerTest *test, const VmqPowerCheck *check)
{
    if (!test->plan->check || test->plan->recover || test->isolates || check->culprit)
        return FALSE;
    return !check->error || is_refusal(check->error);
}

/* Mounts the state, and lists it in @found. FALSE if there is nothing to look at. */
static gboolean open_for_diagnosis(VmqChecker *checker, VmqPowerCheck *check, VmqListing *found)
{
    const VmqPowerPlan *plan = checker->test->plan;
    if (plan->root || check->recording->mishap || vmq_error_is(check->error, VMQ_ERROR_MOUNT_FAILED) ||
        vmq_deadline_passed(checker->test->run->deadline) || !obtain_inspector(checker, NULL))
        return FALSE;
    guint64 digest = 0;
    if (!vmq_inspector_mount(checker->inspector, check, &digest, NULL) || !digest ||
        !vmq_inspector_list(checker->inspector, VMQ_POWER_DIR, FALSE, found, NULL)) {
        drop_inspector(checker);
        return FALSE;
    }
    if (plan->atomic.count && !plan->recover)
        check_atomic(checker, check, NULL);
    return TRUE;
}

void vmq_checker_diagnose(VmqChecker *checker, VmqPowerCheck *check)
{
    const VmqRecording *recording = check->recording;
    if (check->diagnosis || !recording->trace)
        return;
    g_autoptr(VmqListing) found = vmq_listing_new();
    const gboolean is_open = open_for_diagnosis(checker, check, found);
    Examination examination = {.checker = checker, .check = check};
    const VmqCrashScene scene = {.trace = recording->trace,
                                 .cut = check->state->cut,
                                 .promises = recording->first_cut ? 0 : vmq_power_check_promises(check),
                                 .found = found,
                                 .culprit = check->culprit,
                                 .has_stable_inodes = vmq_power_has_stable_inodes(checker->test->plan),
                                 .has_bytes = has_bytes,
                                 .was_opened = is_worth_watching(checker->test, check) ? was_opened : NULL,
                                 .data = &examination};
    if (vmq_recording_has_fault(recording))
        check->diagnosis = vmq_power_diagnose_fault(check, is_open ? &scene : NULL);
    else if (checker->test->plan->root)
        check->diagnosis = vmq_diagnose_exposure(recording->trace, check->state->cut);
    else if (is_open)
        check->diagnosis = vmq_diagnose(&scene);
    if (is_open)
        release(checker);
}
