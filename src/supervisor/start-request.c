/* Reads the members of a start request. Those that it does not know are passed over. */
#include "src/supervisor/start-request.h"

static GArray *parse_logged_disks(JsonObject *body)
{
    GArray *disks = g_array_new(FALSE, FALSE, sizeof(VmqLoggedDisk));
    g_autoptr(GPtrArray) objects = vmq_json_objects(body, "logged");
    for (guint i = 0; i < MIN(objects->len, VMQ_LOG_MOST_DISKS); i++) {
        const char *file = vmq_json_string(objects->pdata[i], "file");
        VmqLoggedDisk disk = {.kind = (VmqLoggedKind)vmq_json_int(objects->pdata[i], "kind", 0)};
        g_strlcpy(disk.file, file ? file : "", sizeof disk.file);
        g_array_append_val(disks, disk);
    }
    return disks;
}

VmqStartRequest *vmq_start_request_parse(JsonObject *body)
{
    VmqStartRequest *start = g_new(VmqStartRequest, 1);
    *start = (VmqStartRequest){
        .argv = vmq_json_strv(body, "argv"),
        .setup = vmq_json_strv(body, "setup"),
        .needs_rtc = vmq_json_int(body, "rtc", -1) >= 0,
        .wake = vmq_wake_read(vmq_json_object(body, "wake")),
        .accel = g_strdup(vmq_json_string(body, "accel")),
        .ssh_user = g_strdup(vmq_json_string(body, "ssh_user")),
        .vnc_password = g_strdup(vmq_json_string(body, "vnc_password")),
        .state = g_strdup(vmq_json_string(body, "state")),
        .booted_command = g_strdup(vmq_json_string(body, "booted")),
        .awake_command = g_strdup(vmq_json_string(body, "awake")),
        .has_agent = vmq_json_bool(body, "agent"),
        .card_model = g_strdup(vmq_json_string(body, "card_model")),
        .has_user_card = vmq_json_bool(body, "user_card"),
        .has_lan_card = vmq_json_bool(body, "lan_card"),
        .is_laptop = vmq_json_bool(body, "laptop"),
        .has_tpm = vmq_json_bool(body, "tpm"),
        .has_writable_share = vmq_json_bool(body, "writable_share"),
        .has_forwards = vmq_json_bool(body, "forwards"),
        .adds_ssh_forward = vmq_json_bool(body, "ssh_forward"),
        .has_relays = vmq_json_bool(body, "relays"),
        .hosts = g_strdup(vmq_json_string(body, "hosts")),
        .logged = parse_logged_disks(body),
        .skip_ram = vmq_json_bool(body, "skip_ram"),
        .state_by_path = vmq_json_bool(body, "state_by_path"),
    };
    vmq_clock_setting_read(&start->clock, body);
    return start;
}

void vmq_start_request_free(VmqStartRequest *start)
{
    g_strfreev(start->argv);
    g_strfreev(start->setup);
    g_free(start->accel);
    g_free(start->card_model);
    g_free(start->ssh_user);
    g_free(start->vnc_password);
    g_free(start->hosts);
    g_array_unref(start->logged);
    g_free(start->state);
    g_free(start->booted_command);
    g_free(start->awake_command);
    g_free(start);
}
