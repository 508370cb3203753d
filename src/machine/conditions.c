/* The keys of `vmq set`, what each needs of a machine, and the record of their values. */
#include "src/machine/conditions.h"

#include "src/base/files.h"
#include "src/base/text.h"

#include <string.h>

#define CONDITIONS_FORMAT 1
#define LID_CHOICES "open|closed"
#define AC_CHOICES "on|off"
#define LINK_CHOICES "up|down"
#define DISK_CHOICES "ok|write-error|read-error|full"

#define FIELD(member) VMQ_FIELD(VmqConditions, member)
#define LATER_DISK(number) \
    { \
        "disk" #number, VMQ_VALUE_CHOICE, DISK_CHOICES, FIELD(disks[(number)-1]) \
    }

const VmqOption vmq_condition_keys[] = {
    {"lid", VMQ_VALUE_CHOICE, LID_CHOICES, .help = "opening it wakes the guest", FIELD(lid)},
    {"ac", VMQ_VALUE_CHOICE, AC_CHOICES, .help = "the power supply", FIELD(ac)},
    {"battery", VMQ_VALUE_NUMBER, "PERCENT", .help = "the battery's charge", .most = VMQ_BATTERY_FULL,
     FIELD(battery)},
    {"link", VMQ_VALUE_CHOICE, LINK_CHOICES, .help = "the carrier of every network card", FIELD(link)},
    {"lan", VMQ_VALUE_WORD, "NAME|" VMQ_LAN_NONE, .help = "move to another LAN", FIELD(lan)},
    {"disk", VMQ_VALUE_CHOICE, DISK_CHOICES, .help = "the root disk", FIELD(disks[0])},
    {"disk2", VMQ_VALUE_CHOICE, DISK_CHOICES, .help = "the first --disk", FIELD(disks[1])},
    LATER_DISK(3),
    LATER_DISK(4),
    LATER_DISK(5),
    LATER_DISK(6),
    LATER_DISK(7),
    LATER_DISK(8),
    LATER_DISK(9),
    LATER_DISK(10),
    LATER_DISK(11),
    LATER_DISK(12),
    LATER_DISK(13),
    LATER_DISK(14),
    LATER_DISK(15),
    LATER_DISK(16),
    LATER_DISK(17),
    {0},
};

/* The disks end the table. */
#define FIRST_DISK_KEY (G_N_ELEMENTS(vmq_condition_keys) - 1 - VMQ_CONDITION_DISKS)
G_STATIC_ASSERT(VMQ_CONDITION_DISKS == 17);

void vmq_conditions_clear(VmqConditions *conditions)
{
    vmq_settings_clear(vmq_condition_keys, conditions);
}

static gboolean hint_keys(GError **error)
{
    g_autoptr(GString) forms = g_string_new("give any of");
    for (const VmqOption *key = vmq_condition_keys; key->name; key++)
        if (key->help)
            g_string_append_printf(forms, " %s=%s", key->name, key->placeholder);
    return vmq_error_hint(error, "%s", forms->str);
}

static gboolean parse_word(JsonObject *values, const char *word, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    if (!parts[0] || !parts[1]) {
        vmq_fail(error, VMQ_ERROR_USAGE, "'%s' is not KEY=VALUE", word);
        return hint_keys(error);
    }
    g_autofree char *name = g_ascii_strdown(g_strstrip(parts[0]), -1);
    const VmqOption *key =
        vmq_option_find((const VmqOption *const[]){vmq_condition_keys, NULL}, "", name, NULL);
    if (!key) {
        vmq_fail(error, VMQ_ERROR_USAGE, "there is no '%s' to set", name);
        return hint_keys(error);
    }
    if (json_object_has_member(values, key->name))
        return vmq_fail(error, VMQ_ERROR_USAGE, "'%s' is set twice", key->name);
    char *value = g_strstrip(parts[1]);
    if (key->field.offset == offsetof(VmqConditions, battery) && g_str_has_suffix(value, "%"))
        value[strlen(value) - 1] = '\0';
    if (vmq_options_add(values, key, value, NULL, error))
        return TRUE;
    g_prefix_error(error, "%s: ", key->name);
    return FALSE;
}

