/* Follows each machine's events, and keeps the incidents that no line has expected yet. */
#include "src/scenario/incidents.h"

#include "src/harness/warning.h"
#include "src/machine/conditions.h"
#include "src/session/liveness.h"

/* A guest that is silent for this long has hung. */
#define HANG_TIME VMQ_SECONDS(60)

/* One machine of the scenario, followed through all its runs. */
typedef struct {
    VmqMachine *machine;
    VmqEventReader *reader;
    VmqMachineState state;
    VmqIncidentSet caused;    /* by the command that is running */
    VmqIncidentSet announced; /* by an earlier line, for this boot */
    gboolean hung;
} Tracker;

typedef struct {
    VmqIncidentKind kind;
    char *machine; /* NULL for the machine of a test that the line ran */
    const VmqLine *line;
    GError *error;
    gboolean superseded; /* by another of its kind, which is what later lines are about */
} Incident;

struct VmqIncidents {
    const VmqContext *context;
    JsonObject *report;
    GPtrArray *trackers;
    GPtrArray *unexpected; /* Incident, oldest first */
    const VmqLine *line;   /* the last command */
    VmqCall *call;         /* its words, parsed; NULL if they name no command */
};

static void tracker_free(gpointer data)
{
    Tracker *tracker = data;
    vmq_machine_free(tracker->machine);
    vmq_event_reader_free(tracker->reader);
    vmq_machine_state_clear(&tracker->state);
    g_free(tracker);
}

static void incident_free(gpointer data)
{
    Incident *incident = data;
    g_free(incident->machine);
    g_error_free(incident->error);
    g_free(incident);
}

VmqIncidents *vmq_incidents_new(const VmqContext *context, JsonObject *report)
{
    VmqIncidents *incidents = g_new(VmqIncidents, 1);
    *incidents = (VmqIncidents){.context = context,
                                .report = report,
                                .trackers = g_ptr_array_new_with_free_func(tracker_free),
                                .unexpected = g_ptr_array_new_with_free_func(incident_free)};
    return incidents;
}

void vmq_incidents_free(VmqIncidents *incidents)
{
    g_ptr_array_unref(incidents->trackers);
    g_ptr_array_unref(incidents->unexpected);
    g_clear_pointer(&incidents->call, vmq_call_free);
    g_free(incidents);
}

static void add(VmqIncidents *incidents, VmqIncidentKind kind, const char *machine, VmqErrorCode code,
                const char *message)
{
    Incident *incident = g_new(Incident, 1);
    *incident = (Incident){.kind = kind, .machine = g_strdup(machine), .line = incidents->line};
    vmq_fail(&incident->error, code, "%s", message);
    g_ptr_array_add(incidents->unexpected, incident);
}

/* Forgets the incidents of @kinds that @machine has had; with NULL, those of the last command's own machine.
 */
static void forgive(VmqIncidents *incidents, const char *machine, VmqIncidentSet kinds)
{
    for (guint i = incidents->unexpected->len; i-- > 0;) {
        const Incident *incident = incidents->unexpected->pdata[i];
        if (incident->superseded)
            continue;
        if ((kinds & VMQ_INCIDENT_BIT(incident->kind)) && g_strcmp0(incident->machine, machine) == 0 &&
            (machine || incident->line == incidents->line))
            g_ptr_array_remove_index(incidents->unexpected, i);
    }
}

/* @what follows the machine's name in the message. */
static void notice(VmqIncidents *incidents, Tracker *tracker, VmqIncidentKind kind, VmqErrorCode code,
                   const char *what)
{
    const VmqIncidentSet expected = tracker->caused | tracker->announced;
    tracker->announced &= ~VMQ_INCIDENT_BIT(kind);
    if (expected & VMQ_INCIDENT_BIT(kind))
        return;
    const char *name = tracker->machine->name;
    const char *cause = tracker->state.outcome != VMQ_OUTCOME_NONE ? tracker->state.cause : NULL;
    g_autofree char *message =
        g_strdup_printf("machine '%s' %s%s%s", name, what, cause ? ": " : "", cause ? cause : "");
    add(incidents, kind, name, code, message);
}

