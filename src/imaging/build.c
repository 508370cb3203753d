/* Checks a build plan, and carries it out in stages. */
#include "src/imaging/build.h"

#include "guests/recipes/bundle.h"
#include "src/base/text.h"
#include "src/imaging/build-machine.h"
#include "src/imaging/image.h"
#include "src/imaging/inputs.h"
#include "src/imaging/packages.h"
#include "src/imaging/recipe.h"
#include "src/provision/create.h"
#include "src/qemu/host.h"
#include "src/session/cloud-init.h"
#include "src/session/files/missing.h"
#include "src/session/files/programs.h"
#include "src/session/job.h"
#include "src/session/usable.h"

/* A build under way. Each stage boots what the one before has made, and leaves a draft. */
typedef struct {
    const VmqContext *context;
    const char *name;
    const VmqBuildPlan *plan;
    const char *from;     /* the plan's, or the default */
    VmqImage *base;       /* until a stage has taken it; NULL for a build from a recipe */
    VmqImageDraft *draft; /* NULL until a stage has made one */
    gint64 deadline;
} Build;

static void clear_build(Build *build)
{
    g_clear_pointer(&build->base, vmq_image_free);
    g_clear_pointer(&build->draft, vmq_image_draft_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, clear_build)

/* What a stage does in its guest. */
typedef gboolean (*Work)(Build *build, VmqGuest *guest, GError **error);

static gboolean install_packages(Build *build, VmqGuest *guest, GError **error)
{
    return vmq_guest_install_packages(guest, vmq_text_list_strv(&build->plan->packages),
                                      vmq_release_default(), &build->deadline, error);
}

static gboolean put_and_run(Build *build, VmqGuest *guest, GError **error)
{
    const VmqTextList *commands = &build->plan->commands;
    if (!vmq_guest_await_usable(guest, NULL, build->deadline, error))
        return FALSE;
    for (guint i = 0; i < commands->count; i++) {
        vmq_progress(build->context, "running: %s", commands->items[i]);
        if (!vmq_job_run_users_line(guest, commands->items[i], build->deadline, error))
            return vmq_missing_add_hint(error);
    }
    return TRUE;
}

/* Packages are installed in a warm clone. The user's commands get a real boot, which starts their services.
 */
static VmqGuest *boot_stage(Build *build, gboolean may_be_warm, GError **error)
{
    g_auto(VmqMachineOptions) options = {.cold = build->draft || !may_be_warm};
    vmq_machine_options_override(&options, &build->plan->machine);
    VmqImage *image = NULL;
    if (build->draft)
        image = vmq_image_of_draft(build->draft, build->from);
    else
        image = g_steal_pointer(&build->base);
    vmq_progress(build->context, "booting '%s'", build->from);
    return vmq_image_boot_for_build(build->context, image, &options, &build->deadline, error);
}

static gboolean run_stage(Build *build, Work work, GError **error)
{
    const VmqRelease *release = build->draft ? NULL : build->plan->release;
    g_autoptr(VmqGuest) guest = boot_stage(build, work == install_packages, error);
    if (!guest)
        return FALSE;
    if (!vmq_cloud_init_await(guest, build->deadline, error))
        return FALSE;
    if (release && !vmq_guest_check_release(guest, release, build->deadline, error))
        return FALSE;
    if (!work(build, guest, error))
        return FALSE;
    VmqImageDraft *draft = vmq_image_draft_of_guest(guest, build->deadline, error);
    g_clear_pointer(&guest, vmq_guest_free);
    g_clear_pointer(&build->draft, vmq_image_draft_free);
    build->draft = draft;
    return draft != NULL;
}

static gboolean works_in_guest(const VmqBuildPlan *plan)
{
    return plan->machine.puts.count > 0 || plan->machine.programs.count > 0 || plan->commands.count > 0;
}

static gboolean is_other_arch(const VmqBuildPlan *plan)
{
    return plan->arch && plan->arch != vmq_arch_native();
}

static gboolean is_other_release(const VmqBuildPlan *plan)
{
    return plan->release && plan->release != vmq_release_default();
}

static guint64 recipe_root_size(const VmqBuildPlan *plan)
{
    return VMQ_IS_GIVEN(&plan->machine, root_size) ? plan->machine.root_size : VMQ_RECIPE_ROOT_SIZE;
}

/* Whether it starts from a recipe, and not from an image in the store. */
static gboolean uses_recipe(const Build *build)
{
    const VmqBuildPlan *plan = build->plan;
    if (!vmq_recipe_is_builtin(build->from))
        return FALSE;
    if (g_str_equal(build->name, build->from) || is_other_arch(plan) || is_other_release(plan))
        return TRUE;
    /* A disk can grow, but not shrink. */
    if (recipe_root_size(plan) < VMQ_RECIPE_ROOT_SIZE)
        return TRUE;
    /* tiny has no dpkg, so only its recipe can add packages. */
    return g_str_equal(build->from, "tiny") &&
           (!works_in_guest(plan) || plan->packages.count > 0 || plan->release);
}

static gboolean follow_recipe(Build *build, GError **error)
{
    const VmqBuildPlan *plan = build->plan;
    VmqRecipe recipe = vmq_recipe_plain(build->from);
    recipe.packages = vmq_text_list_strv(&plan->packages);
    recipe.root_size = recipe_root_size(plan);
    if (plan->release)
        recipe.release = plan->release;
    if (plan->arch)
        recipe.arch = plan->arch;
    build->draft = vmq_image_draft_builtin(build->context, &recipe, error);
    if (!build->draft)
        return FALSE;
    if (!g_str_equal(build->from, build->name))
        build->draft->from = g_strdup(build->from);
    return TRUE;
}

/* Sets the convention "sshd" if @packages have given @draft an ssh server. */
static void note_sshd(VmqImageDraft *draft, const char *const *packages)
{
    const gboolean asked = g_strv_contains(packages, "openssh-server") || g_strv_contains(packages, "ssh");
    /* Only under systemd does clear-identity have sshd wait for the machine's own key. */
    if (asked && (g_strcmp0(draft->profile, "linux") == 0 || g_strcmp0(draft->profile, "linux-arm64") == 0))
        vmq_json_set_string(draft->os, VMQ_OS_SSHD, "openssh");
}

static gboolean run_stages(Build *build, GError **error)
{
    const VmqBuildPlan *plan = build->plan;
    const gboolean recipe_unpacks = !build->base && g_str_equal(build->from, "tiny");
    if (!build->base && !follow_recipe(build, error))
        return FALSE;
    build->deadline = vmq_deadline_after(plan->timeout);
    const gboolean needs_dpkg = plan->packages.count > 0 && !recipe_unpacks;
    if (needs_dpkg && !run_stage(build, install_packages, error))
        return FALSE;
    const gboolean needs_boot = works_in_guest(plan) || !build->draft;
    if (needs_boot && !run_stage(build, put_and_run, error))
        return FALSE;
    note_sshd(build->draft, vmq_text_list_strv(&plan->packages));
    return TRUE;
}

/* The names of the built-in images always mean what the manual says. */
static gboolean check_name(const Build *build, GError **error)
{
    const VmqBuildPlan *plan = build->plan;
    const char *name = build->name;
    const gboolean changes = !g_str_equal(build->from, name) || is_other_arch(plan) ||
                             is_other_release(plan) || plan->packages.count > 0 || works_in_guest(plan) ||
                             VMQ_IS_GIVEN(&plan->machine, root_size);
    if (!vmq_recipe_is_builtin(name) || !changes)
        return vmq_name_check("image", name, error);
    vmq_fail(error, VMQ_ERROR_BAD_NAME, "'%s' is the name of a built-in image", name);
    return vmq_error_hint(error, "choose another name, and give --from %s", name);
}

/* A build that would need QEMU at its end is refused before its downloads. */
static gboolean check_arch(const Build *build, const VmqImage *from, GError **error)
{
    const VmqArch *arch = build->plan->arch;
    if (!arch || g_str_equal(arch->name, from->arch))
        return TRUE;
    if (!vmq_recipe_is_builtin(from->name)) {
        vmq_fail(error, VMQ_ERROR_BAD_VALUE, "the image '%s' is for %s, not %s", from->name, from->arch,
                 arch->name);
        return vmq_error_hint(error, "leave --arch out, or build --from tiny");
    }
    if (!vmq_recipe_check_arch(from->name, arch, error))
        return FALSE;
    if (!works_in_guest(build->plan))
        return TRUE;
    g_autoptr(VmqQemu) qemu = vmq_qemu_probe(build->context, arch->name, VMQ_PROBE_READ_ONLY, error);
    return qemu != NULL;
}

static gboolean check_plan(const Build *build, GError **error)
{
    const VmqBuildPlan *plan = build->plan;
    const char *const *packages = vmq_text_list_strv(&plan->packages);
    if (!check_name(build, error))
        return FALSE;
    if (!vmq_machine_request_check_puts(&plan->machine, error))
        return FALSE;
    if (!vmq_apt_check_names(packages, error))
        return FALSE;
    g_autoptr(VmqImage) known = vmq_image_peek(build->context, build->from, error);
    if (!known)
        return FALSE;
    if (!check_arch(build, known, error))
        return FALSE;
    g_autoptr(GPtrArray) programs = vmq_programs_find(build->context, &plan->machine.programs,
                                                      plan->arch ? plan->arch->name : known->arch, error);
    if (!programs)
        return FALSE;
    if (!packages[0])
        return TRUE;
    const VmqArch *arch = vmq_arch_find(plan->arch ? plan->arch->name : known->arch, error);
    if (!arch)
        return FALSE;
    return vmq_bundle_check_files(packages, arch, error);
}

/* The new image would lack whatever the recipe has gained since. */
static void note_outdated_base(const Build *build)
{
    if (!build->base || !vmq_recipe_is_builtin(build->from))
        return;
    g_autofree char *current = vmq_inputs_of_builtin(build->from);
    if (g_strcmp0(build->base->inputs, current) != 0)
        vmq_progress(build->context, "'%s' is not as this vmq would build it; 'vmq image build %s' renews it",
                     build->from, build->from);
}

/* Opens the base, if the build has one, and returns the fingerprint of the inputs, for the caller to free. */
static char *gather_inputs(Build *build, GError **error)
{
    if (uses_recipe(build))
        return vmq_inputs_of_recipe(build->from, build->plan, error);
    build->base = vmq_image_obtain(build->context, build->from, error);
    if (!build->base)
        return NULL;
    return vmq_inputs_of_build(build->base->digest, build->plan, error);
}

/* Needs the lock of the name. */
static VmqImage *build_if_changed(Build *build, gboolean *changed, GError **error)
{
    g_autofree char *inputs = gather_inputs(build, error);
    if (!inputs)
        return NULL;
    g_autoptr(VmqImage) same = vmq_image_open_made_from(build->context, build->name, inputs);
    *changed = !same || build->plan->force;
    if (!*changed)
        return g_steal_pointer(&same);
    g_debug("building the image '%s' from '%s'", build->name, build->from);
    note_outdated_base(build);
    if (!run_stages(build, error))
        return NULL;
    build->draft->inputs = g_steal_pointer(&inputs);
    return vmq_image_draft_commit(build->context, build->draft, build->name, error);
}

static const char *choose_base(const char *name, const VmqBuildPlan *plan)
{
    if (plan->from)
        return plan->from;
    return vmq_recipe_is_builtin(name) ? name : VMQ_DEFAULT_IMAGE;
}

VmqImage *vmq_image_build(const VmqContext *context, const char *name, const VmqBuildPlan *plan,
                          gboolean *changed, GError **error)
{
    g_return_val_if_fail(context && name && plan && changed, NULL);
    /* Declared first, so that it is held until the draft has been removed. */
    g_autoptr(VmqNameLock) lock = NULL;
    g_auto(Build) build = {.context = context, .name = name, .plan = plan, .from = choose_base(name, plan)};
    if (!check_plan(&build, error))
        return NULL;
    lock = vmq_image_lock_build(context, name, error);
    if (!lock)
        return NULL;
    VmqImage *image = build_if_changed(&build, changed, error);
    if (!image)
        g_prefix_error(error, "cannot build '%s': ", name);
    return image;
}

VmqImageDraft *vmq_image_draft_derive(const VmqContext *context, const VmqImage *base,
                                      const char *const *packages, guint64 root_size, GError **error)
{
    g_return_val_if_fail(context && base->name && packages && (packages[0] || root_size), NULL);
    VmqBuildPlan plan = {.packages = {(GStrv)packages, g_strv_length((GStrv)packages)},
                         .timeout = VMQ_FOREVER};
    if (root_size)
        VMQ_GIVE(&plan.machine, root_size, root_size);
    g_auto(Build) build = {.context = context, .name = "", .plan = &plan, .from = base->name};
    if (!uses_recipe(&build)) {
        build.base = vmq_image_open_digest(context, base->digest, error);
        if (!build.base)
            return NULL;
        build.base->name = g_strdup(base->name);
        build.base->from = g_strdup(base->from);
    }
    if (!run_stages(&build, error))
        return NULL;
    return g_steal_pointer(&build.draft);
}