gboolean vmq_conditions_parse(VmqConditions *change, const char *const *words, GError **error)
{
    g_return_val_if_fail(change && words, FALSE);
    g_autoptr(JsonObject) values = json_object_new();
    for (; *words; words++)
        if (!parse_word(values, *words, error))
            return FALSE;
    vmq_settings_read(vmq_condition_keys, change, values);
    return TRUE;
}

/* The first of a laptop's devices that @change is about, or NULL. */
static const char *laptop_device(const VmqConditions *change)
{
    if (VMQ_IS_GIVEN(change, lid))
        return "lid";
    if (VMQ_IS_GIVEN(change, ac))
        return "power supply";
    return VMQ_IS_GIVEN(change, battery) ? "battery" : NULL;
}

gboolean vmq_conditions_need_laptop(const VmqConditions *change)
{
    return laptop_device(change) != NULL;
}

gboolean vmq_config_check_is_laptop(const VmqMachineConfig *config, const char *device, GError **error)
{
    if (config->options.laptop)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "machine '%s' has no %s", config->name, device);
    return vmq_error_hint(error, "a machine that is made with --laptop has one");
}

static gboolean has_card(const VmqMachineConfig *config)
{
    return config->options.net != VMQ_NET_NONE || config->options.lan;
}

static gboolean check_link(const VmqMachineConfig *config, GError **error)
{
    if (!has_card(config))
        return vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "machine '%s' has no network card, and so no link",
                        config->name);
    if (vmq_config_transport(config)->logs_in)
        return vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
                        "machine '%s' is reached over ssh, which needs its link", config->name);
    return TRUE;
}

static gboolean has_disk(const VmqMachineConfig *config, guint index)
{
    return index == 0 ? config->digest != NULL : index <= config->options.disks.count;
}

static gboolean check_disks(const VmqConditions *change, const VmqMachineConfig *config, GError **error)
{
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++) {
        if (!VMQ_IS_GIVEN(change, disks[i]) || has_disk(config, i))
            continue;
        vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "machine '%s' has no %s", config->name,
                 i == 0 ? "root disk" : vmq_conditions_disk_key(i));
        return vmq_error_hint(error, "'disk' is the disk of an image, 'disk2' the first --disk, and so on");
    }
    return TRUE;
}

gboolean vmq_conditions_check(const VmqConditions *change, const VmqMachineConfig *config, GError **error)
{
    g_return_val_if_fail(change && config, FALSE);
    const char *device = laptop_device(change);
    if (device && !vmq_config_check_is_laptop(config, device, error))
        return FALSE;
    if (VMQ_IS_GIVEN(change, link) && !check_link(config, error))
        return FALSE;
    if (!check_disks(change, config, error))
        return FALSE;
    if (!change->lan || config->options.lan)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "machine '%s' has no card for a LAN", config->name);
    return vmq_error_hint(error, "a machine that is made with --lan NAME has one, and can move to any other");
}

guint vmq_conditions_battery(const VmqConditions *conditions)
{
    return VMQ_IS_GIVEN(conditions, battery) ? conditions->battery : VMQ_BATTERY_FULL;
}

const char *vmq_conditions_lan(const VmqConditions *conditions, const VmqMachineConfig *config)
{
    if (!conditions->lan)
        return config->options.lan;
    return g_str_equal(conditions->lan, VMQ_LAN_NONE) ? NULL : conditions->lan;
}

const char *vmq_conditions_disk_key(guint index)
{
    g_return_val_if_fail(index < VMQ_CONDITION_DISKS, NULL);
    return vmq_condition_keys[FIRST_DISK_KEY + index].name;
}

const char *vmq_disk_state_word(VmqDiskState state)
{
    return vmq_choice_word(DISK_CHOICES, state);
}

char *vmq_conditions_disk_node(guint index)
{
    return index == 0 ? g_strdup("root") : g_strdup_printf("disk%u", index);
}

