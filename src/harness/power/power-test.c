/* The order of a power test's steps, and of a replay's. */
#include "src/harness/power/power-test.h"

#include "images/programs/stage.h"
#include "src/base/default-timeouts.h"
#include "src/base/spawn.h"
#include "src/harness/power/check/checker.h"
#include "src/harness/power/check/fresh-check.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/evidence.h"
#include "src/harness/power/explore/explore.h"
#include "src/harness/power/machine.h"
#include "src/harness/power/record/record.h"
#include "src/harness/power/record/runner.h"
#include "src/imaging/first-use.h"
#include "src/session/files/programs.h"

#include <string.h>

/* On a very slow host, later machines get this many times what the first took. */
#define BOOT_TIME_FACTOR 3
#define REPLAY_CHECK_TIME (2 * VMQ_LEAST_CHECK_TIME)

/* A shared machine hides them, and a check that they lack something would pass there. */
static gboolean names_disks(const char *line)
{
    return line && (strstr(line, "VMQ_DISKS") || strstr(line, "/dev/vd"));
}

static VmqPowerTest begin_test(const VmqTestOptions *options, const VmqPowerPlan *plan, const char *image)
{
    VmqTestRun *run = vmq_test_run_new(options);
    run->result->image = g_strdup(image);
    run->result->power = vmq_power_findings_new(vmq_power_fs_name(plan));
    return (VmqPowerTest){.run = run,
                          .plan = plan,
                          .image = image,
                          .recordings = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_recording_free),
                          .isolates = plan->isolate || plan->root || names_disks(plan->check) ||
                                      names_disks(plan->recover),
                          .boot_time = VMQ_BOOT_TIME,
                          .checks = g_ptr_array_new_with_free_func((GDestroyNotify)vmq_power_check_free)};
}

static VmqTestResult *finish_test(VmqPowerTest *test, const GError *error)
{
    VmqTestResult *result = vmq_test_run_finish(test->run, error);
    g_ptr_array_unref(test->checks);
    g_ptr_array_unref(test->recordings);
    vmq_text_list_clear(&test->puts);
    g_clear_pointer(&test->first_config, vmq_config_free);
    vmq_text_list_clear(&test->programs);
    g_clear_pointer(&test->scratch, vmq_scratch_free);
    return result;
}

VmqMachineRequest vmq_power_test_request(const VmqTestOptions *options, const VmqPowerPlan *plan)
{
    return (VmqMachineRequest){.name = options->name,
                               .image = plan->image,
                               .options = &plan->machine,
                               .lifetime = options->keep ? VMQ_LIFETIME_KEPT : VMQ_LIFETIME_LEASED,
                               .user = plan->user,
                               .test_disk = vmq_power_test_disk(plan, TRUE),
                               .runs_commands = TRUE};
}

static gboolean check_guest(const VmqGuest *guest, GError **error)
{
    if (!vmq_guest_transport(guest)->orders_promises)
        return vmq_fail(error, VMQ_ERROR_NO_AGENT, "'vmq power-test' needs a guest with the agent");
    if (!vmq_guest_system(guest)->can.power_test)
        return vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "'vmq power-test' needs a Linux guest");
    return TRUE;
}

static gboolean make_scratch(VmqPowerTest *test, GError **error)
{
    g_autofree char *parent = vmq_context_make_dir(test->run->options->context, VMQ_POWER_SCRATCH, error);
    if (!parent)
        return FALSE;
    test->scratch = vmq_scratch_new(parent, "", error);
    return test->scratch != NULL;
}

/* Every machine, and a replay, must get the same files, even if the user edits them meanwhile. */
static gboolean freeze_puts(VmqPowerTest *test, GError **error)
{
    g_autofree char *dir = vmq_path(test->scratch->dir, VMQ_POWER_PUT_DIR);
    if (!vmq_dir_make(dir, error))
        return FALSE;
    for (const char *const *path = vmq_text_list_strv(&test->plan->machine.puts); *path; path++) {
        if (!vmq_spawn_run((const char *const[]){"cp", "-RPp", "--", *path, dir, NULL}, NULL, NULL, error))
            return FALSE;
        g_autofree char *name = g_path_get_basename(*path);
        g_autofree char *copy = vmq_path(dir, name);
        vmq_text_list_add(&test->puts, copy);
    }
    return TRUE;
}

static gboolean freeze_programs(VmqPowerTest *test, GError **error)
{
    g_autofree char *dir = vmq_path(test->scratch->dir, VMQ_POWER_PROGRAMS_DIR);
    g_autoptr(GPtrArray) programs =
        vmq_programs_find(test->run->options->context, &test->plan->machine.programs, NULL, error);
    for (guint i = 0; programs && i < programs->len; i++) {
        g_autofree char *copy = vmq_program_freeze(programs->pdata[i], dir, error);
        if (!copy)
            return FALSE;
        vmq_text_list_add(&test->programs, copy);
    }
    return programs != NULL;
}

static gboolean record_and_explore(VmqPowerTest *test, GError **error)
{
    const VmqMachineRequest request = vmq_power_test_request(test->run->options, test->plan);
    if (!vmq_test_run_boot(test->run, &request, error))
        return FALSE;
    if (!check_guest(test->run->guest, error))
        return FALSE;
    test->boot_time = MAX(VMQ_BOOT_TIME, BOOT_TIME_FACTOR * (g_get_monotonic_time() - test->run->began));
    test->first_config = vmq_config_copy(test->run->guest->machine->config);
    if (!make_scratch(test, error) || !freeze_puts(test, error) || !freeze_programs(test, error))
        return FALSE;
    if (!vmq_power_record_first(test, error))
        return FALSE;
    return vmq_power_explore(test, error);
}

