/* Describes a blkdebug node. Its rules have the event "none", which QEMU raises as it opens the node. */
#include "src/qemu/failing-disk.h"

#include <errno.h>

char *vmq_failing_disk_name(const char *node, VmqDiskState state)
{
    if (state == VMQ_DISK_STATE_OK)
        return g_strdup(node);
    return g_strconcat(node, "-set-", vmq_disk_state_word(state), NULL);
}

gboolean vmq_failing_disk_is_of(const char *name, const char *node)
{
    g_autofree char *prefix = g_strconcat(node, "-set-", NULL);
    return name && (g_str_equal(name, node) || g_str_has_prefix(name, prefix));
}

/* Always EIO: at ENOSPC, QEMU pauses the guest, as it must when the host's own disk is full. */
static void add_rule(JsonObject *options, const char *request)
{
    JsonObject *rule = vmq_json_new("event", "none", "iotype", request, NULL);
    json_object_set_int_member(rule, "errno", EIO);
    vmq_json_append(options, "inject-error", rule);
}

/* No state fails a flush, since QEMU itself flushes for a pause or a snapshot. */
JsonObject *vmq_failing_disk_options(const char *node, VmqDiskState state)
{
    g_return_val_if_fail(state != VMQ_DISK_STATE_OK, NULL);
    g_autofree char *name = vmq_failing_disk_name(node, state);
    JsonObject *options =
        vmq_json_new("driver", "blkdebug", "node-name", name, "image", node, "discard", "unmap", NULL);
    if (state == VMQ_DISK_STATE_READ_ERROR) {
        add_rule(options, "read");
        return options;
    }
    add_rule(options, "write");
    add_rule(options, "write-zeroes");
    if (state == VMQ_DISK_STATE_WRITE_ERROR)
        add_rule(options, "discard");
    return options;
}