gboolean vmq_conditions_have_disks(const VmqConditions *change)
{
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        if (VMQ_IS_GIVEN(change, disks[i]))
            return TRUE;
    return FALSE;
}

VmqDiskState vmq_conditions_device_state(const VmqConditions *conditions, guint index)
{
    g_return_val_if_fail(index < VMQ_CONDITION_DISKS, VMQ_DISK_STATE_OK);
    return conditions->filled[index] ? VMQ_DISK_STATE_OK : conditions->disks[index];
}

char *vmq_conditions_list_disk_faults(const VmqMachine *machine)
{
    g_auto(VmqConditions) now = {0};
    vmq_conditions_load(&now, machine->dir, NULL);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        if (now.disks[i] != VMQ_DISK_STATE_OK)
            g_string_append_printf(list, "%s%s=%s", list->len ? " " : "", vmq_conditions_disk_key(i),
                                   vmq_disk_state_word(now.disks[i]));
    return g_string_free(list, list->len == 0);
}

gboolean vmq_conditions_add_disk_faults(const VmqMachine *machine, GError **error)
{
    g_autofree char *list = vmq_conditions_list_disk_faults(machine);
    return vmq_error_detail(error, "the faults that 'vmq set' gave its disks", list);
}

static void read_filled(VmqConditions *conditions, JsonObject *object)
{
    g_auto(GStrv) keys = vmq_json_strv(object, "filled");
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        conditions->filled[i] = g_strv_contains((const char *const *)keys, vmq_conditions_disk_key(i));
}

static void write_filled(const VmqConditions *conditions, JsonObject *object)
{
    JsonArray *keys = json_array_new();
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++)
        if (conditions->filled[i])
            json_array_add_string_element(keys, vmq_conditions_disk_key(i));
    json_object_set_array_member(object, "filled", keys);
}

gboolean vmq_conditions_load(VmqConditions *conditions, const char *dir, GError **error)
{
    g_autofree char *path = vmq_path(dir, VMQ_FILE_CONDITIONS);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(JsonObject) record = vmq_record_load(path, CONDITIONS_FORMAT, error);
    if (!record)
        return FALSE;
    vmq_settings_read(vmq_condition_keys, conditions, record);
    read_filled(conditions, record);
    return TRUE;
}

gboolean vmq_conditions_save(const VmqConditions *conditions, const char *dir, GError **error)
{
    g_autofree char *path = vmq_path(dir, VMQ_FILE_CONDITIONS);
    g_autoptr(JsonObject) record = json_object_new();
    vmq_settings_write(vmq_condition_keys, conditions, record);
    write_filled(conditions, record);
    return vmq_record_save(path, CONDITIONS_FORMAT, record, error);
}

void vmq_conditions_describe(const VmqMachine *machine, JsonObject *entry)
{
    g_auto(VmqConditions) now = {0};
    const gboolean is_known = machine->config && vmq_conditions_load(&now, machine->dir, NULL);
    const gboolean is_laptop = is_known && machine->config->options.laptop;
    const gboolean has_link = is_known && has_card(machine->config);
    vmq_json_set_string(entry, "lid", is_laptop ? vmq_choice_word(LID_CHOICES, now.lid) : NULL);
    vmq_json_set_string(entry, "ac", is_laptop ? vmq_choice_word(AC_CHOICES, now.ac) : NULL);
    if (is_laptop)
        json_object_set_int_member(entry, "battery", vmq_conditions_battery(&now));
    else
        json_object_set_null_member(entry, "battery");
    vmq_json_set_string(entry, "link", has_link ? vmq_choice_word(LINK_CHOICES, now.link) : NULL);
    json_object_set_null_member(entry, "disk");
    for (guint i = 0; is_known && i < VMQ_CONDITION_DISKS; i++)
        if (has_disk(machine->config, i))
            vmq_json_set_string(entry, vmq_conditions_disk_key(i), vmq_disk_state_word(now.disks[i]));
    write_filled(&now, entry);
}