static void supersede(VmqIncidents *incidents, const char *machine, VmqIncidentKind kind)
{
    for (guint i = 0; i < incidents->unexpected->len; i++) {
        Incident *incident = incidents->unexpected->pdata[i];
        if (incident->kind == kind && g_strcmp0(incident->machine, machine) == 0)
            incident->superseded = TRUE;
    }
}

static void notice_outcome(VmqIncidents *incidents, Tracker *tracker)
{
    static const VmqIncidentKind kinds[] = {
        [VMQ_OUTCOME_POWEROFF] = VMQ_INCIDENT_STOP, [VMQ_OUTCOME_HIBERNATE] = VMQ_INCIDENT_HIBERNATION,
        [VMQ_OUTCOME_PANIC] = VMQ_INCIDENT_PANIC,   [VMQ_OUTCOME_CRASH] = VMQ_INCIDENT_STOP,
        [VMQ_OUTCOME_KILLED] = VMQ_INCIDENT_STOP,   [VMQ_OUTCOME_HOST_ERROR] = VMQ_INCIDENT_STOP};
    const VmqOutcome outcome = tracker->state.outcome;
    const VmqEnding ending = vmq_outcome_ending(outcome);
    supersede(incidents, tracker->machine->name, kinds[outcome]);
    notice(incidents, tracker, kinds[outcome], ending.code, ending.what);
}

static void take_event(VmqIncidents *incidents, Tracker *tracker, const VmqEvent *event)
{
    const VmqOutcome outcome = tracker->state.outcome;
    const VmqRunState state = tracker->state.run_state;
    const gboolean only_printed_panic = tracker->state.panic_is_text && event->kind == VMQ_EVENT_READY;
    vmq_machine_state_apply(&tracker->state, event);
    const char *name = tracker->machine->name;
    if (only_printed_panic)
        forgive(incidents, name, VMQ_INCIDENT_BIT(VMQ_INCIDENT_PANIC));
    if (outcome == VMQ_OUTCOME_NONE && tracker->state.outcome != VMQ_OUTCOME_NONE)
        notice_outcome(incidents, tracker);
    if (state != VMQ_STATE_SUSPENDED && tracker->state.run_state == VMQ_STATE_SUSPENDED)
        notice(incidents, tracker, VMQ_INCIDENT_SLEEP, VMQ_ERROR_SUSPENDED, "went to sleep for good");
    if (event->kind == VMQ_EVENT_WAKEUP)
        forgive(incidents, name, VMQ_INCIDENT_BIT(VMQ_INCIDENT_SLEEP));
    if (event->kind == VMQ_EVENT_RESET &&
        g_strcmp0(vmq_json_string(event->data, "reason"), "guest-reset") == 0)
        notice(incidents, tracker, VMQ_INCIDENT_REBOOT, VMQ_ERROR_REBOOTED, "rebooted");
    if (event->kind == VMQ_EVENT_START || event->kind == VMQ_EVENT_RESET) {
        tracker->announced = 0;
        tracker->hung = FALSE;
    }
}

static gboolean tracks(gconstpointer tracker, gconstpointer name)
{
    return g_str_equal(((const Tracker *)tracker)->machine->name, name);
}

static void track_new_machines(VmqIncidents *incidents)
{
    g_auto(GStrv) names = vmq_machines_list(incidents->context, NULL);
    for (char **name = names; name && *name; name++) {
        if (g_ptr_array_find_with_equal_func(incidents->trackers, *name, tracks, NULL))
            continue;
        Tracker *tracker = g_new0(Tracker, 1);
        tracker->machine = vmq_machine_locate(incidents->context, *name, NULL);
        g_autofree char *path = vmq_machine_path(tracker->machine, VMQ_FILE_EVENTS);
        tracker->reader = vmq_event_reader_new(path);
        g_ptr_array_add(incidents->trackers, tracker);
    }
}

/* A reader keeps its file open, so it still has the last events of a machine that was deleted. */
static void take_events(VmqIncidents *incidents, Tracker *tracker)
{
    for (VmqEvent *event = NULL; (event = vmq_event_reader_next(tracker->reader)); vmq_event_free(event))
        take_event(incidents, tracker, event);
}

static void take_all_events(VmqIncidents *incidents)
{
    track_new_machines(incidents);
    for (guint i = 0; i < incidents->trackers->len; i++)
        take_events(incidents, incidents->trackers->pdata[i]);
}

