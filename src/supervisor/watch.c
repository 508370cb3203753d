/* Reads the event log whenever the supervisor says that it has grown, and explains a state as an error. */
#include "src/supervisor/watch.h"

#include "src/base/error.h"
#include "src/base/units.h"
#include "src/machine/checkpoint.h"
#include "src/machine/conditions.h"
#include "src/serial/filter.h"
#include "src/supervisor/client.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* How long a machine may be held with no supervisor listening: while one starts, or QEMU dies with one. */
#define HANDOVER_TIME VMQ_SECONDS(3)
#define HANDOVER_CHECK_TIME (5 * G_TIME_SPAN_MILLISECOND)
#define EVIDENCE_BYTES 16384
#define EVIDENCE_LINES 12
#define MOST_OTHERS 3

void vmq_watch_reconnect(VmqWatch *watch)
{
    vmq_fd_close(&watch->notifications);
    watch->notifications = vmq_client_connect(watch->machine, VMQ_CONNECT_WATCH, NULL);
    watch->settled = FALSE;
}

VmqWatch *vmq_watch_new_from_start(const VmqMachine *machine)
{
    g_return_val_if_fail(machine, NULL);
    g_autofree char *path = vmq_machine_path(machine, VMQ_FILE_EVENTS);
    VmqWatch *watch = g_new(VmqWatch, 1);
    *watch = (VmqWatch){.machine = machine, .reader = vmq_event_reader_new(path), .notifications = -1};
    vmq_watch_reconnect(watch);
    return watch;
}

VmqWatch *vmq_watch_new(const VmqMachine *machine)
{
    VmqWatch *watch = vmq_watch_new_from_start(machine);
    vmq_event_reader_free(watch->reader);
    watch->reader = vmq_checkpoint_catch_up(machine->dir, &watch->state, NULL);
    vmq_watch_catch_up(watch);
    watch->traces_events = TRUE;
    return watch;
}

void vmq_watch_free(VmqWatch *watch)
{
    vmq_machine_state_clear(&watch->state);
    vmq_event_reader_free(watch->reader);
    g_clear_pointer(&watch->event, vmq_event_free);
    vmq_fd_close(&watch->notifications);
    g_free(watch);
}

/* The log says that QEMU runs, yet no supervisor listens. Only the lock can tell what is true. */
static VmqEvent *settle(VmqWatch *watch)
{
    g_debug("'%s' has no supervisor: waiting for one, or for its run lock to be free", watch->machine->name);
    const gint64 deadline = vmq_deadline_after(HANDOVER_TIME);
    while (!vmq_client_wait_released(watch->machine, vmq_deadline_after(HANDOVER_CHECK_TIME))) {
        vmq_watch_reconnect(watch);
        if (watch->notifications >= 0)
            return vmq_event_reader_next(watch->reader);
        if (vmq_deadline_passed(deadline)) {
            watch->state.run_state = VMQ_STATE_UNKNOWN;
            watch->state.ready = FALSE;
            watch->settled = TRUE;
            return NULL;
        }
    }
    VmqEvent *late = vmq_event_reader_next(watch->reader);
    if (late)
        return late;
    return vmq_event_new_unseen_exit(G_MAXINT64);
}

const VmqEvent *vmq_watch_next(VmqWatch *watch)
{
    g_clear_pointer(&watch->event, vmq_event_free);
    watch->event = vmq_event_reader_next(watch->reader);
    if (!watch->event && watch->notifications < 0 && !watch->settled) {
        watch->settled = watch->state.run_state == VMQ_STATE_STOPPED;
        if (!watch->settled)
            watch->event = settle(watch);
    }
    /* Another command has started the machine again, so there is a supervisor to look for. */
    if (watch->event && watch->event->kind == VMQ_EVENT_START)
        watch->settled = FALSE;
    if (!watch->event)
        return NULL;
    vmq_machine_state_apply(&watch->state, watch->event);
    if (watch->traces_events)
        g_debug("%s: saw the event %s", watch->machine->name, watch->event->name);
    return watch->event;
}

void vmq_watch_catch_up(VmqWatch *watch)
{
    while (vmq_watch_next(watch))
        continue;
}

gboolean vmq_watch_has_ended(const VmqWatch *watch)
{
    return watch->notifications < 0 && watch->settled;
}

gboolean vmq_watch_wait(VmqWatch *watch, struct pollfd *others, gsize count, gint64 deadline)
{
    g_assert(count <= MOST_OTHERS);
    struct pollfd fds[MOST_OTHERS + 1] = {{.fd = watch->notifications, .events = POLLIN}};
    for (gsize i = 0; i < count; i++)
        fds[i + 1] = (struct pollfd){.fd = others[i].fd, .events = others[i].events};
    if (vmq_deadline_passed(deadline))
        return FALSE;
    poll(fds, count + 1, watch->notifications < 0 && !watch->settled ? 0 : vmq_deadline_poll_ms(deadline));
    for (gsize i = 0; i < count; i++)
        others[i].revents = fds[i + 1].revents;
    if (!fds[0].revents)
        return TRUE;
    char notifications[4096];
    const gssize got = read(watch->notifications, notifications, sizeof notifications);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        vmq_fd_close(&watch->notifications);
    return TRUE;
}

