/* Gathers QEMU's command line and the agent's settings into one message. */
#include "src/session/start-request.h"

#include "images/iso/iso.h"
#include "qmp/migration.h"
#include "src/base/platform.h"
#include "src/base/text.h"
#include "src/machine/allowed.h"
#include "src/machine/disks.h"
#include "src/session/share-owner.h"
#include "src/session/ssh-keys.h"
#include "src/session/start-clock.h"
#include "src/supervisor/disks/recorder.h"

#include <string.h>

static void add_setting(GStrvBuilder *settings, const char *key, const char *value)
{
    g_autofree char *pair = g_strconcat(key, "=", value, NULL);
    g_strv_builder_add(settings, pair);
}

/* A CD whose label cannot name a directory is there to be mounted by hand. */
static void add_mounts(GStrvBuilder *settings, const VmqMachine *machine)
{
    for (guint i = 0; i < machine->config->options.isos.count; i++) {
        g_autofree char *path = g_strdup_printf("%s/" VMQ_FILE_CD, machine->dir, i + 1);
        g_autofree char *label = vmq_iso_read_label(path, NULL);
        if (label && *label && *label != '.' && !strchr(label, '/'))
            add_setting(settings, "mount", label);
    }
}

static void add_shares(GStrvBuilder *settings, const VmqMachineConfig *config)
{
    g_autoptr(GPtrArray) shares = vmq_config_shares(config);
    const char *work_dir = config->system.work_dir;
    for (guint i = 0; i < shares->len; i++) {
        const VmqShare *share = shares->pdata[i];
        g_autofree char *name = g_path_get_basename(share->path);
        g_autofree char *value = g_strdup_printf("%s %s %s/%s", share->writable ? "rw" : "ro", share->tag,
                                                 work_dir ? work_dir : "", name);
        if (*share->path)
            add_setting(settings, "share", value);
    }
}

/* VNC reads eight characters of a password. It is made at the first start, and kept. */
static gboolean add_vnc_password(JsonObject *request, const VmqMachine *machine, GError **error)
{
    g_autofree char *path = vmq_machine_path(machine, VMQ_FILE_VNC_PASSWORD);
    g_autofree char *kept = vmq_file_read(path, VMQ_MIB, NULL, NULL);
    if (kept && *g_strstrip(kept)) {
        vmq_json_set_string(request, "vnc_password", kept);
        return TRUE;
    }
    guint8 random[6];
    vmq_platform_random(random, sizeof random);
    g_autofree char *fresh = g_base64_encode(random, sizeof random);
    vmq_json_set_string(request, "vnc_password", fresh);
    return vmq_file_write(path, fresh, -1, error);
}

/* What the agent is told after each boot, to make the guest this particular machine. */
static GStrv list_settings(const VmqMachine *machine, const VmqBoot *boot, GError **error)
{
    const VmqMachineConfig *config = machine->config;
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    g_autofree char *hostname = vmq_name_to_hostname(config->name);
    add_setting(settings, "hostname", hostname);
    add_setting(settings, "machine-id", config->machine_id);
    if (config->options.net != VMQ_NET_NONE) {
        add_setting(settings, "mac", config->mac);
        add_setting(settings, "address", VMQ_NET_GUEST);
        add_setting(settings, "gateway", VMQ_NET_GATEWAY);
        add_setting(settings, "dns", VMQ_NET_DNS);
    }
    if (vmq_config_transport(config)->logs_in && config->system.work_dir)
        add_setting(settings, "work-dir", config->system.work_dir);
    add_mounts(settings, machine);
    add_shares(settings, config);
    if (vmq_argv_serves_ssh(config, boot) && !vmq_ssh_keys_provide(machine, settings, error))
        return NULL;
    return g_strv_builder_end(settings);
}

static void add_logged_disks(JsonObject *request, const VmqMachineConfig *config)
{
    g_autoptr(GArray) disks = vmq_config_tested_disks(config);
    for (guint i = 0; config->added.test_disk_recorded && i < disks->len; i++) {
        const VmqDisk *disk = &g_array_index(disks, VmqDisk, i);
        const VmqLoggedKind raw_kind = disk->role == VMQ_DISK_FLASH ? VMQ_LOGGED_FLASH : VMQ_LOGGED_RAW;
        JsonObject *object = vmq_json_new("file", disk->file, NULL);
        json_object_set_int_member(object, "kind", vmq_disk_is_raw(disk) ? raw_kind : VMQ_LOGGED_RELAYED);
        vmq_json_append(request, "logged", object);
    }
}

static gboolean can_learn_names(const VmqMachineConfig *config)
{
    return vmq_config_transport(config)->sets_up_guest && config->system.can.lan_setup;
}

JsonObject *vmq_start_request_new(const VmqGuest *guest, const VmqHostChoice *choice, const VmqBoot *boot,
                                  GError **error)
{
    const VmqMachineConfig *config = guest->machine->config;
    VmqBoot timed = boot ? *boot : (VmqBoot){0};
    g_auto(VmqStartClock) clock = {0};
    if (!vmq_start_clock_choose(&clock, guest, &timed, error))
        return NULL;
    timed.rtc = clock.rtc;
    g_auto(GStrv) qemu_argv = vmq_launch_argv(config, guest->machine->dir, guest->image, choice, &timed);
    g_auto(GStrv) argv = vmq_share_owner_wrap(config, (const char *const *)qemu_argv);
    g_auto(GStrv) settings = list_settings(guest->machine, boot, error);
    if (!settings)
        return NULL;
    g_autoptr(JsonObject) request =
        vmq_json_new("op", "start", "accel", choice->accel, "booted", vmq_guest_system(guest)->booted_command,
                     "awake", vmq_guest_system(guest)->awake_command, NULL);
    vmq_json_set_strv(request, "argv", (const char *const *)argv);
    vmq_json_set_strv(request, "setup", (const char *const *)settings);
    json_object_set_boolean_member(request, "agent", vmq_config_has_agent(config));
    vmq_json_set_string(request, "card_model", vmq_argv_card_model(config));
    json_object_set_boolean_member(request, "user_card", config->options.net != VMQ_NET_NONE);
    json_object_set_boolean_member(request, "lan_card", config->options.lan != NULL);
    json_object_set_boolean_member(request, "laptop", config->options.laptop);
    json_object_set_boolean_member(request, "tpm", config->hardware.tpm);
    json_object_set_boolean_member(request, "forwards", config->options.forwards.count > 0);
    json_object_set_boolean_member(request, "relays", config->options.allowed.count > 0);
    g_autofree char *hosts = can_learn_names(config) ? vmq_allowed_hosts(&config->options) : NULL;
    vmq_json_set_string(request, "hosts", hosts);
    json_object_set_boolean_member(request, "writable_share", config->options.writable_shares.count > 0);
    json_object_set_boolean_member(request, "ssh_forward", vmq_argv_adds_ssh_forward(config, boot));
    vmq_json_set_string(request, "ssh_user", vmq_config_ssh_user(config));
    vmq_json_set_string(request, "state", boot ? boot->state : NULL);
    json_object_set_boolean_member(request, "state_by_path",
                                   vmq_qmp_migration_takes_path(choice->qemu->version));
    json_object_set_boolean_member(request, "skip_ram", boot && boot->ram);
    add_logged_disks(request, config);
    vmq_start_clock_write(&clock, request);
    if (config->options.display == VMQ_DISPLAY_VNC && !add_vnc_password(request, guest->machine, error))
        return NULL;
    return g_steal_pointer(&request);
}
