/* Derives the key of a warm state from all that shapes its template. */
#include "src/provision/warm-state.h"

#include "src/base/platform.h"
#include "src/base/text.h"
#include "src/machine/disks.h"
#include "src/provision/warm-cache.h"

#include <string.h>

/* Raise this when a change here or in warm-build.c makes the warm states of an earlier vmq unfit. */
#define RECIPE "1"
#define TEMPLATE_NAME "vmq"

/* Linux takes no time that is less than its uptime, and sets a PC's clock to no year after 2069. Normal times
 * sort as text. */
static gboolean can_set_clock_to(const char *time)
{
    return !time || (g_strcmp0(time, "1970-01-02") > 0 && g_strcmp0(time, "2070") < 0);
}

const char *vmq_warm_obstacle(const VmqMachineConfig *config)
{
    if (!config->digest || !vmq_config_has_agent(config) || config->options.cold ||
        config->added.tests_own_disks)
        return "";
    if (!vmq_config_transport(config)->sets_up_guest)
        return "only the agent can give a restored guest its own identity";
    if (config->options.qemu_args.count > 0)
        return "--qemu-arg may add what a warm state cannot hold";
    if (config->options.cloud_init)
        return "cloud-init reads its user-data while the guest boots";
    if (config->hardware.tpm)
        return "warm clones would share the secrets of one TPM";
    if (config->hardware.disk_bus == VMQ_DISK_BUS_NVME)
        return "QEMU cannot save an NVMe disk's state";
    if (!can_set_clock_to(config->options.rtc))
        return "a running guest's clock cannot be set to that --rtc";
    for (const char *const *disk = vmq_text_list_strv(&config->options.disks); *disk; disk++)
        if (g_path_is_absolute(*disk))
            return "the guest must read its --disk FILE while it boots";
    return NULL;
}

VmqMachineConfig *vmq_warm_template_config(const VmqMachineConfig *config)
{
    VmqMachineConfig *template = vmq_config_copy(config);
    VmqMachineOptions *options = &template->options;
    template->added.empty_cd_drives = options->isos.count;
    template->added.unplugged_lan_card = options->lan != NULL;
    template->added.test_disk_recorded = FALSE;
    options->display = VMQ_DISPLAY_NONE;
    VMQ_UNSET(options, share_owner);
    g_clear_pointer(&options->lan, g_free);
    g_clear_pointer(&options->lan_address, g_free);
    g_clear_pointer(&options->iso_label, g_free);
    g_clear_pointer(&options->rtc, g_free);
    vmq_text_list_clear(&options->isos);
    vmq_text_list_clear(&options->puts);
    vmq_text_list_clear(&options->programs);
    vmq_text_list_clear(&options->allowed);
    vmq_text_list_clear(&options->forwards);
    vmq_text_list_clear(&options->shares);
    vmq_text_list_clear(&options->writable_shares);
    for (guint i = 0; i < vmq_machine_options_count_shares(&config->options); i++)
        vmq_text_list_add(&options->shares, "");
    /* A guest that boots before anyone asked for it must reach nothing. */
    if (options->net == VMQ_NET_NAT)
        options->net = VMQ_NET_ISOLATED;
    g_free(template->name);
    g_free(template->mac);
    template->name = g_strdup(TEMPLATE_NAME);
    template->mac = g_strdup("52:54:00:12:34:56");
    g_free(template->machine_id);
    template->machine_id = vmq_text_random_hex(16);
    return template;
}

/* Without where QEMU and the home are, since the key has QEMU's build and the image's digest. */
static char *describe_argv(GStrv argv, const VmqImage *image)
{
    GString *words = g_string_new(NULL);
    for (char **word = argv + 1; *word; word++) {
        const gboolean is_in_image = image->dir && g_str_has_prefix(*word, image->dir);
        g_string_append_printf(words, "%s\n", is_in_image ? *word + strlen(image->dir) : *word);
    }
    return g_string_free(words, FALSE);
}

static char *list_disk_sizes(const VmqMachineConfig *config)
{
    GString *sizes = g_string_new(NULL);
    g_autoptr(GArray) disks = vmq_config_disks(config);
    for (guint i = 0; i < disks->len; i++)
        g_string_append_printf(sizes, "%" G_GUINT64_FORMAT " ", g_array_index(disks, VmqDisk, i).size);
    return g_string_free(sizes, FALSE);
}

/* QEMU's argv says all about the hardware but the sizes of the disks, the CPU that a hypervisor passes
 * on, and the contents of the user's kernel. */
static char *make_key(const VmqMachineConfig *config, const VmqImage *image, const VmqHostChoice *choice)
{
    g_autoptr(VmqMachineConfig) template = vmq_warm_template_config(config);
    g_auto(GStrv) argv = vmq_launch_argv(template, "", image, choice, NULL);
    g_autofree char *words = describe_argv(argv, image);
    g_autofree char *sizes = list_disk_sizes(config);
    const char *test_fs = config->added.test_fs;
    g_autofree char *firmware =
        choice->firmware ? vmq_file_fingerprint(choice->firmware->code) : g_strdup("");
    g_autofree char *cpu = g_str_equal(choice->accel, "tcg") ? g_strdup("") : vmq_platform_describe_cpu();
    g_autofree char *all =
        g_strjoin("\n", RECIPE, cpu, test_fs ? test_fs : "", config->digest, choice->qemu->build, firmware,
                  words, sizes, config->added.kernel_key, NULL);
    char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    key[32] = '\0';
    return key;
}

VmqWarm *vmq_warm_locate(const VmqWarmRequest *request)
{
    g_autofree char *key = make_key(request->config, request->image, request->choice);
    VmqWarm *warm = g_new(VmqWarm, 1);
    *warm = (VmqWarm){.dir = vmq_warm_dir(request->context, key), .lock = -1};
    warm->ram = vmq_path(warm->dir, VMQ_WARM_RAM);
    warm->state = vmq_path(warm->dir, VMQ_WARM_STATE);
    warm->boot = (VmqBoot){.ram = warm->ram, .state = warm->state};
    return warm;
}

void vmq_warm_free(VmqWarm *warm)
{
    vmq_fd_close(&warm->lock);
    g_free(warm->dir);
    g_free(warm->ram);
    g_free(warm->state);
    g_free(warm);
}
