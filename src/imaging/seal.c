/* Seals a machine, which is only read: its identity is cleared in a clone, which is then thrown away. */
#include "src/imaging/seal.h"

#include "images/disk.h"
#include "src/base/text.h"
#include "src/imaging/build-machine.h"
#include "src/imaging/settings.h"
#include "src/machine/answered.h"
#include "src/machine/conditions.h"
#include "src/provision/create.h"
#include "src/provision/own-boot.h"
#include "src/session/job.h"

/* An image has one disk, so the modules move to that. */
#define COPY_MODULES \
    "set -e; from=/run/vmq-modules to=/lib/modules/$(uname -r); rm -rf $to; mkdir -p $from $to; " \
    "mount -t ext4 -o ro LABEL=vmq-modules $from; cp -R $from/. $to; rmdir $to/lost+found; umount $from"

static const char *name_outcome(VmqOutcome outcome)
{
    if (outcome == VMQ_OUTCOME_POWEROFF)
        return "a forced power-off";
    return outcome == VMQ_OUTCOME_NONE ? "unknown" : vmq_outcome_word(outcome);
}

static gboolean check_stopped(const VmqGuest *guest, GError **error)
{
    const VmqMachineState *state = guest->state;
    const char *name = guest->machine->name;
    vmq_watch_catch_up(guest->watch);
    if (state->run_state != VMQ_STATE_STOPPED) {
        vmq_fail(error, VMQ_ERROR_NOT_STOPPED, "machine '%s' is %s", name,
                 vmq_run_state_word(state->run_state));
        return vmq_error_hint(error, "shut it down with 'vmq down --keep %s'", name);
    }
    /* With no agent, the power-off is all the evidence that there can be. */
    const gboolean powered_off = state->outcome == VMQ_OUTCOME_POWEROFF;
    const VmqMachineConfig *config = guest->machine->config;
    const VmqClean least = vmq_config_transport(config)->reports_shutdown ? VMQ_CLEAN_YES : VMQ_CLEAN_UNKNOWN;
    if (powered_off && (state->clean == VMQ_CLEAN_YES || state->clean == least))
        return TRUE;
    if (powered_off && state->clean == VMQ_CLEAN_UNKNOWN) {
        vmq_fail(error, VMQ_ERROR_NOT_CLEAN, "the agent of '%s' did not answer in its last boot", name);
        return vmq_error_hint(
            error, "run 'vmq up %s', and then 'vmq down --keep %s'; or give --no-agent, if it has none", name,
            name);
    }
    vmq_fail(error, VMQ_ERROR_NOT_CLEAN, "machine '%s' did not shut down cleanly: its outcome is %s", name,
             name_outcome(state->outcome));
    return vmq_error_hint(error, "run 'vmq up %s', and then 'vmq down --keep %s'", name, name);
}

/* An image has no conditions, so nothing would give back the space of a full disk. One that refused writes
 * has missed those of its shutdown. */
static gboolean check_no_fault(const VmqMachine *machine, GError **error)
{
    g_auto(VmqConditions) now = {0};
    if (!vmq_conditions_load(&now, machine->dir, error))
        return FALSE;
    const guint index = machine->config->digest ? 0 : 1;
    if (!now.filled[index] && now.disks[index] == VMQ_DISK_STATE_OK)
        return TRUE;
    const char *name = machine->name;
    vmq_fail(error, VMQ_ERROR_NOT_CLEAN, "the disk of '%s' is still full or failing, from 'vmq set'", name);
    const char *key = vmq_conditions_disk_key(index);
    if (now.filled[index])
        return vmq_error_hint(error, "run 'vmq up %s', 'vmq set %s %s=ok', and then 'vmq down --keep %s'",
                              name, name, key, name);
    return vmq_error_hint(error, "run 'vmq set %s %s=ok', 'vmq up %s', and then 'vmq down --keep %s'", name,
                          key, name, name);
}

/* The disk that the machine boots. The caller frees its path. */
static char *find_root(const VmqMachine *machine, GError **error)
{
    if (machine->config->digest)
        return vmq_machine_path(machine, VMQ_FILE_ROOT);
    if (machine->config->options.disks.count == 1)
        return g_strdup_printf("%s/" VMQ_FILE_DISK, machine->dir, 1U);
    vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "an image has one disk, and machine '%s' has %u", machine->name,
             machine->config->options.disks.count);
    return NULL;
}

static void tell_what_is_left_out(const VmqMachine *machine)
{
    const VmqMachineConfig *config = machine->config;
    if (config->digest && config->options.disks.count > 0)
        vmq_progress(machine->context, "the machine's --disk is not part of the image");
    if (config->options.isos.count > 0)
        vmq_progress(machine->context, "the machine's --iso is not part of the image");
    if (config->options.qemu_args.count > 0)
        vmq_progress(machine->context, "the machine's --qemu-arg is not part of the image");
}

static gboolean copy_boot_files(const VmqImageDraft *draft, const VmqGuest *guest, GError **error)
{
    const VmqMachineOptions *options = &guest->machine->config->options;
    g_autofree char *own_kernel = vmq_machine_path(guest->machine, VMQ_FILE_KERNEL);
    g_autofree char *own_initrd = vmq_machine_path(guest->machine, VMQ_FILE_INITRD);
    g_autofree char *vars = vmq_machine_path(guest->machine, VMQ_FILE_VARS);
    VmqImageSources sources = {0};
    if (guest->image)
        sources = (VmqImageSources){.kernel = guest->image->kernel, .initrd = guest->image->initrd};
    if (options->kernel)
        sources.kernel = own_kernel;
    if (vmq_config_has_own_initrd(guest->machine->config))
        sources.initrd = own_initrd;
    if (options->firmware == VMQ_FIRMWARE_UEFI)
        sources.vars = vars;
    return vmq_image_draft_copy(draft, &sources, error);
}

