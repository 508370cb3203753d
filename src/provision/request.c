/* Turns a request into a configuration, and checks the paths that it gives to the guest. */
#include "src/provision/request.h"

#include "guests/link/transfer.h"
#include "images/checksum-memo.h"
#include "src/base/text.h"
#include "src/machine/configure.h"
#include "src/session/files/programs.h"
#include "src/session/power-loss.h"
#include "src/session/share-owner.h"

/* A file system that grows at boot writes in proportion to its size, and every state would repeat that. */
static gboolean check_own_disks(const VmqMachineConfig *config, const VmqImage *image, GError **error)
{
    if (!image || config->options.root_size <= image->disk_size)
        return vmq_power_loss_check_bus(config, error);
    g_autofree char *size = vmq_format_size(config->options.root_size);
    vmq_fail(error, VMQ_ERROR_USAGE, "the root-size of a profile cannot grow a disk that is under test");
    return vmq_error_hint(error, "give --root-size %s, which grows it once", size);
}

VmqMachineConfig *vmq_machine_request_configure(const VmqContext *context, const VmqMachineRequest *request,
                                                const VmqImage *image, GError **error)
{
    g_return_val_if_fail(request->name && request->options, NULL);
    g_autoptr(VmqMachineConfig) config =
        vmq_config_new(context, request->name, image, request->options, error);
    if (!config)
        return NULL;
    config->declared_by = g_strdup(request->declared_by);
    config->added.test_disk_size = request->test_disk.size;
    config->added.more_test_disks = request->test_disk.more;
    config->added.tests_own_disks = request->test_disk.are_own;
    config->added.test_fs = g_strdup(request->test_disk.fs);
    config->added.test_disk_recorded = request->test_disk.recorded;
    if (request->hardware)
        vmq_settings_override(vmq_hardware_keys, &config->hardware, request->hardware);
    if (!vmq_share_owner_settle(context, config, request->user, error))
        return NULL;
    if (request->sleeps && !vmq_config_check_can_sleep(config, error))
        return NULL;
    if (request->runs_commands && !vmq_config_has_agent(config)) {
        vmq_fail(error, VMQ_ERROR_NO_AGENT, "this runs commands in the guest, and '%s' has no agent",
                 config->image ? config->image : config->name);
        vmq_error_hint(error, "use 'vmq up', and then 'vmq send' and 'vmq expect' on its serial console");
        return NULL;
    }
    if (request->test_disk.are_own && !check_own_disks(config, image, error))
        return NULL;
    if (!vmq_programs_check(context, &config->options.programs, config, error))
        return NULL;
    return g_steal_pointer(&config);
}

/* Sets @sums, which the caller frees, unless none of the packages is a file. */
static gboolean sum_packages(const VmqContext *context, const VmqMachineOptions *options, char **sums,
                             GError **error)
{
    g_auto(GStrv) packages = vmq_text_set(vmq_text_list_strv(&options->packages));
    g_auto(VmqTextList) each = {0};
    for (char **package = packages; *package; package++) {
        if (!g_path_is_absolute(*package))
            continue;
        g_autofree char *checksum = vmq_memo_checksum(context, *package, VMQ_MEMO_UPDATE, error);
        if (!checksum)
            return FALSE;
        vmq_text_list_add(&each, checksum);
    }
    *sums = each.count > 0 ? g_strjoinv(" ", each.items) : NULL;
    return TRUE;
}

gboolean vmq_machine_request_note_packages(const VmqContext *context, VmqMachineConfig *config,
                                           GError **error)
{
    g_return_val_if_fail(context && config && !config->added.package_sums, FALSE);
    return sum_packages(context, &config->options, &config->added.package_sums, error);
}

static gboolean check_same_packages(const VmqContext *context, const VmqMachineOptions *given,
                                    const VmqMachineConfig *config, GError **error)
{
    g_autofree char *sums = NULL;
    if (!sum_packages(context, given, &sums, error))
        return FALSE;
    if (!sums || g_strcmp0(sums, config->added.package_sums) == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_OPTIONS_DIFFER, "a file of --package has changed since machine '%s' was made",
             config->name);
    return vmq_error_hint(
        error, "to get the new one, delete the machine with 'vmq down %s' and make it again", config->name);
}

gboolean vmq_machine_request_check_same(const VmqContext *context, const VmqMachineRequest *request,
                                        const VmqMachineConfig *config, GError **error)
{
    g_return_val_if_fail(request->options && config, FALSE);
    if (request->image && g_strcmp0(request->image, config->image) != 0) {
        vmq_fail(error, VMQ_ERROR_OPTIONS_DIFFER, "machine '%s' exists with --image %s, not %s", config->name,
                 config->image ? config->image : "unset", request->image);
        return vmq_error_hint(error, "leave the option out, or delete the machine with 'vmq down %s'",
                              config->name);
    }
    if (!vmq_config_check_same(config, request->options, error))
        return FALSE;
    return check_same_packages(context, request->options, config, error);
}

/* Two paths with the same last part would land on each other in the work directory. @seen maps last parts to
 * paths. */
static gboolean claim_name(GHashTable *seen, const char *option, const char *path, gboolean may_repeat,
                           GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *other = g_hash_table_lookup(seen, name);
    if (other && !(may_repeat && g_str_equal(other, path)))
        return vmq_fail(error, VMQ_ERROR_USAGE, "--%s: '%s' and '%s' have the same name", option, other,
                        path);
    g_hash_table_replace(seen, g_steal_pointer(&name), g_strdup(path));
    return TRUE;
}

static gboolean check_shares(GHashTable *seen, const char *option, const VmqTextList *paths, GError **error)
{
    for (guint i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (!claim_name(seen, option, path, FALSE, error))
            return FALSE;
        if (!g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_equal(path, "/"))
            return vmq_fail(error, VMQ_ERROR_BAD_VALUE, "a share is a directory with a name, and '%s' is not",
                            path);
    }
    return TRUE;
}

gboolean vmq_machine_request_check_puts(const VmqMachineOptions *options, GError **error)
{
    g_return_val_if_fail(options != NULL, FALSE);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < options->puts.count; i++) {
        const char *path = options->puts.items[i];
        if (!claim_name(seen, "put", path, TRUE, error))
            return FALSE;
        if (!vmq_transfer_check(path, NULL, error))
            return FALSE;
    }
    for (guint i = 0; i < options->programs.count; i++)
        if (!claim_name(seen, "program", options->programs.items[i], TRUE, error))
            return FALSE;
    if (!check_shares(seen, "share", &options->shares, error))
        return FALSE;
    return check_shares(seen, "share-rw", &options->writable_shares, error);
}
