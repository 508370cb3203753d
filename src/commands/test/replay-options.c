/* Stores and restores options by name, and never one that reaches out of the artifacts. */
#include "src/commands/test/replay-options.h"

#include <string.h>

/* What a replay takes over. Options that name files of the host, or QEMU's own, must be given again. */
static const char *const kept_options[] = {
    "fs",        "size",          "mount-options", "sector-size", "setup",    "workload", "check",  "env",
    "user",      "memory",        "cpus",          "cpu",         "firmware", "append",   "rtc",    "disk",
    "root-size", "check-timeout", "net",           "cold",        "video",    "profile",  "atomic", "package",
    "recover",   "root",          "mkfs",          "mount",       "disks",    NULL};

static gboolean reaches_out(const char *name, const char *value)
{
    return ((g_str_equal(name, "disk") || g_str_equal(name, "profile")) && strchr(value, '/')) ||
           (g_str_equal(name, "profile") && strchr(value, '.')) ||
           (g_str_equal(name, "package") && (strchr(value, '/') || g_str_has_suffix(value, ".deb"))) ||
           (g_str_equal(name, "net") && g_ascii_strcasecmp(value, "nat") == 0);
}

static gboolean is_left_out(JsonObject *options, const char *name)
{
    /* A replay has its own copies of the first two, and the third belongs to the host. */
    if (g_str_equal(name, "put") || g_str_equal(name, "program") || g_str_equal(name, "accel"))
        return FALSE;
    g_auto(GStrv) values = vmq_options_list(options, name);
    for (char **value = values; *value; value++)
        if (!g_strv_contains(kept_options, name) || reaches_out(name, *value))
            return TRUE;
    return FALSE;
}

VmqStoredOptions vmq_replay_options_select(JsonObject *options)
{
    JsonObject *values = json_object_new();
    for (const char *const *name = kept_options; *name; name++)
        if (json_object_has_member(options, *name))
            json_object_set_member(values, *name, json_object_dup_member(options, *name));
    g_autoptr(GStrvBuilder) left_out = g_strv_builder_new();
    for (const VmqOption *option = vmq_machine_options; option->name; option++)
        if (is_left_out(options, option->name))
            g_strv_builder_add(left_out, option->name);
    return (VmqStoredOptions){values, g_strv_builder_end(left_out)};
}

void vmq_replay_options_clear(VmqStoredOptions *stored)
{
    g_clear_pointer(&stored->values, json_object_unref);
    g_clear_pointer(&stored->left_out, g_strfreev);
}

static gboolean restore_option(const VmqReplay *replay, const VmqOption *option, JsonObject *options,
                               GError **error)
{
    g_auto(GStrv) values = vmq_options_list(replay->stored.values, option->name);
    for (char **value = values; *value; value++) {
        if (reaches_out(option->name, *value))
            continue;
        if (!vmq_options_add(options, option, *value, replay->dir, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean restore_copies(const VmqReplay *replay, GStrv (*list)(const VmqReplay *, GError **),
                               const VmqOption *option, JsonObject *options, GError **error)
{
    if (vmq_options_text(options, option->name))
        return TRUE;
    g_auto(GStrv) paths = list(replay, error);
    if (!paths)
        return FALSE;
    for (char **path = paths; *path; path++)
        if (!vmq_options_add(options, option, *path, NULL, error))
            return FALSE;
    return TRUE;
}

gboolean vmq_replay_options_restore(const VmqReplay *replay, const VmqVerb *verb, JsonObject *options,
                                    GError **error)
{
    g_autofree const VmqOption **tables = vmq_verb_tables(verb);
    for (const char *const *name = kept_options; *name; name++) {
        /* A package's file that is given again joins the recorded names. */
        if (json_object_has_member(options, *name) && !g_str_equal(*name, "package"))
            continue;
        if (!restore_option(replay, vmq_option_find(tables, "", *name, NULL), options, error))
            return FALSE;
    }
    if (!restore_copies(replay, vmq_replay_list_puts, vmq_option_find(tables, "", "put", NULL), options,
                        error))
        return FALSE;
    return restore_copies(replay, vmq_replay_list_programs, vmq_option_find(tables, "", "program", NULL),
                          options, error);
}

GStrv vmq_replay_options_list_missing(const VmqReplay *replay, JsonObject *given)
{
    g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
    for (char **name = replay->stored.left_out; *name; name++)
        if (!vmq_options_text(given, *name))
            g_strv_builder_add(missing, *name);
    return g_strv_builder_end(missing);
}
