/* Tells a boot that has failed from a slow one, and follows a guest through its reboots. */
#include "src/harness/power/boot.h"

#include "guests/link/guest-path.h"
#include "src/base/default-timeouts.h"
#include "src/base/platform-process.h"
#include "src/harness/result.h"
#include "src/session/files/transfer.h"
#include "src/session/usable.h"

#include <signal.h>
#include <sys/stat.h>

/* A boot gets this many times what the finished workload's took. */
#define BOOT_TIME_FACTOR 6
/* In the work directory. */
#define FILES_MARKER ".vmq-put"
#define STATUS_GOING_DOWN 75
#define STATUS_OF_SIGNAL(signal) (128 + (signal))
/* What init gets in place of the probe, if that cannot be run. */
#define BLIND_TIME VMQ_SECONDS(5)
/* `reboot` only asks init, which takes a moment to act. Many short sleeps give it its turns however slow the
 * host is. logind can hold a reboot back, for an inhibitor or until a set time. Its $0 is the status for a
 * guest that is going down. */
#define PROBE \
    "for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; done; " \
    "if [ -d /run/systemd/system ]; then " \
    "[ ! -e /run/systemd/shutdown/scheduled ] || exit $0; " \
    "case $(busctl --auto-start=no get-property org.freedesktop.login1 /org/freedesktop/login1 " \
    "org.freedesktop.login1.Manager PreparingForShutdown; systemctl is-system-running) in " \
    "*true* | *stopping*) exit $0;; esac; fi 2>/dev/null"

static gboolean has_files(const VmqPowerTest *test)
{
    return test->puts.count > 0 || test->programs.count > 0;
}

gboolean vmq_power_note_files(const VmqPowerTest *test, VmqGuest *guest, gint64 deadline, GError **error)
{
    return !has_files(test) || vmq_job_run_quietly(guest, ": >" FILES_MARKER, deadline, error);
}

/* To copy them again would mend what the cut has done to them. But a state may boot into another root. */
static gboolean put_files_if_absent(const VmqPowerTest *test, VmqGuest *guest, gint64 deadline,
                                    GError **error)
{
    g_autofree char *path = vmq_guest_path(vmq_guest_system(guest)->work_dir, FILES_MARKER);
    g_autoptr(GBytes) marker = has_files(test) ? vmq_guest_read(guest, path, VMQ_MIB, deadline, NULL) : NULL;
    /* This one also holds back the later commands on a machine that is kept. */
    g_autofree char *filled = vmq_machine_path(guest->machine, VMQ_FILE_FILLED);
    if (marker && !vmq_file_write(filled, "", 0, error))
        return FALSE;
    return vmq_guest_await_usable(guest, test->plan->user, deadline, error);
}

static GTimeSpan choose_boot_time(const VmqPowerTest *test)
{
    const VmqPowerPlan *plan = test->plan;
    const guint crowding = (plan->jobs + g_get_num_processors() - 1) / g_get_num_processors();
    const GTimeSpan usual = test->usual_boot_time * crowding;
    const gboolean is_replay = test->stored == NULL;
    if (VMQ_IS_GIVEN(plan, check_timeout) && usual)
        return MAX(plan->check_timeout, 2 * usual);
    /* A replay may be on a much slower host. */
    if (!usual || is_replay)
        return MAX(test->boot_time, BOOT_TIME_FACTOR * usual);
    return MAX(VMQ_LEAST_CHECK_TIME, BOOT_TIME_FACTOR * usual);
}