/* Gives @draft all of the machine but its disk. */
static gboolean describe(VmqImageDraft *draft, const VmqGuest *guest, GError **error)
{
    const VmqMachine *machine = guest->machine;
    const VmqMachineConfig *config = machine->config;
    const VmqImage *base = guest->image;
    const char *profile = config->options.profile;
    g_free(draft->arch);
    draft->arch = g_strdup(config->arch);
    draft->profile = profile ? g_path_get_basename(profile) : g_strdup(base ? base->profile_name : "linux");
    draft->from = g_strdup(config->image);
    vmq_json_merge(draft->os, config->os);
    if (!vmq_image_draft_keep(draft, &config->options, &config->hardware, error))
        return FALSE;
    const char *of_image = config->added.image_kernel_args;
    if (of_image || config->options.kernel) {
        g_autofree char *append =
            g_strjoin(" ", of_image ? of_image : VMQ_IMAGE_PLAIN_ARGUMENTS, config->options.append, NULL);
        vmq_image_set_kernel_arguments(draft->options, append);
    }
    return copy_boot_files(draft, guest, error);
}

/* @view is a draft whose disk is an overlay on that of @machine. */
static VmqImageDraft *clear_in_clone(const VmqMachine *machine, const VmqImageDraft *view, GTimeSpan timeout,
                                     GError **error)
{
    /* The disk is vmq's own, so a root that confines the command does not apply to it. */
    VmqContext context = *machine->context;
    context.root = NULL;
    const gboolean has_modules = machine->config->options.modules != NULL;
    g_autofree char *modules = vmq_machine_path(machine, VMQ_FILE_MODULES);
    g_autofree char *unique = vmq_text_random_hex(4);
    g_autofree char *name = g_strconcat("seal-", unique, NULL);
    g_auto(VmqMachineOptions) options = {.cold = TRUE};
    if (has_modules)
        vmq_text_list_add(&options.disks, modules);
    const VmqMachineRequest request = {name, view->from, &options, .lifetime = VMQ_LIFETIME_LEASED};
    gint64 deadline = vmq_deadline_after(timeout);
    g_autoptr(VmqNameLock) lock = vmq_machine_lock_name(&context, name, deadline, error);
    vmq_progress(&context, "booting a clone, to clear its identity");
    g_autoptr(VmqGuest) clone = NULL;
    if (lock)
        clone = vmq_guest_create(&context, &request, vmq_image_of_draft(view, view->from), &deadline, error);
    if (!clone || !vmq_guest_await_ready(clone, deadline, error)) {
        vmq_own_boot_name_image(error, name, view->from);
        return NULL;
    }
    if (has_modules && !vmq_job_run_quietly(clone, COPY_MODULES, deadline, error))
        return NULL;
    return vmq_image_draft_of_guest(clone, deadline, error);
}

gboolean vmq_seal_clears_identity(const VmqGuest *guest)
{
    return vmq_guest_transport(guest)->sets_up_guest &&
           vmq_guest_system(guest)->can.clear_identity == VMQ_CLEAR_ALWAYS;
}

static VmqImageDraft *make_draft(VmqGuest *guest, GTimeSpan timeout, GError **error)
{
    const VmqContext *context = guest->machine->context;
    g_autofree char *root = find_root(guest->machine, error);
    if (!root)
        return NULL;
    if (!vmq_guest_open_image(guest, error))
        return NULL;
    g_autoptr(VmqImageDraft) draft = vmq_image_draft_new(context, error);
    if (!draft)
        return NULL;
    if (!describe(draft, guest, error))
        return NULL;
    tell_what_is_left_out(guest->machine);
    g_autofree char *disk = vmq_image_draft_path(draft, VMQ_IMAGE_DISK);
    if (vmq_seal_clears_identity(guest)) {
        if (!vmq_disk_create_overlay(disk, root, "qcow2", 0, error))
            return NULL;
        return clear_in_clone(guest->machine, draft, timeout, error);
    }
    if (guest->machine->config->options.modules) {
        vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
                 "only the agent can copy the files of --modules into an image");
        return NULL;
    }
    vmq_progress(context, "sealing the disk as it is: vmq clears the identity only of Linux with the agent");
    if (!vmq_disk_flatten(root, "qcow2", disk, error))
        return NULL;
    return g_steal_pointer(&draft);
}

VmqImage *vmq_guest_seal(VmqGuest *guest, const char *name, GTimeSpan timeout, GError **error)
{
    g_return_val_if_fail(guest && name, NULL);
    const VmqContext *context = guest->machine->context;
    if (!check_stopped(guest, error) || !check_no_fault(guest->machine, error))
        return NULL;
    g_autoptr(VmqImageDraft) draft = make_draft(guest, timeout, error);
    if (!draft)
        return NULL;
    VmqImage *image = vmq_image_draft_commit(context, draft, name, error);
    if (image && guest->state->nonce)
        vmq_answered_add(context, image->digest);
    return image;
}
