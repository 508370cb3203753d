/* Formats and quotes the words of QEMU's options. */
#include "src/qemu/argv-builder.h"

#include "src/machine/disks.h"

void vmq_argv_add(VmqArgv *b, const char *option, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *value = g_strdup_vprintf(format, args);
    va_end(args);
    g_strv_builder_add_many(b->words, option, value, NULL);
}

void vmq_argv_add_json(VmqArgv *b, const char *option, JsonObject *value)
{
    g_autofree char *text = vmq_json_print(value, FALSE);
    vmq_argv_add(b, option, "%s", text);
}

void vmq_argv_add_block_node(VmqArgv *b, const char *node, const char *format, const char *path,
                             gboolean read_only)
{
    g_autoptr(JsonObject) options = vmq_json_new("driver", format, "node-name", node, NULL);
    json_object_set_object_member(options, "file", vmq_json_new("driver", "file", "filename", path, NULL));
    if (read_only)
        json_object_set_boolean_member(options, "read-only", TRUE);
    else
        vmq_json_set_string(options, "discard", "unmap");
    vmq_argv_add_json(b, "-blockdev", options);
}

JsonObject *vmq_argv_logged_disk(guint number)
{
    g_autofree char *fd = g_strdup_printf("%u", VMQ_QEMU_FD_DISKS + number);
    JsonObject *options = vmq_json_new("driver", "nbd", NULL);
    json_object_set_object_member(options, "server", vmq_json_new("type", "fd", "str", fd, NULL));
    return options;
}

gboolean vmq_argv_add_logged_raw(VmqArgv *b, const char *node)
{
    const int number = vmq_config_find_logged_disk(b->launch->config, node);
    if (number < 0)
        return FALSE;
    g_autoptr(JsonObject) options = vmq_argv_logged_disk((guint)number);
    vmq_json_set_string(options, "node-name", node);
    vmq_argv_add_json(b, "-blockdev", options);
    return TRUE;
}

char *vmq_argv_escape(const char *text)
{
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, ",", ",,", 0);
    return g_string_free(escaped, FALSE);
}
