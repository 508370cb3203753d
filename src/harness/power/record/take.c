/* Arms the fault, runs the tracer, and turns the machine's log into the recording's. */
#include "src/harness/power/record/take.h"

#include "images/crash/disk.h"
#include "src/base/default-timeouts.h"
#include "src/harness/power/boot.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/machine.h"

/* A shell's status for a command that a signal has ended is above this. */
#define LAST_OWN_STATUS 128

/* Takes @request. */
static gboolean ask_supervisor(const VmqGuest *guest, JsonObject *request, GError **error)
{
    g_autoptr(JsonNode) answer =
        vmq_client_request(guest->machine, request, vmq_deadline_after(VMQ_STEP_TIME), error);
    json_object_unref(request);
    return answer != NULL;
}

static gboolean arm(const VmqGuest *guest, VmqFaultPoint fault, GError **error)
{
    if (fault.kind != VMQ_FAULT_WRITE_ERROR && fault.kind != VMQ_FAULT_FLUSH_ERROR)
        return TRUE;
    JsonObject *request = vmq_json_new("op", "fail-request", NULL);
    json_object_set_boolean_member(request, "flush", fault.kind == VMQ_FAULT_FLUSH_ERROR);
    json_object_set_int_member(request, "disk", fault.disk);
    json_object_set_int_member(request, "number", fault.number);
    json_object_set_boolean_member(request, "lasts", fault.lasts);
    return ask_supervisor(guest, request, error);
}

static gboolean run_tracer(VmqTake *take, gboolean is_contained, gint64 deadline, GError **error)
{
    VmqRecording *recording = take->recording;
    const VmqJobSpec spec = vmq_tracer_job(take->tracer, take->test, is_contained);
    if (!arm(take->guest, recording->fault, error))
        return FALSE;
    take->began = vmq_tracer_log_size(take->tracer);
    const gint64 began = g_get_monotonic_time();
    g_autoptr(GError) cause = NULL;
    const gboolean has_run = vmq_job_run(take->guest, &spec, deadline, &recording->status, &cause);
    recording->duration = g_get_monotonic_time() - began;
    take->settled = take->synced = vmq_tracer_log_size(take->tracer);
    if (!vmq_tracer_check(take->tracer, error))
        return FALSE;
    if (has_run)
        return TRUE;
    recording->is_cut_off = vmq_tracer_cut_off(take->tracer);
    return vmq_fail_as(error, vmq_error_code(cause), cause);
}

/* What the next boot does to the files of --atomic is part of the workload. */
static gboolean add_version_after_reboot(VmqTake *take, gint64 deadline, GError **error)
{
    const VmqPowerPlan *plan = take->test->plan;
    if (!plan->atomic.count || take->recording->first_cut || vmq_recording_has_fault(take->recording))
        return TRUE;
    if (!vmq_power_put_program(take->test, take->guest, deadline, error))
        return FALSE;
    g_autofree char *records = vmq_power_list_atomic(plan, take->guest, deadline, error);
    if (records)
        vmq_tracer_add_version(take->tracer, records);
    return records != NULL;
}

/* No system boots from a disk that goes on failing, however it was updated. */
static gboolean end_fault_before_reboot(const VmqTake *take, GError **error)
{
    const VmqRecording *recording = take->recording;
    if (!vmq_recording_has_fault(recording) || !recording->origin->has_rebooted)
        return TRUE;
    return arm(take->guest, (VmqFaultPoint){.kind = recording->fault.kind}, error);
}

/* A reboot ends the command, in whatever way. */
static gboolean run_through_reboots(VmqTake *take, gint64 deadline, GError **error)
{
    VmqRecording *recording = take->recording;
    const gint64 began = g_get_monotonic_time();
    const VmqMachineState *state = take->guest->state;
    g_autofree char *nonce = g_strdup(state->nonce);
    g_autoptr(GError) cause = NULL;
    if (!run_tracer(take, FALSE, deadline, &cause) && !vmq_error_is(cause, VMQ_ERROR_REBOOTED) &&
        !vmq_error_is(cause, VMQ_ERROR_AGENT_LOST))
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    if (cause || recording->status > LAST_OWN_STATUS)
        vmq_tracer_cut_off(take->tracer);
    if (!end_fault_before_reboot(take, error))
        return FALSE;
    if (!vmq_power_await_calm(take->guest, deadline, error))
        return FALSE;
    recording->duration = g_get_monotonic_time() - began;
    recording->has_rebooted = g_strcmp0(nonce, state->nonce) != 0 && !state->same_boot;
    if (!recording->has_rebooted)
        return cause ? vmq_fail_as(error, vmq_error_code(cause), cause) : TRUE;
    if (cause || recording->status > LAST_OWN_STATUS)
        recording->status = 0;
    return add_version_after_reboot(take, deadline, error);
}

