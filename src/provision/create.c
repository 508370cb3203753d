/* Makes a machine as a clone of a warm state where it can, and otherwise boots it. */
#include "src/provision/create.h"

#include "src/base/default-timeouts.h"
#include "src/base/text.h"
#include "src/machine/quota.h"
#include "src/provision/create-disks.h"
#include "src/provision/kernel/own-kernel.h"
#include "src/provision/warm-build.h"
#include "src/provision/warm.h"

/* What a machine is made from. */
typedef struct {
    const VmqContext *context;
    const VmqMachineConfig *config;
    const VmqMachineRequest *request;
    VmqImage *image;
    const VmqHostChoice *choice;
} Plan;

/* Removes the machine, and gives its image back to the plan. */
static void take_back(Plan *plan, VmqGuest *guest, const char *why)
{
    plan->image = g_steal_pointer(&guest->image);
    vmq_machine_discard(guest->machine, why);
}

/* @warm may be NULL. On success the guest has taken the plan's image. */
static VmqGuest *make_and_start(Plan *plan, const VmqWarm *warm, gint64 *deadline, GError **error)
{
    g_autoptr(VmqNameLock) quota = NULL;
    if (!vmq_quota_reserve(plan->context, plan->config, &quota, deadline, error))
        return NULL;
    g_autoptr(VmqMachine) machine = vmq_machine_locate(plan->context, plan->config->name, error);
    if (!machine)
        return NULL;
    machine->config = vmq_config_copy(plan->config);
    if (!vmq_machine_create_disks(machine, plan->request->lifetime, plan->image, plan->choice->firmware,
                                  warm ? warm->dir : NULL, error))
        return NULL;
    g_autoptr(VmqGuest) guest = vmq_guest_new(g_steal_pointer(&machine));
    guest->image = g_steal_pointer(&plan->image);
    const VmqMachineRequest *request = plan->request;
    const gboolean has_disks =
        !request->write_disks || request->write_disks(guest->machine, request->write_data, error);
    if (has_disks && vmq_guest_start(guest, warm ? &warm->boot : NULL, *deadline, error))
        return g_steal_pointer(&guest);
    take_back(plan, guest, "it did not start");
    return NULL;
}

/* Fails with VMQ_ERROR_STATE_NOT_LOADED if @warm is at fault. Nothing of the user's has run by then. */
static VmqGuest *start_clone(Plan *plan, const VmqWarm *warm, gint64 *deadline, GError **error)
{
    g_autoptr(VmqGuest) guest = make_and_start(plan, warm, deadline, error);
    if (!guest)
        return NULL;
    const char *symptom = vmq_warm_await_clone(guest, deadline);
    if (!symptom)
        return g_steal_pointer(&guest);
    vmq_progress(plan->context, "discarding the warm state of '%s', since its clone %s", plan->config->image,
                 symptom);
    take_back(plan, guest, "its warm state was unfit");
    vmq_fail(error, VMQ_ERROR_STATE_NOT_LOADED, "its clone %s", symptom);
    return NULL;
}

typedef enum {
    WARM_STARTED,
    WARM_FAILED,      /* in a way that a boot would not mend */
    WARM_UNAVAILABLE, /* no warm state could be kept */
    WARM_DISCARDED,   /* the warm state was unfit, and is gone */
} WarmAttempt;

/* A guest that took all its time to be silent is not given that time again. A user's kernel that has failed
 * is booted again only for a machine that stays to be looked into. */
static gboolean is_worth_a_boot(const Plan *plan, const GError *cause)
{
    if (vmq_error_is(cause, VMQ_ERROR_TIMED_OUT) || vmq_error_is(cause, VMQ_ERROR_NO_ROOM))
        return FALSE;
    if (plan->config->added.kernel_key && vmq_warm_is_boot_failure(cause))
        return plan->request->lifetime == VMQ_LIFETIME_KEPT;
    return TRUE;
}

