/* Stores a machine's configuration as its record, and answers questions about it. */
#include "src/machine/config.h"

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/base/units.h"

#define CONFIG_FORMAT 1
#define DEFAULT_MEMORY (512 * VMQ_MIB)

#define FIELD(member) VMQ_FIELD(VmqAddedHardware, member)

/* A machine's record has these among its hardware. */
static const VmqOption added_keys[] = {
    {"kernel-args", VMQ_VALUE_TEXT, FIELD(image_kernel_args)},
    {"kernel-key", VMQ_VALUE_TEXT, FIELD(kernel_key)},
    {"modules-key", VMQ_VALUE_TEXT, FIELD(modules_key)},
    {"made-initrd", VMQ_VALUE_FLAG, FIELD(has_made_initrd)},
    {"package-sums", VMQ_VALUE_TEXT, FIELD(package_sums)},
    {"no-kvm-clock", VMQ_VALUE_FLAG, FIELD(hides_kvm_clock)},
    {"test-disk", VMQ_VALUE_SIZE, FIELD(test_disk_size)},
    {"more-test-disks", VMQ_VALUE_NUMBER, .most = VMQ_CONFIG_MAX_TEST_DISKS - 1, FIELD(more_test_disks)},
    {"test-root", VMQ_VALUE_FLAG, FIELD(tests_own_disks)},
    {"test-fs", VMQ_VALUE_TEXT, FIELD(test_fs)},
    {"test-log", VMQ_VALUE_FLAG, FIELD(test_disk_recorded)},
    {"cd-drives", VMQ_VALUE_NUMBER, FIELD(empty_cd_drives)},
    {"lan-card", VMQ_VALUE_FLAG, FIELD(unplugged_lan_card)},
    {0},
};

void vmq_config_apply_defaults(VmqMachineOptions *options)
{
    VMQ_GIVE(options, cpus, 1);
    VMQ_GIVE(options, accel, VMQ_ACCEL_AUTO);
    VMQ_GIVE(options, firmware, VMQ_FIRMWARE_BIOS);
    VMQ_GIVE(options, net, VMQ_NET_ISOLATED);
    VMQ_GIVE(options, no_agent, FALSE);
    options->video = g_strdup(VMQ_VIDEO_NONE);
}

/* Every configuration has a value for each option that has a default. */
static gboolean has_defaults(const VmqMachineOptions *options)
{
    g_auto(VmqMachineOptions) defaults = {0};
    vmq_config_apply_defaults(&defaults);
    for (const VmqOption *option = vmq_machine_options; option->name; option++)
        if (vmq_settings_has(option, &defaults) && !vmq_settings_has(option, options))
            return FALSE;
    return TRUE;
}

static void add_shares(GPtrArray *shares, const VmqTextList *paths, gboolean writable)
{
    for (guint i = 0; i < paths->count; i++) {
        VmqShare share = {.path = paths->items[i], .writable = writable};
        g_snprintf(share.tag, sizeof share.tag, "vmq-share%u", shares->len + 1);
        g_ptr_array_add(shares, g_memdup2(&share, sizeof share));
    }
}

GPtrArray *vmq_config_shares(const VmqMachineConfig *config)
{
    GPtrArray *shares = g_ptr_array_new_with_free_func(g_free);
    add_shares(shares, &config->options.shares, FALSE);
    add_shares(shares, &config->options.writable_shares, TRUE);
    return shares;
}

VmqMachineConfig *vmq_config_load(const char *path, GError **error)
{
    g_autoptr(JsonObject) record = vmq_record_load(path, CONFIG_FORMAT, error);
    if (!record)
        return NULL;
    JsonObject *hardware = vmq_json_object(record, "hardware");
    JsonObject *os = vmq_json_object(record, "os");
    g_autoptr(VmqMachineConfig) config = g_new(VmqMachineConfig, 1);
    *config = (VmqMachineConfig){
        .name = g_strdup(vmq_json_string(record, "name")),
        .image = g_strdup(vmq_json_string(record, "image")),
        .digest = g_strdup(vmq_json_string(record, "digest")),
        .arch = g_strdup(vmq_json_string(record, "arch")),
        .machine_type = g_strdup(vmq_json_string(record, "machine_type")),
        .mac = g_strdup(vmq_json_string(record, "mac")),
        .machine_id = g_strdup(vmq_json_string(record, "machine_id")),
        .declared_by = g_strdup(vmq_json_string(record, "declared_by")),
        .os = os ? json_object_ref(os) : json_object_new(),
    };
    vmq_settings_read(vmq_machine_options, &config->options, vmq_json_object(record, "options"));
    vmq_settings_read(vmq_hardware_keys, &config->hardware, hardware);
    vmq_settings_read(added_keys, &config->added, hardware);
    vmq_system_init(&config->system, config->os);
    /* The record has no member for it. */
    config->has_swap = config->added.image_kernel_args != NULL;
    const gboolean has_identity =
        config->name && config->arch && config->machine_type && config->mac && config->machine_id;
    if (!has_identity || !hardware || !os || !has_defaults(&config->options)) {
        vmq_fail(error, VMQ_ERROR_RECORD_DAMAGED, "%s is damaged: a member is missing", path);
        return NULL;
    }
    return g_steal_pointer(&config);
}