gboolean vmq_take_run(VmqTake *take, gboolean is_contained, gint64 deadline, GError **error)
{
    if (take->test->plan->root)
        return run_through_reboots(take, deadline, error);
    return run_tracer(take, is_contained, deadline, error);
}

/* An update may have broken the guest's own programs. A reboot shows that it has not, and takes vmq's away.
 */
static gboolean sync_all(const VmqTake *take, gint64 deadline, GError **error)
{
    if (take->recording->has_rebooted)
        return vmq_job_run_quietly(take->guest, "sync", deadline, error);
    const char *const argv[] = {vmq_power_program(take->test->plan), "sync", NULL};
    int status = 0;
    if (!vmq_job_run(take->guest, &(VmqJobSpec){.command = {.argv = argv, .cwd = "/"}}, deadline, &status,
                     error))
        return FALSE;
    if (status != 0)
        return vmq_fail(error, VMQ_ERROR_GUEST_IO, "the guest could not sync: %s exited with status %d",
                        argv[0], status);
    return TRUE;
}

/* A single error is for the program and its data. What vmq's own unmount writes is the file system's, which
 * need not survive one. No state of a run under a fault comes before that unmount, so such a run needs no
 * sync. */
gboolean vmq_take_close(VmqTake *take, gint64 deadline, GError **error)
{
    const VmqFaultPoint fault = take->recording->fault;
    if (!fault.lasts && !arm(take->guest, (VmqFaultPoint){.kind = fault.kind}, error))
        return FALSE;
    const gboolean is_root = take->test->plan->root;
    const gboolean syncs = is_root || !vmq_recording_has_fault(take->recording);
    if (syncs && !sync_all(take, deadline, error))
        return FALSE;
    take->synced = vmq_tracer_log_size(take->tracer);
    return is_root || vmq_power_unmount(take->guest, deadline, error);
}

static gboolean join_logs(const VmqDiskState *base, const char *from, const char *to, guint64 *shift,
                          GError **error)
{
    g_autoptr(VmqLogWriter) writer = vmq_log_writer_new(to, error);
    if (!writer || !vmq_crash_write_log(base->model, base->state, writer, error))
        return FALSE;
    return vmq_log_writer_append(writer, from, shift, error);
}

gboolean vmq_power_collect_log(const VmqPowerTest *test, VmqGuest *guest, const VmqDiskState *base,
                               VmqRecording *recording, guint64 *shift, GError **error)
{
    static gint logs;
    if (!ask_supervisor(guest, vmq_json_new("op", "end-write-log", NULL), error))
        return FALSE;
    g_autofree char *from = vmq_machine_path(guest->machine, VMQ_FILE_WRITES);
    g_autofree char *to = g_strdup_printf("%s/%d.log", test->scratch->dir, g_atomic_int_add(&logs, 1));
    *shift = 0;
    if (base ? !join_logs(base, from, to, shift, error) : !vmq_file_rename(from, to, error))
        return FALSE;
    return vmq_recording_open_log(recording, test->plan, to, error);
}

gboolean vmq_power_begin_log(const VmqGuest *guest, GError **error)
{
    return ask_supervisor(guest, vmq_json_new("op", "begin-write-log", NULL), error);
}

/* A failed flush that the kernel tells nobody of is taken to have lost nothing, since no program could cope.
 */
gboolean vmq_take_read(VmqTake *take, const VmqDiskState *base, GError **error)
{
    VmqRecording *recording = take->recording;
    recording->drops_unflushed = recording->fault.kind == VMQ_FAULT_FLUSH_ERROR && !recording->fault.lasts &&
                                 vmq_tracer_has_seen_error(take->tracer);
    guint64 shift = 0;
    if (!vmq_power_collect_log(take->test, take->guest, base, recording, &shift, error))
        return FALSE;
    const VmqWriteLog *log = recording->log;
    recording->settled = vmq_write_log_count_at(log, take->settled + shift);
    recording->synced = vmq_write_log_count_at(log, take->synced + shift);
    const guint first = vmq_write_log_count_at(log, take->began + shift);
    recording->model = vmq_crash_model_new(log, first, take->test->plan->sector_size, error);
    return recording->model && vmq_tracer_finish(take->tracer, shift, error);
}