/* Sets @guest if the result is WARM_STARTED, and otherwise @error. */
static WarmAttempt try_warm(Plan *plan, VmqGuest **guest, gint64 *deadline, GError **error)
{
    const VmqWarmRequest request = {plan->context, plan->config, plan->image, plan->choice};
    g_autoptr(GError) cause = NULL;
    g_autoptr(VmqWarm) warm = vmq_warm_obtain(&request, deadline, &cause);
    if (warm)
        *guest = start_clone(plan, warm, deadline, &cause);
    if (*guest)
        return WARM_STARTED;

    WarmAttempt attempt = WARM_FAILED;
    if (warm && vmq_error_is(cause, VMQ_ERROR_STATE_NOT_LOADED)) {
        vmq_warm_discard(warm);
        attempt = WARM_DISCARDED;
    } else if (!warm && is_worth_a_boot(plan, cause)) {
        attempt = WARM_UNAVAILABLE;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return attempt;
}

static const char *find_obstacle(const Plan *plan)
{
    const char *obstacle = vmq_warm_obstacle(plan->config);
    if (obstacle || !plan->request->is_not_awaited || !plan->config->added.kernel_key)
        return obstacle;
    if (vmq_warm_exists(&(VmqWarmRequest){plan->context, plan->config, plan->image, plan->choice}))
        return NULL;
    return "this kernel has no warm state yet, and --no-wait does not wait for one";
}

/* Whoever asked for a machine that stays may want to look into a kernel that was not ready in time, or to
 * wait longer for it. */
static void leave_booting(Plan *plan, GError **cause)
{
    if (plan->request->lifetime != VMQ_LIFETIME_KEPT || !plan->config->added.kernel_key ||
        !vmq_error_is(*cause, VMQ_ERROR_TIMED_OUT))
        return;
    gint64 deadline = vmq_deadline_after(VMQ_STEP_TIME);
    const gint64 began = vmq_context_pause_clock(plan->context);
    g_autoptr(VmqGuest) guest = make_and_start(plan, NULL, &deadline, NULL);
    vmq_context_resume_clock(plan->context, NULL, began);
    if (guest)
        vmq_error_hint(cause, "the machine is now booting by itself; 'vmq logs %s' shows its console",
                       plan->config->name);
}

/* The warm state is only a cache. Whatever is wrong with it, a boot follows and gives the verdict. */
static VmqGuest *start_warm_or_cold(Plan *plan, gint64 *deadline, GError **error)
{
    const char *obstacle = find_obstacle(plan);
    if (obstacle) {
        if (*obstacle)
            vmq_progress(plan->context, "booting cold, since %s", obstacle);
        return make_and_start(plan, NULL, deadline, error);
    }
    VmqGuest *guest = NULL;
    g_autoptr(GError) cause = NULL;
    WarmAttempt attempt = try_warm(plan, &guest, deadline, &cause);
    if (attempt == WARM_DISCARDED) {
        g_clear_error(&cause);
        attempt = try_warm(plan, &guest, deadline, &cause);
    }
    if (attempt == WARM_STARTED)
        return guest;
    if (attempt == WARM_FAILED) {
        leave_booting(plan, &cause);
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    vmq_progress(plan->context, "booting cold, since no warm state could be kept: %s", cause->message);
    return make_and_start(plan, NULL, deadline, error);
}

static const char *image_vars(const VmqImage *image)
{
    return image ? image->vars : NULL;
}

VmqGuest *vmq_guest_create(const VmqContext *context, const VmqMachineRequest *request, VmqImage *image,
                           gint64 *deadline, GError **error)
{
    g_autoptr(VmqImage) owned = image;
    g_return_val_if_fail(context && request && request->name && deadline, NULL);
    if (!vmq_name_check("machine", request->name, error))
        return NULL;
    g_autoptr(VmqMachineConfig) config = vmq_machine_request_configure(context, request, image, error);
    if (!config)
        return NULL;
    if (!vmq_machine_check_disks(config, error))
        return NULL;
    g_auto(VmqHostChoice) choice = {0};
    if (!vmq_host_choose(&choice, context, config, image_vars(image), VMQ_PROBE_REMEMBER, error))
        return NULL;
    if (!vmq_machine_request_note_packages(context, config, error))
        return NULL;
    g_autoptr(VmqOwnKernel) kernel = vmq_own_kernel_obtain(context, config, image, deadline, error);
    if (!kernel)
        return NULL;
    Plan plan = {context, config, request, g_steal_pointer(&owned), &choice};
    VmqGuest *guest = start_warm_or_cold(&plan, deadline, error);
    g_clear_pointer(&plan.image, vmq_image_free);
    return guest;
}

JsonObject *vmq_machine_dry_run(VmqMachine *machine, const VmqImage *image, GError **error)
{
    g_return_val_if_fail(machine->config != NULL, NULL);
    g_auto(VmqHostChoice) choice = {0};
    const gboolean exists = vmq_machine_check_exists(machine, NULL);
    g_autofree char *vars = exists ? vmq_machine_path(machine, VMQ_FILE_VARS) : g_strdup(image_vars(image));
    if (!vmq_host_choose(&choice, machine->context, machine->config, vars, VMQ_PROBE_READ_ONLY, error))
        return NULL;
    g_autoptr(VmqWarm) warm = NULL;
    if (!exists && !vmq_warm_obstacle(machine->config))
        warm = vmq_warm_locate(&(VmqWarmRequest){machine->context, machine->config, image, &choice});
    g_auto(GStrv) argv =
        vmq_launch_argv(machine->config, machine->dir, image, &choice, warm ? &warm->boot : NULL);
    JsonObject *result = json_object_new();
    json_object_set_boolean_member(result, "dry_run", TRUE);
    vmq_json_set_strv(result, "argv", (const char *const *)argv);
    return result;
}