/* Finds what no event tells: a guest that has hung, and a supervisor that was killed. */
static void probe(VmqIncidents *incidents, Tracker *tracker, gint64 deadline)
{
    if (tracker->hung || tracker->state.run_state == VMQ_STATE_STOPPED)
        return;
    g_autoptr(GError) trouble = NULL;
    g_autoptr(VmqGuest) guest = vmq_guest_open(incidents->context, tracker->machine->name, &trouble);
    if (guest)
        vmq_guest_check_not_hung(guest, MIN(deadline, vmq_deadline_after(HANG_TIME)), &trouble);
    take_events(incidents, tracker);
    tracker->hung = trouble != NULL;
    if (trouble) {
        add(incidents, VMQ_INCIDENT_HANG, tracker->machine->name, vmq_error_code(trouble), trouble->message);
    } else if (guest && guest->state->run_state == VMQ_STATE_STOPPED &&
               tracker->state.run_state != VMQ_STATE_STOPPED) {
        g_autoptr(VmqEvent) unseen = vmq_event_new_unseen_exit(0);
        take_event(incidents, tracker, unseen);
    }
}

/* The machines that the last command is about. The caller frees the array. */
static GPtrArray *concerned(const VmqIncidents *incidents)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; incidents->call && i < incidents->trackers->len; i++) {
        Tracker *tracker = incidents->trackers->pdata[i];
        if (vmq_expectation_concerns(incidents->call, tracker->machine->name))
            g_ptr_array_add(found, tracker);
    }
    return found;
}

static void drop_deleted_machines(VmqIncidents *incidents)
{
    for (guint i = incidents->trackers->len; i-- > 0;) {
        const Tracker *tracker = incidents->trackers->pdata[i];
        if (!vmq_machine_check_exists(tracker->machine, NULL))
            g_ptr_array_remove_index(incidents->trackers, i);
    }
}

void vmq_incidents_before_command(VmqIncidents *incidents, const VmqLine *line, gint64 deadline)
{
    take_all_events(incidents);
    drop_deleted_machines(incidents);
    g_clear_pointer(&incidents->call, vmq_call_free);
    incidents->call = vmq_script_parse_line(line);
    if (!incidents->call->verb || vmq_options_flag(incidents->call->options, "help"))
        g_clear_pointer(&incidents->call, vmq_call_free);
    g_autoptr(GPtrArray) trackers = concerned(incidents);
    for (guint i = 0; i < trackers->len; i++) {
        Tracker *tracker = trackers->pdata[i];
        if (vmq_expectation_hides_hang(incidents->call))
            probe(incidents, tracker, deadline);
        tracker->caused = vmq_expectation_of_effect(incidents->call);
    }
    incidents->line = line;
}

/* A test that a line expects to fail may have done so before it came to the check that the line is about. */
static void notice_in_test(VmqIncidents *incidents, JsonObject *result)
{
    static const struct {
        const char *reason;
        VmqIncidentKind kind;
        VmqErrorCode code;
    } failures[] = {{"panicked", VMQ_INCIDENT_PANIC, VMQ_ERROR_PANICKED},
                    {"powered-off", VMQ_INCIDENT_STOP, VMQ_ERROR_POWERED_OFF},
                    {"hibernated", VMQ_INCIDENT_HIBERNATION, VMQ_ERROR_HIBERNATED},
                    {"no-answer", VMQ_INCIDENT_HANG, VMQ_ERROR_NO_ANSWER},
                    {"rebooted", VMQ_INCIDENT_REBOOT, VMQ_ERROR_REBOOTED},
                    {"never-slept", VMQ_INCIDENT_NO_SLEEP, VMQ_ERROR_NEVER_SLEPT},
                    {"timed-out", VMQ_INCIDENT_TIMEOUT, VMQ_ERROR_TIMED_OUT}};
    const char *reason = vmq_json_string(result, "test") ? vmq_json_string(result, "reason") : NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(failures); i++) {
        if (g_strcmp0(reason, failures[i].reason) != 0)
            continue;
        g_autofree char *message = g_strdup_printf("the test failed with the reason '%s'", reason);
        add(incidents, failures[i].kind, NULL, failures[i].code, message);
    }
}