static gint64 measure_console(const VmqGuest *guest)
{
    g_autofree char *path = vmq_machine_path(guest->machine, VMQ_FILE_SERIAL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* The part of @span, which began at @before, in which the host did not keep QEMU waiting for a CPU. */
static GTimeSpan count_fair_time(const VmqGuest *guest, VmqProcessUsage before, GTimeSpan span)
{
    const VmqProcessUsage after = vmq_process_usage(guest->state->start.pid);
    const GTimeSpan starved = CLAMP(after.starved - before.starved, 0, span);
    const GTimeSpan running = CLAMP(after.running - before.running, 0, span);
    return MAX(span - starved, running);
}

/* A guest that still prints may be repairing a file system, or counting down to a fallback. */
static gboolean await_ready(const VmqPowerTest *test, VmqGuest *guest, GError **error)
{
    const GTimeSpan half = choose_boot_time(test) / 2;
    const gint64 latest =
        VMQ_IS_GIVEN(test->plan, check_timeout) ? g_get_monotonic_time() : vmq_deadline_after(VMQ_BOOT_TIME);
    vmq_watch_catch_up(guest->watch);
    for (GTimeSpan left = 2 * half;;) {
        const GTimeSpan span = MAX(MIN(left, half), VMQ_SECONDS(1));
        const gint64 printed = measure_console(guest);
        const VmqProcessUsage usage = vmq_process_usage(guest->state->start.pid);
        g_autoptr(GError) cause = NULL;
        if (vmq_guest_await_ready(guest, vmq_test_run_limit(test->run, span), &cause))
            return TRUE;
        left -= count_fair_time(guest, usage, span);
        if (measure_console(guest) != printed && !vmq_deadline_passed(latest))
            left = MAX(left, half);
        if (!vmq_error_is(cause, VMQ_ERROR_TIMED_OUT) || vmq_deadline_passed(test->run->deadline) ||
            left <= 0)
            return vmq_fail_as(error, vmq_error_code(cause), cause);
    }
}

/* NULL if @cause is not the guest's doing. */
static const char *describe_end(const GError *cause)
{
    switch (vmq_error_code(cause)) {
    case VMQ_ERROR_TIMED_OUT:
        return "it did not reach its agent";
    case VMQ_ERROR_PANICKED:
        return "its kernel panicked";
    case VMQ_ERROR_BOOT_FAILED:
        return "it resets again and again";
    case VMQ_ERROR_POWERED_OFF:
        return "it powered off";
    case VMQ_ERROR_SETUP_FAILED:
    case VMQ_ERROR_CLOUD_INIT_FAILED:
        return cause->message;
    default:
        return vmq_result_reason(cause) ? cause->message : NULL;
    }
}

gboolean vmq_power_await_boot(const VmqPowerTest *test, VmqGuest *guest, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (await_ready(test, guest, &cause) &&
        put_files_if_absent(test, guest, vmq_test_run_limit(test->run, VMQ_BOOT_TIME), &cause))
        return TRUE;
    vmq_guest_excuse_if_frozen(guest, &cause);
    const char *end = describe_end(cause);
    if (!end || (vmq_error_is(cause, VMQ_ERROR_TIMED_OUT) && vmq_deadline_passed(test->run->deadline)))
        return vmq_fail_as(error, vmq_error_code(cause), cause);
    vmq_fail(error, VMQ_ERROR_STATE_UNBOOTABLE, "the machine did not boot: %s", end);
    return vmq_watch_add_evidence(guest->watch, error);
}

static gboolean is_up(const VmqGuest *guest)
{
    return guest->state->ready && !guest->state->shutting_down;
}

/* Follows the guest's events for @time, or until it goes down. */
static void look_on(VmqGuest *guest, GTimeSpan time, gint64 deadline)
{
    const gint64 end = MIN(deadline, vmq_deadline_after(time));
    const gboolean was_up = is_up(guest);
    while (is_up(guest) == was_up && vmq_watch_wait(guest->watch, NULL, 0, end))
        vmq_watch_catch_up(guest->watch);
}

static gboolean is_sign_of_shutdown(int status)
{
    return status == STATUS_GOING_DOWN || status == STATUS_OF_SIGNAL(SIGTERM) ||
           status == STATUS_OF_SIGNAL(SIGKILL) || status == STATUS_OF_SIGNAL(SIGHUP);
}

/* An update may have broken the shell, so any other status only means that the probe could not tell. */
gboolean vmq_power_await_calm(VmqGuest *guest, gint64 deadline, GError **error)
{
    const char *const argv[] = {"/bin/sh", "-c", PROBE, G_STRINGIFY(STATUS_GOING_DOWN), NULL};
    const VmqJobSpec spec = {.command = {.argv = argv, .cwd = "/"}, .is_own_script = TRUE};
    g_debug("%s: waiting to see whether the guest reboots", guest->machine->name);
    for (;;) {
        if (!vmq_guest_await_ready(guest, deadline, error))
            return FALSE;
        g_autoptr(GError) cause = NULL;
        int status = STATUS_GOING_DOWN;
        if (!vmq_job_run(guest, &spec, deadline, &status, &cause) &&
            !vmq_error_is(cause, VMQ_ERROR_REBOOTED) && !vmq_error_is(cause, VMQ_ERROR_AGENT_LOST))
            return vmq_fail_as(error, vmq_error_code(cause), cause);
        vmq_watch_catch_up(guest->watch);
        if (status != 0)
            look_on(guest, is_sign_of_shutdown(status) ? VMQ_SECONDS(1) : BLIND_TIME, deadline);
        if (!is_sign_of_shutdown(status) && is_up(guest))
            return TRUE;
    }
}
