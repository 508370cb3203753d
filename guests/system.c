/* Reads a system's conventions, and the file of its family's abilities. */
#include "guests/system.h"

#include "src/base/data.h"
#include "src/base/error.h"
#include "src/base/ini.h"

#include <string.h>

#define FIELD(member) VMQ_FIELD(VmqAbilities, member)

static const VmqOption ability_keys[] = {
    {"shell-syntax", VMQ_VALUE_CHOICE, "posix|cmd", FIELD(shell_syntax)},
    {"clear-identity", VMQ_VALUE_CHOICE, "never|builds|always", FIELD(clear_identity)},
    {"desktop", VMQ_VALUE_CHOICE, "none|x11|windows", FIELD(desktop)},
    {"terminals", VMQ_VALUE_FLAG, FIELD(terminals)},
    {"owners", VMQ_VALUE_FLAG, FIELD(owners)},
    {"links", VMQ_VALUE_FLAG, FIELD(links)},
    {"flushes-files", VMQ_VALUE_FLAG, FIELD(flushes_files)},
    {"utf-16", VMQ_VALUE_FLAG, FIELD(utf_16)},
    {"shares", VMQ_VALUE_FLAG, FIELD(shares)},
    {"cloud-init", VMQ_VALUE_FLAG, FIELD(cloud_init)},
    {"lan-setup", VMQ_VALUE_FLAG, FIELD(lan_setup)},
    {"laptop", VMQ_VALUE_FLAG, FIELD(laptop)},
    {"lid-path", VMQ_VALUE_TEXT, FIELD(lid_path)},
    {"ac-path", VMQ_VALUE_TEXT, FIELD(ac_path)},
    {"battery-path", VMQ_VALUE_TEXT, FIELD(battery_path)},
    {"host-programs", VMQ_VALUE_FLAG, FIELD(host_programs)},
    {"power-test", VMQ_VALUE_FLAG, FIELD(power_test)},
    {"page-holders", VMQ_VALUE_FLAG, FIELD(page_holders)},
    {"settles", VMQ_VALUE_FLAG, FIELD(settles)},
    {"tools-cd", VMQ_VALUE_FLAG, FIELD(tools_cd)},
    {"powercfg", VMQ_VALUE_FLAG, FIELD(powercfg)},
    {"counts-sleep", VMQ_VALUE_FLAG, FIELD(counts_sleep)},
    {"clock-command", VMQ_VALUE_TEXT, FIELD(clock_command)},
    {"spent-alarm-command", VMQ_VALUE_TEXT, FIELD(spent_alarm_command)},
    {"inhibitor-command", VMQ_VALUE_TEXT, FIELD(inhibitor_command)},
    {"ask-suspend-command", VMQ_VALUE_TEXT, FIELD(ask_suspend_command)},
    {"ask-hibernate-command", VMQ_VALUE_TEXT, FIELD(ask_hibernate_command)},
    {"fill-script", VMQ_VALUE_TEXT, FIELD(fill_script)},
    {"fill-command", VMQ_VALUE_TEXT, FIELD(fill_command)},
    {0},
};

static GBytes *find_family_file(const char *family)
{
    if (family && !strchr(family, '/')) {
        g_autofree char *name = g_strdup_printf("systems/%s.conf", family);
        GBytes *text = vmq_data_get(name);
        if (text)
            return text;
    }
    return vmq_data_get("systems/other.conf");
}

/* The files are compiled in, so a fault in one is a bug. */
static void read_abilities(VmqAbilities *abilities, const char *family)
{
    g_autoptr(GBytes) text = find_family_file(family);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) entries =
        vmq_ini_parse("systems", g_bytes_get_data(text, NULL), g_bytes_get_size(text), &error);
    g_assert_no_error(error);
    g_autoptr(JsonObject) values = json_object_new();
    for (guint i = 0; i < entries->len; i++) {
        const VmqIniEntry *entry = entries->pdata[i];
        if (!entry->key)
            continue;
        const VmqOption *key =
            vmq_option_find((const VmqOption *const[]){ability_keys, NULL}, "", entry->key, &error);
        if (key)
            vmq_options_add(values, key, entry->value, NULL, &error);
        g_assert_no_error(error);
    }
    vmq_settings_read(ability_keys, abilities, values);
}

static char *copy_convention(JsonObject *os, const char *key)
{
    const char *value = vmq_json_string(os, key);
    return value && *value ? g_strdup(value) : NULL;
}

char *vmq_system_quote(const char *const *words)
{
    GString *text = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, FALSE);
}

/* NULL if it is absent, empty or malformed. */
static GStrv copy_list(JsonObject *os, const char *key)
{
    const char *value = vmq_json_string(os, key);
    GStrv words = NULL;
    if (value)
        g_shell_parse_argv(value, NULL, &words, NULL);
    return words;
}

gboolean vmq_system_check_lists(JsonObject *os, GError **error)
{
    static const char *const keys[] = {VMQ_OS_ENV, VMQ_OS_ENTRY};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_auto(GStrv) words = copy_list(os, keys[i]);
        if (!words && json_object_has_member(os, keys[i]))
            return vmq_fail(error, VMQ_ERROR_BAD_MANIFEST,
                            "the convention '%s' is not a list of quoted words", keys[i]);
    }
    return TRUE;
}

void vmq_system_init(VmqSystem *system, JsonObject *os)
{
    g_return_if_fail(system && os);
    *system = (VmqSystem){
        .release = copy_convention(os, "release"),
        .shell = copy_convention(os, "shell"),
        .login_command = copy_convention(os, "login-command"),
        .work_dir = copy_convention(os, "work-dir"),
        .suspend_command = copy_convention(os, "suspend-command"),
        .hibernate_command = copy_convention(os, "hibernate-command"),
        .poweroff_command = copy_convention(os, "poweroff-command"),
        .booted_command = copy_convention(os, "booted-command"),
        .awake_command = copy_convention(os, "awake-command"),
        .tools_dir = copy_convention(os, VMQ_OS_TOOLS),
        .env = copy_list(os, VMQ_OS_ENV),
        .user = copy_convention(os, VMQ_OS_USER),
        .entry = copy_list(os, VMQ_OS_ENTRY),
        .entry_dir = copy_convention(os, VMQ_OS_ENTRY_DIR),
        .has_sshd = vmq_json_string(os, VMQ_OS_SSHD) != NULL,
        .needs_seed = vmq_json_string(os, VMQ_OS_SEED) != NULL,
    };
    read_abilities(&system->can, vmq_json_string(os, "family"));
}

void vmq_system_clear(VmqSystem *system)
{
    g_free(system->release);
    g_free(system->shell);
    g_free(system->login_command);
    g_free(system->work_dir);
    g_free(system->suspend_command);
    g_free(system->hibernate_command);
    g_free(system->poweroff_command);
    g_free(system->booted_command);
    g_free(system->awake_command);
    g_free(system->tools_dir);
    g_strfreev(system->env);
    g_free(system->user);
    g_strfreev(system->entry);
    g_free(system->entry_dir);
    vmq_settings_clear(ability_keys, &system->can);
    *system = (VmqSystem){0};
}
