/* The one place that names the members of a test's report, which scripts rely on. */
#include "src/harness/test-report.h"

#include <string.h>

static JsonObject *describe_step(const VmqStep *step)
{
    JsonObject *object = vmq_json_new("step", step->name, NULL);
    if (step->cycle)
        json_object_set_int_member(object, "cycle", step->cycle);
    vmq_json_set_seconds(object, "at", step->at);
    vmq_json_set_seconds(object, "seconds", step->duration);
    json_object_set_boolean_member(object, "ok", step->ok);
    vmq_json_set_string(object, "evidence", step->evidence);
    return object;
}

static void add_lists(JsonObject *report, const VmqTestResult *result)
{
    json_object_set_array_member(report, "steps", json_array_new());
    for (guint i = 0; i < result->steps->len; i++)
        vmq_json_append(report, "steps", describe_step(result->steps->pdata[i]));

    JsonArray *notes = json_array_new();
    for (guint i = 0; i < result->notes->len; i++)
        json_array_add_string_element(notes, result->notes->pdata[i]);
    json_object_set_array_member(report, "notes", notes);

    vmq_warnings_init(report);
    for (guint i = 0; i < result->warnings->len; i++) {
        const VmqTestWarning *warning = result->warnings->pdata[i];
        vmq_warn(report, warning->kind, "%s", warning->message);
    }
}

static void set_if_known(JsonObject *report, const char *key, const char *value)
{
    if (value)
        vmq_json_set_string(report, key, value);
}

static void add_sleep_findings(JsonObject *report, const VmqTestResult *result)
{
    const VmqSleepFindings *sleep = result->sleep;
    vmq_json_set_string(report, "state", sleep->state == VMQ_SLEEP_S3 ? "s3" : "s4");
    json_object_set_int_member(report, "cycles", sleep->cycles);
    json_object_set_boolean_member(report, "sleep_tested", sleep->cycles > 0);
    json_object_set_array_member(report, "wakes", json_array_new());
    for (guint i = 0; i < sleep->wakes->len; i++) {
        const VmqCycleWake *entry = &g_array_index(sleep->wakes, VmqCycleWake, i);
        JsonObject *object = json_object_new();
        json_object_set_int_member(object, "cycle", entry->cycle);
        vmq_wake_write(&entry->wake, object);
        vmq_json_append(report, "wakes", object);
    }
    set_if_known(report, "summary", result->summary);
}

static JsonObject *describe_holder(const VmqHolder *holder)
{
    JsonObject *object =
        vmq_json_new("kind", vmq_holder_word(holder ? holder->kind : VMQ_HOLDER_UNKNOWN), NULL);
    if (!holder)
        return object;
    if (holder->pid)
        json_object_set_int_member(object, "pid", holder->pid);
    set_if_known(object, "name", holder->name);
    set_if_known(object, "program", holder->program);
    set_if_known(object, holder->pid ? "mapping" : "path", holder->place);
    return object;
}

static JsonObject *describe_copy(const VmqCopy *copy)
{
    g_autofree char *message = vmq_copy_describe(copy);
    JsonObject *object =
        vmq_json_new("spelling", vmq_spelling_word(copy->spelling), "message", message, NULL);
    json_object_set_int_member(object, "address", (gint64)copy->address);
    json_object_set_boolean_member(object, "split", copy->is_split);
    json_object_set_object_member(object, "holder", describe_holder(copy->holder));
    json_object_set_boolean_member(object, "certain", copy->seen == VMQ_SEEN_THEN);
    if (copy->earlier)
        json_object_set_object_member(object, "earlier_holder", describe_holder(copy->earlier));
    return object;
}

static void add_copies(JsonObject *secret, const char *when, const VmqCopies *copies)
{
    if (!copies)
        return;
    JsonObject *object = json_object_new();
    json_object_set_object_member(secret, when, object);
    json_object_set_int_member(object, "count", (gint64)vmq_copies_count(copies));
    json_object_set_array_member(object, "copies", json_array_new());
    for (guint i = 0; i < copies->listed->len; i++)
        vmq_json_append(object, "copies", describe_copy(&g_array_index(copies->listed, VmqCopy, i)));
}

static JsonObject *describe_secret(const VmqSecret *secret)
{
    JsonObject *object = json_object_new();
    json_object_set_int_member(object, "line", secret->line);
    add_copies(object, "before", secret->before);
    add_copies(object, "asleep", secret->asleep);
    return object;
}