gboolean vmq_config_save(const VmqMachineConfig *config, const char *path, GError **error)
{
    g_autoptr(JsonObject) record =
        vmq_json_new("name", config->name, "image", config->image, "digest", config->digest, "arch",
                     config->arch, "machine_type", config->machine_type, "mac", config->mac, "machine_id",
                     config->machine_id, "declared_by", config->declared_by, NULL);
    JsonObject *options = json_object_new();
    JsonObject *hardware = json_object_new();
    vmq_settings_write(vmq_machine_options, &config->options, options);
    vmq_settings_write(vmq_hardware_keys, &config->hardware, hardware);
    vmq_settings_write(added_keys, &config->added, hardware);
    json_object_set_object_member(record, "options", options);
    json_object_set_object_member(record, "hardware", hardware);
    json_object_set_object_member(record, "os", json_object_ref(config->os));
    return vmq_record_save(path, CONFIG_FORMAT, record, error);
}

gboolean vmq_config_has_own_initrd(const VmqMachineConfig *config)
{
    return config->options.initrd || config->added.has_made_initrd;
}

gboolean vmq_config_has_agent(const VmqMachineConfig *config)
{
    return !config->options.no_agent;
}

const char *vmq_config_ssh_user(const VmqMachineConfig *config)
{
    const char *user = config->options.ssh_user;
    if (!vmq_config_transport(config)->logs_in)
        return NULL;
    return user ? user : "root";
}

const VmqTransportAbilities *vmq_config_transport(const VmqMachineConfig *config)
{
    return vmq_transport_abilities(&config->options);
}

guint64 vmq_config_memory(const VmqMachineConfig *config)
{
    return VMQ_IS_GIVEN(&config->options, memory) ? config->options.memory : DEFAULT_MEMORY;
}

GStrv vmq_config_shell(const VmqMachineConfig *config, const char *command)
{
    const char *shell = config->system.shell;
    g_auto(GStrv) words = g_strsplit(shell ? shell : "/bin/sh -c", " ", -1);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        if (**word)
            g_strv_builder_add(argv, *word);
        if (!command)
            break;
    }
    if (command)
        g_strv_builder_add(argv, command);
    return g_strv_builder_end(argv);
}

/* The values of @option, in a form that is the same for the same machine. The caller frees them. */
static GStrv comparable_texts(const VmqOption *option, const VmqMachineOptions *options)
{
    if (option->field.offset == offsetof(VmqMachineOptions, packages))
        return vmq_text_set(vmq_text_list_strv(&options->packages));
    return vmq_settings_texts(option, options);
}

gboolean vmq_config_check_same(const VmqMachineConfig *config, const VmqMachineOptions *given, GError **error)
{
    g_return_val_if_fail(config && given, FALSE);
    for (const VmqOption *option = vmq_machine_options; option->name; option++) {
        g_auto(GStrv) wanted = comparable_texts(option, given);
        g_auto(GStrv) had = comparable_texts(option, &config->options);
        /* A machine that exists boots its own disk, which is what --cold asks for. */
        const gboolean is_cold = option->field.offset == offsetof(VmqMachineOptions, cold);
        if (!wanted[0] || is_cold || g_strv_equal((const char *const *)wanted, (const char *const *)had))
            continue;
        g_autofree char *wanted_text = g_strjoinv(", ", wanted);
        g_autofree char *had_text = g_strjoinv(", ", had);
        vmq_fail(error, VMQ_ERROR_OPTIONS_DIFFER, "machine '%s' exists with --%s %s, not %s", config->name,
                 option->name, had[0] ? had_text : "unset", wanted_text);
        return vmq_error_hint(error, "leave the option out, or delete the machine with 'vmq down %s'",
                              config->name);
    }
    return TRUE;
}

gboolean vmq_config_check_can_sleep(const VmqMachineConfig *config, GError **error)
{
    if (config->hardware.board != VMQ_BOARD_VIRT)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
             "an arm64 guest cannot sleep: QEMU's board 'virt' has no S3, and reports S4 as a power-off");
    return vmq_error_hint(error, "test sleep with an image for x86_64");
}

gboolean vmq_config_check_no_share(const VmqMachineOptions *options, const char *what, GError **error)
{
    if (vmq_machine_options_count_shares(options) == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
             "a share does not survive %s: whatever used it afterwards would hang", what);
    return vmq_error_hint(error, "give the files with --put or --iso instead");
}

VmqMachineConfig *vmq_config_copy(const VmqMachineConfig *config)
{
    g_return_val_if_fail(config != NULL, NULL);
    VmqMachineConfig *copy = g_new(VmqMachineConfig, 1);
    *copy = (VmqMachineConfig){.name = g_strdup(config->name),
                               .image = g_strdup(config->image),
                               .digest = g_strdup(config->digest),
                               .arch = g_strdup(config->arch),
                               .machine_type = g_strdup(config->machine_type),
                               .mac = g_strdup(config->mac),
                               .machine_id = g_strdup(config->machine_id),
                               .declared_by = g_strdup(config->declared_by),
                               .has_swap = config->has_swap,
                               .os = json_object_ref(config->os)};
    vmq_machine_options_override(&copy->options, &config->options);
    vmq_settings_override(vmq_hardware_keys, &copy->hardware, &config->hardware);
    vmq_settings_override(added_keys, &copy->added, &config->added);
    vmq_system_init(&copy->system, copy->os);
    return copy;
}

void vmq_config_free(VmqMachineConfig *config)
{
    g_free(config->name);
    g_free(config->image);
    g_free(config->digest);
    g_free(config->arch);
    g_free(config->machine_type);
    g_free(config->mac);
    g_free(config->machine_id);
    g_free(config->declared_by);
    vmq_machine_options_clear(&config->options);
    vmq_hardware_clear(&config->hardware);
    vmq_settings_clear(added_keys, &config->added);
    vmq_system_clear(&config->system);
    json_object_unref(config->os);
    g_free(config);
}
