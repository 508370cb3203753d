/* What goes into the event log, and what follows when something cannot. */
#include "src/supervisor/record.h"

#include "qmp/migration.h"
#include "src/base/units.h"
#include "src/machine/checkpoint.h"
#include "src/machine/layout.h"
#include "src/supervisor/failing-disks.h"

#include <signal.h>

/* A guest can cause events without end. Of those that nothing rests on, this many are logged at once, and
 * then one in each interval. */
#define SPARE_BURST 1000
#define SPARE_INTERVAL VMQ_SECONDS(60)

/* From the log, since that is what a command would read; the supervisor may know of events that it refused.
 */
static void store_checkpoint(const VmqSupervisor *supervisor)
{
    g_auto(VmqMachineState) state = {0};
    vmq_event_reader_free(vmq_checkpoint_catch_up(supervisor->dir, &state, NULL));
}

static gboolean enter(VmqSupervisor *supervisor, const VmqEvent *event, GError **error)
{
    const gboolean logged = vmq_event_log_append(supervisor->event_log, event, error);
    vmq_machine_state_apply(&supervisor->state, event);
    if (supervisor->control)
        vmq_control_notify(supervisor->control);
    if (supervisor->transport)
        vmq_transport_on_logged(supervisor->transport, event->kind);
    if (++supervisor->events_logged % VMQ_CHECKPOINT_INTERVAL == 0)
        store_checkpoint(supervisor);
    return logged;
}

static VmqEvent *event_of_now(const VmqSupervisor *supervisor, const char *name, JsonObject *data)
{
    return vmq_event_new(name, data, vmq_serial_file_size(supervisor->serial));
}

void vmq_supervisor_give_up(VmqSupervisor *supervisor, const GError *cause)
{
    if (supervisor->gave_up)
        return;
    supervisor->gave_up = supervisor->quitting = TRUE;
    if (supervisor->pid)
        kill(supervisor->pid, SIGKILL);
    g_autoptr(JsonObject) facts =
        vmq_json_new("outcome", vmq_outcome_word(VMQ_OUTCOME_HOST_ERROR), "why", cause->message, NULL);
    g_autoptr(VmqEvent) event = event_of_now(supervisor, vmq_event_name(VMQ_EVENT_KILL), facts);
    enter(supervisor, event, NULL);
}

static gboolean is_spare(const VmqSupervisor *supervisor, const VmqEvent *event)
{
    return !vmq_machine_state_needs(&supervisor->state, event) &&
           vmq_qmp_migration_status(event->name, event->data) == VMQ_MIGRATION_GOING;
}

static gboolean take_allowance(VmqSupervisor *supervisor)
{
    const gint64 now = g_get_monotonic_time();
    const gint64 repaid = MAX(supervisor->spare_repaid, now) + SPARE_INTERVAL;
    if (repaid - now > SPARE_BURST * SPARE_INTERVAL)
        return FALSE;
    supervisor->spare_repaid = repaid;
    supervisor->omitting = FALSE;
    return TRUE;
}

void vmq_supervisor_record(VmqSupervisor *supervisor, const char *name, JsonObject *data)
{
    g_autoptr(VmqEvent) event = event_of_now(supervisor, name, data);
    if (event->kind == VMQ_EVENT_IO_ERROR && vmq_supervisor_repeats_disk_error(supervisor, data))
        return;
    if (is_spare(supervisor, event) && !take_allowance(supervisor)) {
        if (supervisor->omitting)
            return;
        supervisor->omitting = TRUE;
        g_autoptr(JsonObject) facts = vmq_json_new("first", name, NULL);
        vmq_event_free(event);
        event = event_of_now(supervisor, vmq_event_name(VMQ_EVENT_OMITTED), facts);
    }
    g_autoptr(GError) error = NULL;
    if (!enter(supervisor, event, &error))
        vmq_supervisor_give_up(supervisor, error);
}

gboolean vmq_supervisor_open_log(VmqSupervisor *supervisor, GError **error)
{
    g_autofree char *path = vmq_path(supervisor->dir, VMQ_FILE_EVENTS);
    guint64 printed = 0;
    vmq_event_reader_free(vmq_checkpoint_catch_up(supervisor->dir, &supervisor->state, &printed));
    vmq_serial_file_extend(supervisor->serial, printed);
    supervisor->event_log = vmq_event_log_open(path, error);
    if (!supervisor->event_log)
        return FALSE;
    if (supervisor->state.run_state == VMQ_STATE_STOPPED)
        return TRUE;
    /* Once this supervisor listens, commands believe the log, which would name a QEMU that is long gone. */
    g_autoptr(VmqEvent) end = vmq_event_new_unseen_exit(vmq_serial_file_size(supervisor->serial));
    return enter(supervisor, end, error);
}