static JsonObject *describe_lost_write(const VmqLostWrite *write)
{
    JsonObject *object = json_object_new();
    json_object_set_int_member(object, "write", write->number);
    json_object_set_int_member(object, "disk", write->disk + 1);
    json_object_set_int_member(object, "offset", (gint64)write->offset);
    json_object_set_int_member(object, "bytes", (gint64)write->bytes);
    json_object_set_int_member(object, "lost_bytes", (gint64)write->lost_bytes);
    return object;
}

static JsonObject *describe_call(const VmqCallFinding *call)
{
    JsonObject *object = vmq_json_new("program", call->program, "call", call->call, "path", call->path, NULL);
    set_if_known(object, "new_path", call->new_path);
    set_if_known(object, "source", call->source);
    json_object_set_int_member(object, "count", call->count);
    vmq_json_set_string(object, "fate", vmq_fate_word(call->fate));
    vmq_json_set_string(object, "note", call->note);
    return object;
}

static void add_diagnosis(JsonObject *parent, const VmqDiagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    JsonObject *object = json_object_new();
    json_object_set_object_member(parent, "diagnosis", object);
    for (guint i = 0; i < diagnosis->files->len; i++) {
        const VmqFileFinding *file = &g_array_index(diagnosis->files, VmqFileFinding, i);
        vmq_json_append(object, "files",
                        vmq_json_new("path", file->path, "lost", vmq_loss_word(file->loss), "message",
                                     file->message, NULL));
    }
    for (guint i = 0; i < diagnosis->calls->len; i++)
        vmq_json_append(object, "calls", describe_call(&g_array_index(diagnosis->calls, VmqCallFinding, i)));
    set_if_known(object, "sequel", diagnosis->sequel);
    vmq_json_set_string(object, "hint", diagnosis->hint);
}

static JsonObject *describe_cause(const VmqCause *cause)
{
    JsonObject *object = json_object_new();
    JsonArray *cuts = json_array_new();
    for (guint i = 0; i < cause->cuts->len; i++)
        json_array_add_string_element(cuts, cause->cuts->pdata[i]);
    json_object_set_array_member(object, "cuts", cuts);
    add_diagnosis(object, cause->diagnosis);
    return object;
}

static JsonObject *describe_fault(const VmqCutFindings *cut)
{
    const VmqFaultPoint fault = cut->fault;
    g_autofree char *message = vmq_fault_describe(fault);
    JsonObject *object = vmq_json_new("kind", vmq_fault_word(fault.kind), "message", message, NULL);
    json_object_set_int_member(object, "number", fault.number);
    if (fault.kind != VMQ_FAULT_FULL)
        json_object_set_int_member(object, "disk", fault.disk + 1);
    json_object_set_boolean_member(object, "lasts", fault.lasts);
    if (cut->status >= 0)
        json_object_set_int_member(object, "status", cut->status);
    return object;
}

static JsonObject *describe_fault_counts(VmqFaultKind kind, const VmqFaultCounts *counts)
{
    JsonObject *object = vmq_json_new("kind", vmq_fault_word(kind), NULL);
    json_object_set_int_member(object, "possible", counts->possible);
    json_object_set_int_member(object, "tried", counts->tried);
    json_object_set_int_member(object, "covered", counts->covered);
    json_object_set_int_member(object, "failed", counts->failed);
    return object;
}

static JsonObject *describe_cut(const VmqCutFindings *cut)
{
    JsonObject *object =
        vmq_json_new("cut", cut->id, "reason", cut->reason, "last_promise", cut->last_promise, NULL);
    if (cut->fault.kind != VMQ_FAULT_CUT)
        json_object_set_object_member(object, "fault", describe_fault(cut));
    set_if_known(object, "first_cut", cut->first_cut);
    json_object_set_int_member(object, "after_writes", cut->after_writes);
    json_object_set_int_member(object, "after_flushes", cut->after_flushes);
    json_object_set_int_member(object, "promises", cut->promises);
    json_object_set_array_member(object, "lost", json_array_new());
    for (guint i = 0; i < cut->lost->len; i++)
        vmq_json_append(object, "lost", describe_lost_write(&g_array_index(cut->lost, VmqLostWrite, i)));
    json_object_set_int_member(object, "pending_writes", cut->pending_writes);
    json_object_set_int_member(object, "lost_writes", cut->lost_writes);
    gsize size = 0;
    const char *output = g_bytes_get_data(cut->output, &size);
    vmq_json_set_bytes(object, "output", size ? output : "", size);
    add_diagnosis(object, cut->diagnosis);
    return object;
}

