/* Finds the image that a machine request means, and builds it if this is its first use. */
#include "src/imaging/first-use.h"

#include "guests/profile.h"
#include "src/base/text.h"
#include "src/imaging/derived/derive.h"
#include "src/imaging/image.h"
#include "src/provision/create-disks.h"
#include "src/provision/kernel/own-kernel.h"
#include "src/session/launch.h"

static const char *image_name(const VmqMachineRequest *request)
{
    const VmqMachineOptions *options = request->options;
    if (request->image)
        return request->image;
    const gboolean boots_other = options->kernel || options->disks.count > 0 || options->isos.count > 0;
    const gboolean needs_no_agent = options->no_agent || options->ssh_key;
    return boots_other && needs_no_agent ? NULL : VMQ_DEFAULT_IMAGE;
}

/* The packages that @options ask for, or else their profile does. The caller frees them. A profile that
 * cannot be used is refused when the machine is configured. */
static GStrv list_packages(const VmqContext *context, const VmqMachineOptions *options)
{
    g_autoptr(VmqProfile) profile = NULL;
    if (options->packages.count == 0 && options->profile &&
        vmq_machine_options_confine(options, context, NULL))
        profile = vmq_profile_load(options->profile, NULL);
    if (profile && vmq_machine_options_confine(&profile->options, context, NULL))
        options = &profile->options;
    return vmq_text_set(vmq_text_list_strv(&options->packages));
}

/* A file system that grows at boot writes in proportion to its size, and a power test would repeat that in
 * each state. So there the size goes into the image. Returns that size, or 0. */
static guint64 find_size_to_build(const VmqContext *context, const char *name,
                                  const VmqMachineRequest *request)
{
    const guint64 size = request->options->root_size;
    g_autoptr(VmqImage) base =
        size && request->test_disk.are_own ? vmq_image_peek(context, name, NULL) : NULL;
    return base && size > base->disk_size ? size : 0;
}

VmqImage *vmq_image_open_for(const VmqContext *context, const char *name, const VmqMachineRequest *request)
{
    g_auto(GStrv) packages = list_packages(context, request->options);
    const VmqDerivation wanted = {(const char *const *)packages, find_size_to_build(context, name, request)};
    if (!packages[0] && !wanted.root_size)
        return vmq_image_open(context, name, NULL);
    return vmq_derived_image_open(context, name, wanted);
}

static VmqImage *peek_for(const VmqContext *context, const char *name, const VmqMachineRequest *request,
                          GError **error)
{
    g_auto(GStrv) packages = list_packages(context, request->options);
    const VmqDerivation wanted = {(const char *const *)packages, find_size_to_build(context, name, request)};
    if (!packages[0] && !wanted.root_size)
        return vmq_image_peek(context, name, error);
    return vmq_derived_image_peek(context, name, wanted, error);
}

static VmqImage *obtain_for(const VmqContext *context, const char *name, const VmqMachineRequest *request,
                            GError **error)
{
    g_auto(GStrv) packages = list_packages(context, request->options);
    const VmqDerivation wanted = {(const char *const *)packages, find_size_to_build(context, name, request)};
    if (!packages[0] && !wanted.root_size)
        return vmq_image_obtain(context, name, error);
    return vmq_derived_image_obtain(context, name, wanted, error);
}

/* Tries whatever would refuse the machine, before a first build takes a minute or anything is written to the
 * home. @name is the image's, or NULL for none. */
static gboolean check_ahead(const VmqContext *context, const VmqMachineRequest *request, const char *name,
                            GError **error)
{
    g_autoptr(VmqImage) stand_in = NULL;
    if (name) {
        stand_in = peek_for(context, name, request, error);
        if (!stand_in)
            return FALSE;
    }
    g_autoptr(VmqMachineConfig) config = vmq_machine_request_configure(context, request, stand_in, error);
    if (!config)
        return FALSE;
    if (!vmq_machine_check_disks(config, error))
        return FALSE;
    if (!vmq_own_kernel_locate(context, config, stand_in, error))
        return FALSE;
    g_auto(VmqHostChoice) choice = {0};
    return vmq_host_choose(&choice, context, config, NULL, VMQ_PROBE_REMEMBER, error);
}

gboolean vmq_machine_request_prepare(const VmqContext *context, const VmqMachineRequest *request,
                                     VmqImage **image, gint64 *deadline, GError **error)
{
    g_return_val_if_fail(request->name && request->options && image, FALSE);
    const char *name = image_name(request);
    *image = NULL;
    if (!vmq_name_check("machine", request->name, error))
        return FALSE;
    if (!vmq_machine_options_confine(request->options, context, error))
        return FALSE;
    if (!vmq_machine_request_check_puts(request->options, error))
        return FALSE;
    if (!name)
        return check_ahead(context, request, NULL, error);
    *image = vmq_image_open_for(context, name, request);
    if (*image)
        return TRUE;
    const gint64 began = vmq_context_pause_clock(context);
    if (check_ahead(context, request, name, error))
        *image = obtain_for(context, name, request, error);
    vmq_context_resume_clock(context, deadline, began);
    return *image != NULL;
}

VmqGuest *vmq_guest_create_fresh(const VmqContext *context, const char *purpose,
                                 const VmqMachineRequest *request, gint64 *deadline, GError **error)
{
    g_return_val_if_fail(purpose && request->options && deadline, NULL);
    g_autofree char *unique = vmq_text_random_hex(4);
    g_autofree char *name = g_strconcat(purpose, "-", unique, NULL);
    VmqMachineRequest named = *request;
    named.name = name;
    g_autoptr(VmqImage) image = NULL;
    if (!vmq_machine_request_prepare(context, &named, &image, deadline, error))
        return NULL;
    vmq_machines_sweep(context);
    g_autoptr(VmqNameLock) lock = vmq_machine_lock_name(context, name, *deadline, error);
    if (!lock)
        return NULL;
    return vmq_guest_create(context, &named, g_steal_pointer(&image), deadline, error);
}

JsonObject *vmq_machine_request_dry_run(const VmqContext *context, const VmqMachineRequest *request,
                                        GError **error)
{
    g_return_val_if_fail(request->name && request->options, NULL);
    const char *name = image_name(request);
    g_autoptr(VmqMachine) machine = vmq_machine_locate(context, request->name, error);
    if (!machine)
        return NULL;
    g_autoptr(VmqImage) image = NULL;
    if (name) {
        if (!vmq_machine_options_confine(request->options, context, error))
            return NULL;
        image = peek_for(context, name, request, error);
        if (!image)
            return NULL;
    }
    machine->config = vmq_machine_request_configure(context, request, image, error);
    if (!machine->config)
        return NULL;
    if (!vmq_machine_request_check_puts(request->options, error))
        return NULL;
    if (!vmq_machine_check_disks(machine->config, error))
        return NULL;
    if (!vmq_own_kernel_locate(context, machine->config, image, error))
        return NULL;
    return vmq_machine_dry_run(machine, image, error);
}
