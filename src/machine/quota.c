/* Adds up the other machines under a lock of the whole home, and waits until a new one fits. */
#include "src/machine/quota.h"

#include "src/base/error.h"
#include "src/base/files.h"
#include "src/base/units.h"
#include "src/machine/checkpoint.h"
#include "src/machine/state.h"

#define LOOK_AGAIN_MICROSECONDS 100000

typedef struct {
    guint64 machines;
    guint64 memory;
} Load;

gboolean vmq_quota_is_capped(void)
{
    return vmq_getenv("VMQ_MAX_MACHINES") || vmq_getenv("VMQ_MAX_MEMORY");
}

static gboolean read_caps(Load *caps, GError **error)
{
    const char *machines = vmq_getenv("VMQ_MAX_MACHINES");
    const char *memory = vmq_getenv("VMQ_MAX_MEMORY");
    *caps = (Load){G_MAXUINT64, G_MAXUINT64};
    if (machines && !vmq_parse_count(machines, 0, G_MAXUINT32, &caps->machines, error)) {
        g_prefix_error(error, "VMQ_MAX_MACHINES: ");
        return FALSE;
    }
    if (memory && !vmq_parse_size(memory, &caps->memory, error)) {
        g_prefix_error(error, "VMQ_MAX_MEMORY: ");
        return FALSE;
    }
    return TRUE;
}

/* A supervisor may outlast its QEMU, as through a hibernation. */
static gboolean has_qemu(const VmqMachine *machine)
{
    if (!vmq_machine_is_held(machine))
        return FALSE;
    g_auto(VmqMachineState) state = {0};
    vmq_event_reader_free(vmq_checkpoint_catch_up(machine->dir, &state, NULL));
    /* With no outcome, the supervisor is about to start its first. */
    return state.run_state != VMQ_STATE_STOPPED || state.outcome == VMQ_OUTCOME_NONE;
}

/* A scenario's own machines stay while it waits, but for those of a power test's other jobs. With --keep, so
 * do those of every scenario before it. */
static gboolean outlasts_wait(const VmqContext *context, const VmqMachine *other)
{
    g_autofree char *lease = vmq_machine_path(other, VMQ_FILE_LEASE);
    if (!context->scope ||
        (other->config && (other->config->added.test_disk_size || other->config->added.tests_own_disks)))
        return FALSE;
    return g_str_has_suffix(other->id, context->scope) ||
           (!context->scope_lease && !g_file_test(lease, G_FILE_TEST_EXISTS));
}

/* Adds the other machines to @all, and those for which no wait would help to @own too. */
static void add_others(const VmqContext *context, const VmqMachineConfig *config, Load *all, Load *own)
{
    const VmqContext whole = vmq_context_unscoped(context);
    g_autoptr(VmqMachine) self = vmq_machine_locate(context, config->name, NULL);
    g_auto(GStrv) names = vmq_machines_list(&whole, NULL);
    for (char **name = names; name && *name; name++) {
        g_autoptr(VmqMachine) machine = vmq_machine_locate(&whole, *name, NULL);
        if ((self && g_str_equal(machine->dir, self->dir)) || !has_qemu(machine))
            continue;
        guint64 memory = 0;
        if (vmq_machine_load(machine, NULL))
            memory = vmq_config_memory(machine->config);
        all->machines++;
        all->memory += memory;
        if (outlasts_wait(context, machine)) {
            own->machines++;
            own->memory += memory;
        }
    }
}

static gboolean check_fits(const Load *load, const Load *caps, const VmqMachineConfig *config, GError **error)
{
    if (load->machines > caps->machines)
        return vmq_fail(error, VMQ_ERROR_NO_ROOM,
                        "'%s' would be machine number %" G_GUINT64_FORMAT
                        ", and VMQ_MAX_MACHINES is %" G_GUINT64_FORMAT,
                        config->name, load->machines, caps->machines);
    if (load->memory <= caps->memory)
        return TRUE;
    g_autofree char *total = vmq_format_size(load->memory);
    return vmq_fail(error, VMQ_ERROR_NO_ROOM,
                    "with '%s' the machines would have %s, and VMQ_MAX_MEMORY is %s", config->name, total,
                    vmq_getenv("VMQ_MAX_MEMORY"));
}

typedef enum {
    ATTEMPT_FAILED, /* no wait could help, as when the machine is too large or its own scenario takes the
                       quota */
    ATTEMPT_FULL,   /* it would fit if other machines stopped */
    ATTEMPT_RESERVED,
} Attempt;

/* Sets @lock if the result is ATTEMPT_RESERVED, and otherwise @error. */
static Attempt try_to_reserve(const VmqContext *context, const VmqMachineConfig *config, const Load *caps,
                              VmqNameLock **lock, GError **error)
{
    g_autoptr(VmqNameLock) held =
        vmq_name_lock(context, "host", "room", vmq_deadline_after(VMQ_SECONDS(300)), error);
    if (!held)
        return ATTEMPT_FAILED;
    Load all = {1, vmq_config_memory(config)};
    Load own = all;
    add_others(context, config, &all, &own);
    if (!check_fits(&own, caps, config, error))
        return ATTEMPT_FAILED;
    if (!check_fits(&all, caps, config, error))
        return ATTEMPT_FULL;
    *lock = g_steal_pointer(&held);
    return ATTEMPT_RESERVED;
}

gboolean vmq_quota_reserve(const VmqContext *context, const VmqMachineConfig *config, VmqNameLock **lock,
                           gint64 *deadline, GError **error)
{
    g_return_val_if_fail(context && config && lock, FALSE);
    *lock = NULL;
    if (!vmq_quota_is_capped())
        return TRUE;
    Load caps;
    if (!read_caps(&caps, error))
        return FALSE;

    g_debug("%s: waiting for the lock of the host's quota", config->name);
    g_autoptr(GError) cause = NULL;
    Attempt attempt = try_to_reserve(context, config, &caps, lock, &cause);
    if (attempt == ATTEMPT_FULL && !vmq_deadline_passed(context->quota_deadline)) {
        const gint64 began = vmq_context_pause_clock(context);
        vmq_progress(context, "waiting for room: %s", cause->message);
        g_debug("%s: waiting for other machines to stop", config->name);
        do {
            g_usleep(LOOK_AGAIN_MICROSECONDS);
            g_clear_error(&cause);
            attempt = try_to_reserve(context, config, &caps, lock, &cause);
        } while (attempt == ATTEMPT_FULL && !vmq_deadline_passed(context->quota_deadline));
        vmq_context_resume_clock(context, context->quota_deadline == VMQ_FOREVER ? deadline : NULL, began);
    }
    if (attempt == ATTEMPT_RESERVED)
        return TRUE;
    vmq_fail_as(error, vmq_error_code(cause), cause);
    if (attempt == ATTEMPT_FULL)
        vmq_error_hint(error, "'vmq status' lists the machines that run");
    return FALSE;
}