/* The length of @console up to the end of the line that gives a panic's cause; all of it if there is none.
 * The dump that follows would push that line out, or not, by how much of it had been printed. */
static gsize measure_up_to_panic(const char *console, gsize size)
{
    static const char cause[] = "] Kernel panic - not syncing";
    const char *const end = console + size;
    const char *last = end;
    for (const char *at = console; (at = memmem(at, end - at, cause, strlen(cause))); at++)
        last = at;
    const char *newline = memchr(last, '\n', end - last);
    return newline ? (gsize)(newline - console) : size;
}

static void add_last_lines(const VmqWatch *watch, const char *file, const char *title, GError **error)
{
    g_autofree char *path = vmq_machine_path(watch->machine, file);
    g_autoptr(GBytes) tail = vmq_file_tail(path, EVIDENCE_BYTES);
    gsize size = 0;
    const char *text = g_bytes_get_data(tail, &size);
    if (size && watch->state.outcome == VMQ_OUTCOME_PANIC)
        size = measure_up_to_panic(text, size);
    g_autofree char *lines = vmq_filter_last_lines(text, size, EVIDENCE_LINES);
    vmq_error_detail(error, title, lines);
}

gboolean vmq_watch_add_evidence(const VmqWatch *watch, GError **error)
{
    if (watch->state.outcome != VMQ_OUTCOME_HOST_ERROR)
        vmq_conditions_add_disk_faults(watch->machine, error);
    add_last_lines(watch, VMQ_FILE_SERIAL, "the console's last lines", error);
    add_last_lines(watch, VMQ_FILE_QEMU_LOG, "QEMU said", error);
    return FALSE;
}

VmqEnding vmq_outcome_ending(VmqOutcome outcome)
{
    static const VmqEnding endings[] = {
        [VMQ_OUTCOME_NONE] = {VMQ_ERROR_NOT_RUNNING, "is not running"},
        [VMQ_OUTCOME_POWEROFF] = {VMQ_ERROR_POWERED_OFF, "powered off"},
        [VMQ_OUTCOME_HIBERNATE] = {VMQ_ERROR_HIBERNATED, "hibernated"},
        [VMQ_OUTCOME_PANIC] = {VMQ_ERROR_PANICKED, "panicked"},
        [VMQ_OUTCOME_CRASH] = {VMQ_ERROR_KILLED, "was crashed"},
        [VMQ_OUTCOME_KILLED] = {VMQ_ERROR_KILLED, "was killed"},
        [VMQ_OUTCOME_HOST_ERROR] = {VMQ_ERROR_HOST_ERROR, "was stopped by a fault of the host"},
    };
    return endings[outcome];
}

static gboolean explain_outcome(const VmqWatch *watch, GError **error)
{
    const VmqEnding ending = vmq_outcome_ending(watch->state.outcome);
    const char *cause = watch->state.cause;
    vmq_fail(error, ending.code, "machine '%s' %s%s%s", watch->machine->name, ending.what, cause ? ": " : "",
             cause ? cause : "");
    return vmq_watch_add_evidence(watch, error);
}

gboolean vmq_watch_explain(const VmqWatch *watch, GError **error)
{
    const VmqMachineState *state = &watch->state;
    const char *name = watch->machine->name;
    if (state->run_state == VMQ_STATE_UNKNOWN) {
        vmq_fail(error, VMQ_ERROR_UNRESPONSIVE, "machine '%s' does not answer", name);
        return vmq_error_hint(error, "'vmq crash %s' ends it, and keeps its disks", name);
    }
    if (state->outcome != VMQ_OUTCOME_NONE || state->run_state == VMQ_STATE_STOPPED)
        return explain_outcome(watch, error);
    if (state->run_state == VMQ_STATE_SUSPENDED) {
        vmq_fail(error, VMQ_ERROR_SUSPENDED, "machine '%s' is asleep", name);
        return vmq_error_hint(error, "wake it with 'vmq wake %s'", name);
    }
    if (state->run_state == VMQ_STATE_PAUSED) {
        vmq_fail(error, VMQ_ERROR_PAUSED, "machine '%s' is paused", name);
        return vmq_error_hint(error, "let it go on with 'vmq up %s'", name);
    }
    if (state->start.over_ssh) {
        vmq_fail(error, VMQ_ERROR_SSH_FAILED, "cannot use '%s' over ssh: %s", name,
                 state->setup_problem ? state->setup_problem : "the connection was lost");
        return vmq_conditions_add_disk_faults(watch->machine, error);
    }
    if (state->setup_problem) {
        vmq_fail(error, VMQ_ERROR_SETUP_FAILED, "the agent could not set '%s' up: %s", name,
                 state->setup_problem);
        return vmq_conditions_add_disk_faults(watch->machine, error);
    }
    vmq_fail(error, VMQ_ERROR_AGENT_LOST, "the agent in '%s' went away", name);
    return vmq_watch_add_evidence(watch, error);
}