VmqTestResult *vmq_power_test_run(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                  const VmqStoredOptions *stored)
{
    g_return_val_if_fail(plan->workload && (plan->check || plan->atomic.count || plan->root), NULL);
    g_return_val_if_fail(plan->states > 0 && plan->jobs > 0, NULL);
    g_return_val_if_fail(stored && stored->values, NULL);
    VmqPowerTest test = begin_test(options, plan, plan->image ? plan->image : VMQ_DEFAULT_IMAGE);
    test.stored = stored;
    g_autoptr(GError) error = NULL;
    record_and_explore(&test, &error);
    return finish_test(&test, error);
}

/* A state of a machine's own disks is only what was written over them. */
static gboolean compare_machines(VmqPowerTest *test, const VmqReplayRequest *request, GError **error)
{
    VmqTestResult *result = test->run->result;
    const VmqMachineRequest machine = vmq_power_test_request(test->run->options, test->plan);
    const gboolean is_same = vmq_replay_matches_image(request->replay, test->run->options->context, &machine);
    if (!is_same && test->plan->root)
        return vmq_fail(
            error, VMQ_ERROR_CHECKSUM_MISMATCH,
            "the image '%s' is not the one on which this was recorded, and --root needs that very one",
            test->image);
    if (test->plan->root && g_strv_contains(request->missing, "disk"))
        return vmq_fail(error, VMQ_ERROR_USAGE,
                        "the recorded run had a --disk that is a file; give each --disk again, unchanged");
    if (!is_same)
        vmq_test_result_note(result, "the image '%s' is not the one on which this was recorded", test->image);
    for (const char *const *name = request->missing; *name; name++)
        vmq_test_result_note(
            result, "the recorded run had a --%s that a replay does not take over; give it again", *name);
    return TRUE;
}

/* A workload that hung or brought the guest down has left nothing on the disks to show that, so it is run
 * again. Returns the check of that run, which the test owns. */
static VmqPowerCheck *run_fault_again(VmqPowerTest *test, const VmqPowerCheck *stored, GError **error)
{
    if (!test->plan->workload) {
        vmq_fail(error, VMQ_ERROR_RECORD_DAMAGED, "the artifacts are damaged: the workload is missing");
        return NULL;
    }
    VmqRecording *recording = vmq_recording_new_like(stored->recording);
    g_ptr_array_add(test->recordings, recording);
    g_autoptr(VmqRunner) runner = vmq_runner_new(test);
    if (!make_scratch(test, error) || !vmq_runner_record(runner, recording, VMQ_RUN_AFRESH, error))
        return NULL;
    if (!vmq_recording_fault_has_fired(recording)) {
        vmq_fail(error, VMQ_ERROR_NOTHING_TO_EXPLORE, "the fault did not fire this time");
        return NULL;
    }
    test->run->guest = vmq_runner_take_wreck(runner);
    VmqPowerCheck *check = vmq_power_check_new(stored->id, recording, vmq_recording_end_state(recording));
    g_ptr_array_add(test->checks, check);
    return check;
}

static gboolean replay(VmqPowerTest *test, const VmqReplayRequest *request, GError **error)
{
    VmqTestRun *run = test->run;
    vmq_test_run_enter(run, "replay", VMQ_FOREVER);
    VmqPowerCheck *check =
        vmq_replay_load(request->replay, test->plan, request->cut, test->recordings, error);
    if (!check)
        return FALSE;
    g_ptr_array_add(test->checks, check);
    if (!compare_machines(test, request, error))
        return FALSE;
    /* They are the replay's own copies, or were given again, so they are not frozen. */
    for (const char *const *path = vmq_text_list_strv(&test->plan->machine.puts); *path; path++)
        vmq_text_list_add(&test->puts, *path);
    for (const char *const *path = vmq_text_list_strv(&test->plan->machine.programs); *path; path++)
        vmq_text_list_add(&test->programs, *path);
    vmq_power_set_check_time(test, REPLAY_CHECK_TIME);
    test->usual_boot_time = request->replay->usual_boot_time;
    test->untraced_because = request->replay->bears_no_tracer ? "did not bear a tracer" : NULL;
    if (vmq_recording_has_fault(check->recording) && check->recording->status < 0)
        check = run_fault_again(test, check, error);
    if (!check)
        return FALSE;
    /* The diagnosis comes first, so that there is one machine at a time. */
    g_autoptr(VmqChecker) checker = vmq_checker_new(test);
    vmq_checker_diagnose(checker, check);
    g_clear_pointer(&checker, vmq_checker_free);
    VmqGuest *guest = vmq_power_check_run(test, check);
    run->guest = guest ? guest : run->guest;
    if (!vmq_power_require_pass(test, check, error))
        return FALSE;
    vmq_power_keep_machine(test, check);
    run->result->summary = g_strdup_printf("%s %s passes", vmq_power_check_noun(check), check->id);
    vmq_test_run_pass(run, "%s", run->result->summary);
    return TRUE;
}

VmqTestResult *vmq_power_test_replay(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                     const VmqReplayRequest *request)
{
    g_return_val_if_fail(request->replay && request->missing, NULL);
    VmqPowerTest test = begin_test(options, plan, plan->image);
    g_autoptr(GError) error = NULL;
    replay(&test, request, &error);
    return finish_test(&test, error);
}

VmqTestResult *vmq_power_test_refuse_replay(const VmqTestOptions *options, const VmqPowerPlan *plan,
                                            const GError *error)
{
    g_return_val_if_fail(error, NULL);
    VmqPowerTest test = begin_test(options, plan, plan->image);
    vmq_test_run_enter(test.run, "replay", VMQ_FOREVER);
    return finish_test(&test, error);
}
