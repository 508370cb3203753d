/* Asks QEMU which node each device has, and swaps those that differ. QEMU's argv plays no part in this, so a
 * saved state loads with or without a fault. */
#include "src/supervisor/failing-disks.h"

#include "src/qemu/failing-disk.h"

typedef struct {
    VmqSupervisor *supervisor;
    VmqQmpReplyFunc done;
    gpointer data;
    GError *error; /* the first */
} Update;

static void on_step(G_GNUC_UNUSED JsonNode *result, const GError *error, gpointer data)
{
    Update *update = data;
    if (error && !update->error)
        update->error = g_error_copy(error);
}

static void finish(G_GNUC_UNUSED JsonNode *result, const GError *error, gpointer data)
{
    g_autofree Update *update = data;
    update->done(NULL, update->error ? update->error : error, update->data);
    g_clear_error(&update->error);
}

/* Takes @arguments. */
static void call(Update *update, const char *command, JsonObject *arguments)
{
    vmq_qmp_call(update->supervisor->qmp, command, arguments, on_step, update);
    json_object_unref(arguments);
}

/* @device is an entry of query-block. */
static const char *node_of(JsonObject *device)
{
    return vmq_json_string(vmq_json_object(device, "inserted"), "node-name");
}

static JsonObject *find_device(JsonNode *listing, const char *node)
{
    JsonArray *devices = JSON_NODE_HOLDS_ARRAY(listing) ? json_node_get_array(listing) : NULL;
    for (guint i = 0; devices && i < json_array_get_length(devices); i++) {
        JsonObject *device = vmq_json_node_object(json_array_get_element(devices, i));
        if (vmq_failing_disk_is_of(node_of(device), node))
            return device;
    }
    return NULL;
}

static void update_disk(Update *update, JsonNode *listing, guint index, VmqDiskState state)
{
    g_autofree char *node = vmq_conditions_disk_node(index);
    g_autofree char *wanted = vmq_failing_disk_name(node, state);
    JsonObject *device = find_device(listing, node);
    if (!device && state != VMQ_DISK_STATE_OK && !update->error)
        vmq_fail(&update->error, VMQ_ERROR_QMP_FAILED, "QEMU has no device for '%s'",
                 vmq_conditions_disk_key(index));
    if (!device || g_str_equal(node_of(device), wanted))
        return;
    update->supervisor->disk_errors_logged &= ~(1U << index);
    if (state != VMQ_DISK_STATE_OK)
        call(update, "blockdev-add", vmq_failing_disk_options(node, state));
    call(update, "qom-set",
         vmq_json_new("path", vmq_json_string(device, "qdev"), "property", "drive", "value", wanted, NULL));
    if (!g_str_equal(node_of(device), node))
        call(update, "blockdev-del", vmq_json_new("node-name", node_of(device), NULL));
}

/* QEMU answers in order, so one more command marks the end. */
static void on_listed(JsonNode *listing, const GError *error, gpointer data)
{
    Update *update = data;
    g_auto(VmqConditions) now = {0};
    if (error || !vmq_conditions_load(&now, update->supervisor->dir, &update->error)) {
        finish(NULL, error, update);
        return;
    }
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        update_disk(update, listing, i, vmq_conditions_device_state(&now, i));
    vmq_qmp_call(update->supervisor->qmp, "query-status", NULL, finish, update);
}

static void begin(VmqSupervisor *supervisor, VmqQmpReplyFunc done, gpointer data)
{
    Update *update = g_new(Update, 1);
    *update = (Update){.supervisor = supervisor, .done = done, .data = data};
    vmq_qmp_call(supervisor->qmp, "query-block", NULL, on_listed, update);
}

/* The command that asked for the start has read the record, under the machine's lock. */
void vmq_supervisor_prepare_disks(VmqSupervisor *supervisor, VmqQmpReplyFunc done)
{
    g_auto(VmqConditions) now = {0};
    vmq_conditions_load(&now, supervisor->dir, NULL);
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++) {
        if (vmq_conditions_device_state(&now, i) != VMQ_DISK_STATE_OK) {
            begin(supervisor, done, supervisor);
            return;
        }
    }
    done(NULL, NULL, supervisor);
}

/* A QEMU that has ended needs no change: the next one starts from the record. */
static void on_changed(G_GNUC_UNUSED JsonNode *result, const GError *error, gpointer request)
{
    vmq_request_answer(request, NULL, vmq_error_is(error, VMQ_ERROR_QMP_CLOSED) ? NULL : error);
}

void vmq_supervisor_change_disks(VmqSupervisor *supervisor, VmqRequest *request)
{
    if (supervisor->pid)
        begin(supervisor, on_changed, request);
    else
        vmq_request_answer(request, NULL, NULL);
}

gboolean vmq_supervisor_repeats_disk_error(VmqSupervisor *supervisor, JsonObject *data)
{
    const char *name = vmq_json_string(data, "node-name");
    if (g_strcmp0(vmq_json_string(data, "action"), "report") != 0)
        return FALSE;
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++) {
        g_autofree char *node = vmq_conditions_disk_node(i);
        if (!vmq_failing_disk_is_of(name, node) || g_str_equal(name, node))
            continue;
        const gboolean repeats = (supervisor->disk_errors_logged & 1U << i) != 0;
        supervisor->disk_errors_logged |= 1U << i;
        return repeats;
    }
    return FALSE;
}