void vmq_incidents_after_command(VmqIncidents *incidents, const VmqStepEnd *end, gint64 deadline)
{
    take_all_events(incidents);
    notice_in_test(incidents, end->result);
    g_autoptr(GPtrArray) trackers = concerned(incidents);
    for (guint i = 0; i < trackers->len; i++) {
        Tracker *tracker = trackers->pdata[i];
        tracker->caused = 0;
        if (vmq_expectation_timed_out(end))
            probe(incidents, tracker, deadline);
        forgive(incidents, tracker->machine->name, vmq_expectation_of_past(incidents->call, end));
        tracker->announced |= vmq_expectation_of_future(incidents->call, end);
    }
}

void vmq_incidents_after_assertion(VmqIncidents *incidents, const VmqLine *line, const VmqStepEnd *end)
{
    const VmqIncidentSet named = vmq_expectation_of_assertion(line, incidents->call, end);
    forgive(incidents, NULL, named);
    g_autoptr(GPtrArray) trackers = concerned(incidents);
    for (guint i = 0; i < trackers->len; i++)
        forgive(incidents, ((const Tracker *)trackers->pdata[i])->machine->name, named);
}

/* FALSE for an incident that is more than a warning. */
static gboolean warn_of(const VmqIncidents *incidents, const Incident *incident)
{
    static const VmqWarning warnings[] = {[VMQ_INCIDENT_REBOOT] = VMQ_WARNING_UNEXPECTED_REBOOT,
                                          [VMQ_INCIDENT_SLEEP] = VMQ_WARNING_UNEXPECTED_SLEEP,
                                          [VMQ_INCIDENT_NO_SLEEP] = VMQ_WARNING_UNNAMED_FAILURE,
                                          [VMQ_INCIDENT_TIMEOUT] = VMQ_WARNING_UNNAMED_FAILURE};
    if (incident->kind < VMQ_INCIDENT_FIRST_MINOR)
        return FALSE;
    vmq_warn(incidents->report, warnings[incident->kind], "line %u: %s, which no line expected",
             incident->line->number, incident->error->message);
    return TRUE;
}

static void note_disk_faults(const VmqIncidents *incidents)
{
    for (guint i = 0; i < incidents->trackers->len; i++) {
        const VmqMachine *machine = ((const Tracker *)incidents->trackers->pdata[i])->machine;
        g_autofree char *faults = vmq_conditions_list_disk_faults(machine);
        if (!faults)
            continue;
        g_autofree char *note = g_strdup_printf("machine '%s' was set to %s", machine->name, faults);
        json_array_add_string_element(vmq_json_array(incidents->report, "notes"), note);
    }
}

gboolean vmq_incidents_judge(VmqIncidents *incidents, gint64 deadline, const VmqLine **line, GError **error)
{
    take_all_events(incidents);
    drop_deleted_machines(incidents);
    for (guint i = 0; i < incidents->trackers->len; i++)
        probe(incidents, incidents->trackers->pdata[i], deadline);
    /* One guest may have died during the wait for another. */
    take_all_events(incidents);
    const Incident *first = NULL;
    for (guint i = 0; i < incidents->unexpected->len; i++) {
        const Incident *incident = incidents->unexpected->pdata[i];
        if (!warn_of(incidents, incident) && !first)
            first = incident;
    }
    if (!first)
        return TRUE;
    *line = first->line;
    note_disk_faults(incidents);
    return vmq_fail(error, vmq_error_code(first->error), "%s, which no line expected", first->error->message);
}

void vmq_incidents_note(VmqIncidents *incidents, const GError *failure)
{
    take_all_events(incidents);
    note_disk_faults(incidents);
    for (guint i = 0; i < incidents->unexpected->len; i++) {
        const Incident *incident = incidents->unexpected->pdata[i];
        const gboolean is_the_failure =
            incident->line == incidents->line && vmq_error_is(failure, vmq_error_code(incident->error));
        if (is_the_failure || !incident->machine || warn_of(incidents, incident))
            continue;
        g_autofree char *note =
            g_strdup_printf("line %u: %s", incident->line->number, incident->error->message);
        json_array_add_string_element(vmq_json_array(incidents->report, "notes"), note);
    }
}
