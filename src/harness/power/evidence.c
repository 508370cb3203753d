/* Keeps a state's output, machine and replay, and puts its failure in the result. */
#include "src/harness/power/evidence.h"

#include "src/harness/power/check/open-state.h"
#include "src/harness/power/explain.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/replay/replay-save.h"
#include "src/machine/quota.h"

void vmq_power_keep_output(VmqPowerTest *test, const VmqPowerCheck *check)
{
    g_string_append_len(test->run->output.text, check->output->str, (gssize)check->output->len);
}

void vmq_power_keep_machine(VmqPowerTest *test, const VmqPowerCheck *check)
{
    VmqTestRun *run = test->run;
    if (!run->options->keep)
        return;
    g_autoptr(VmqGuest) guest = NULL;
    g_autoptr(GError) error = NULL;
    run->deadline = VMQ_FOREVER;
    /* Under a quota it could wait for the run's own for ever, so it takes that one's place in the artifacts.
     */
    const gboolean replaces = vmq_quota_is_capped();
    if (replaces)
        vmq_power_discard_machine(run);
    const gboolean mounted = vmq_power_open_state(test, check, VMQ_LIFETIME_KEPT, &guest, &error);
    if (guest)
        run->kept = g_strdup(guest->machine->name);
    if (replaces)
        run->guest = g_steal_pointer(&guest);
    const char *noun = vmq_power_check_noun(check);
    if (!mounted)
        vmq_test_result_note(run->result, "%s %s is on %s, but: %s", noun, check->id,
                             test->plan->root ? "the machine's disks" : "the disk vmq-data", error->message);
    else if (test->plan->root)
        vmq_test_result_note(run->result, "%s %s has booted, before any check: vmq shell %s", noun, check->id,
                             run->kept);
    else
        vmq_test_result_note(
            run->result, "%s %s is at " VMQ_POWER_DIR ", before any check: vmq shell %s --cwd " VMQ_POWER_DIR,
            noun, check->id, run->kept);
}

const char *vmq_power_keep_replay(VmqPowerTest *test, const VmqPowerCheck *shown)
{
    g_auto(GStrv) names = vmq_replay_saved_names(test->plan);
    const VmqArtifactDir *dir = vmq_test_run_open_artifacts(test->run, (const char *const *)names);
    if (!dir)
        return NULL;
    test->run->result->power->has_replay = TRUE;
    g_autoptr(GError) error = NULL;
    if (!vmq_replay_save(test, shown, dir->staging->dir, &error)) {
        vmq_test_result_note(test->run->result, "this cannot be replayed: %s", error->message);
        return NULL;
    }
    return dir->path;
}

gboolean vmq_power_fail_with(VmqPowerTest *test, const VmqPowerCheck *failed, GError **error)
{
    test->run->blame = VMQ_BLAME_GUEST;
    vmq_power_keep_output(test, failed);
    test->run->result->power->failure = vmq_power_describe(failed);
    vmq_power_keep_machine(test, failed);
    return vmq_power_explain(failed, error);
}

gboolean vmq_power_require_pass(VmqPowerTest *test, const VmqPowerCheck *check, GError **error)
{
    g_assert(check->done);
    if (vmq_power_check_has_failed(check))
        return vmq_power_fail_with(test, check, error);
    if (check->error)
        return vmq_fail_as(error, vmq_error_code(check->error), check->error);
    return TRUE;
}