static JsonObject *describe_states(const VmqStateCounts *states)
{
    JsonObject *object = json_object_new();
    json_object_set_int_member(object, "chosen", states->chosen);
    json_object_set_boolean_member(object, "exact", states->exact);
    json_object_set_double_member(object, "log2_possible", states->log2_possible);
    const gint64 possible = vmq_state_counts_possible(states);
    if (possible < 0)
        json_object_set_null_member(object, "possible");
    else
        json_object_set_int_member(object, "possible", possible);
    json_object_set_int_member(object, "covered", states->covered);
    json_object_set_int_member(object, "checked", states->checked);
    json_object_set_int_member(object, "failed", states->failed);
    return object;
}

static void add_power_findings(JsonObject *report, const VmqTestResult *result)
{
    const VmqPowerFindings *power = result->power;
    if (power->is_recorded) {
        json_object_set_int_member(report, "writes", power->writes);
        json_object_set_int_member(report, "flushes", power->flushes);
        json_object_set_int_member(report, "promises", power->promises);
    }
    if (power->is_explored) {
        json_object_set_object_member(report, "states", describe_states(&power->states));
        json_object_set_int_member(report, "seed", power->states.seed);
        json_object_set_int_member(report, "recordings", power->recordings);
    }
    if (power->second_cuts)
        json_object_set_int_member(report, "second_cuts", power->second_cuts);
    for (VmqFaultKind kind = 0; kind < VMQ_N_FAULT_KINDS; kind++)
        if (power->faults[kind].possible)
            vmq_json_append(report, "faults", describe_fault_counts(kind, &power->faults[kind]));
    for (guint i = 0; i < power->causes->len; i++)
        vmq_json_append(report, "causes", describe_cause(power->causes->pdata[i]));
    for (guint i = 0; i < power->failures->len; i++)
        vmq_json_append(report, "failures", describe_cut(power->failures->pdata[i]));
    set_if_known(report, "summary", result->summary);
    /* A member that is set again later keeps this place. */
    if (power->has_replay) {
        set_if_known(report, "artifacts", result->artifacts);
        set_if_known(report, "rerun", result->rerun);
    }
    if (power->failure) {
        json_object_set_object_member(report, "failure", describe_cut(power->failure));
        add_diagnosis(report, power->failure->diagnosis);
    }
    vmq_json_set_string(report, "image", result->image);
    vmq_json_set_string(report, "fs", power->fs);
}

static GList *list_children(JsonNode *node)
{
    if (JSON_NODE_HOLDS_OBJECT(node))
        return json_object_get_values(json_node_get_object(node));
    if (JSON_NODE_HOLDS_ARRAY(node))
        return json_array_get_elements(json_node_get_array(node));
    return NULL;
}

/* It goes through the JSON and not the struct, so that no member can be forgotten. */
static void redact_node(JsonNode *node, const VmqRedaction *redaction)
{
    g_autoptr(GList) children = list_children(node);
    for (const GList *child = children; child; child = child->next)
        redact_node(child->data, redaction);
    if (json_node_get_value_type(node) != G_TYPE_STRING)
        return;
    g_autofree char *text = json_node_dup_string(node);
    vmq_redaction_apply(redaction, text, strlen(text));
    json_node_set_string(node, text);
}

JsonObject *vmq_test_report_new(const VmqTestResult *result)
{
    g_return_val_if_fail(result, NULL);
    JsonObject *report = vmq_json_new("test", result->test, NULL);
    add_lists(report, result);
    if (result->sleep)
        add_sleep_findings(report, result);
    for (guint i = 0; result->secrets && i < result->secrets->len; i++)
        vmq_json_append(report, "secrets", describe_secret(result->secrets->pdata[i]));
    if (result->power)
        add_power_findings(report, result);
    vmq_verdict_write(result->verdict, result->cause, report);
    vmq_json_set_seconds(report, "seconds", result->duration);
    if (result->machine) {
        vmq_json_set_string(report, "machine", result->machine);
        vmq_json_set_string(report, "image", result->image);
        json_object_set_boolean_member(report, "kept", result->kept);
    }
    set_if_known(report, "rerun", result->rerun);
    set_if_known(report, "artifacts", result->artifacts);
    if (vmq_redaction_is_needed(&result->redaction)) {
        g_autoptr(JsonNode) whole = json_node_init_object(json_node_alloc(), report);
        redact_node(whole, &result->redaction);
    }
    return report;
}
