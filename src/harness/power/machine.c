/* Makes and equips a power test's machines. */
#include "src/harness/power/machine.h"

#include "guests/recipes/arch.h"
#include "images/crash/disk.h"
#include "src/base/data.h"
#include "src/base/default-timeouts.h"
#include "src/base/platform.h"
#include "src/harness/power/disk.h"
#include "src/imaging/first-use.h"
#include "src/machine/disks.h"
#include "src/session/files/transfer.h"
#include "src/session/usable.h"

#include <fcntl.h>
#include <sys/stat.h>

/* @first may be NULL. */
static gboolean check_same_system(const VmqMachineConfig *first, const VmqMachineConfig *config,
                                  GError **error)
{
    if (first && g_strcmp0(first->added.kernel_key, config->added.kernel_key) != 0)
        return vmq_fail(error, VMQ_ERROR_BUSY, "the kernel or its modules changed during the test");
    if (first && first->options.packages.count > 0 && g_strcmp0(first->digest, config->digest) != 0)
        return vmq_fail(error, VMQ_ERROR_BUSY, "the image or a file of --package changed during the test");
    if (first && first->added.tests_own_disks && g_strcmp0(first->digest, config->digest) != 0)
        return vmq_fail(error, VMQ_ERROR_BUSY, "the image changed during the test");
    return TRUE;
}

static gboolean blank(const char *path, guint64 size, GError **error)
{
    g_auto(VmqFd) fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || !vmq_platform_blank(fd, size))
        return vmq_fail_errno(error, "cannot write '%s'", path);
    return TRUE;
}

/* QEMU keeps nothing of a raw file, so that can be written underneath it. */
gboolean vmq_power_write_state(const VmqMachine *machine, const VmqDiskState *state, GError **error)
{
    g_autoptr(GArray) disks = vmq_config_tested_disks(machine->config);
    for (guint i = 0; i < disks->len; i++) {
        const VmqDisk *disk = &g_array_index(disks, VmqDisk, i);
        g_autofree char *path = vmq_machine_path(machine, disk->file);
        if (disk->role == VMQ_DISK_TEST && !blank(path, disk->size, error))
            return FALSE;
        const gboolean is_written = vmq_disk_is_raw(disk)
                                        ? vmq_crash_write_raw(state->model, state->state, i, path, error)
                                        : vmq_crash_write_qcow2(state->model, state->state, i, path, error);
        if (!is_written)
            return FALSE;
    }
    return TRUE;
}

static gboolean write_own_disks(const VmqMachine *machine, gconstpointer state, GError **error)
{
    const gint64 began = g_get_monotonic_time();
    const gboolean is_written = vmq_power_write_state(machine, state, error);
    g_debug("%s: the state took %.4f s to write", machine->name,
            (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC);
    return is_written;
}

VmqGuest *vmq_power_machine_new(const VmqPowerTest *test, VmqPowerMachine wanted, gint64 *deadline,
                                GError **error)
{
    const VmqTestOptions *options = test->run->options;
    VmqMachineOptions machine = test->plan->machine; /* borrows */
    machine.puts = test->puts;
    machine.programs = test->programs;
    const VmqMachineRequest request = {.name = options->name,
                                       .image = test->image,
                                       .options = &machine,
                                       .lifetime = wanted.lifetime,
                                       .user = test->plan->user,
                                       .test_disk = vmq_power_test_disk(test->plan, wanted.is_recorded),
                                       .write_disks = wanted.own_disks ? write_own_disks : NULL,
                                       .write_data = wanted.own_disks};
    g_autoptr(VmqGuest) guest =
        vmq_guest_create_fresh(options->context, options->name, &request, deadline, error);
    if (!guest)
        return NULL;
    if (check_same_system(test->first_config, guest->machine->config, error))
        return g_steal_pointer(&guest);
    vmq_machine_discard(guest->machine, "it is not like the test's first machine");
    return NULL;
}

VmqGuest *vmq_power_machine_start(const VmqPowerTest *test, gboolean is_recorded, GError **error)
{
    gint64 deadline = vmq_test_run_limit(test->run, test->boot_time);
    const VmqPowerMachine wanted = {.lifetime = VMQ_LIFETIME_LEASED, .is_recorded = is_recorded};
    g_autoptr(VmqGuest) guest = vmq_power_machine_new(test, wanted, &deadline, error);
    if (!guest || !vmq_guest_await_usable(guest, test->plan->user, deadline, error))
        return NULL;
    if (!vmq_power_put_program(test, guest, deadline, error))
        return NULL;
    return g_steal_pointer(&guest);
}

/* By way of the file @name in the machine's directory. */
static gboolean put_bytes(VmqGuest *guest, const char *name, GBytes *bytes, mode_t mode, VmqTransferSpec spec,
                          gint64 deadline, GError **error)
{
    g_autofree char *path = vmq_machine_path(guest->machine, name);
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (!vmq_file_write(path, size ? data : "", (gssize)size, error))
        return FALSE;
    if (chmod(path, mode) != 0)
        return vmq_fail_errno(error, "cannot write '%s'", path);
    spec.host_path = path;
    return vmq_guest_put(guest, &spec, deadline, NULL, error);
}

gboolean vmq_power_give_promises(VmqGuest *guest, const VmqRecording *recording, guint cut, gint64 deadline,
                                 GError **error)
{
    g_autoptr(GBytes) lines =
        g_bytes_new_static(recording->promised->str, vmq_recording_promised_by(recording, cut));
    return put_bytes(guest, "acked", lines, 0644, (VmqTransferSpec){.guest_path = VMQ_POWER_ACKED}, deadline,
                     error);
}

void vmq_power_discard_machine(VmqTestRun *run)
{
    if (run->guest && run->guest->machine->lease < 0)
        vmq_machine_discard(run->guest->machine, NULL);
    g_clear_pointer(&run->guest, vmq_guest_free);
}

/* It is built whenever the agent is. */
static GBytes *find_program(const VmqGuest *guest, GError **error)
{
    const VmqArch *arch = vmq_arch_find(guest->machine->config->arch, error);
    if (!arch || !vmq_arch_check_agent(arch, error))
        return NULL;
    g_autofree char *name = g_strjoin("-", "vmq-power", arch == vmq_arch_native() ? NULL : arch->name, NULL);
    return vmq_data_get(name);
}

const char *vmq_power_program(const VmqPowerPlan *plan)
{
    return plan->root ? VMQ_POWER_MEMORY VMQ_POWER_PROGRAM : VMQ_POWER_PROGRAM;
}

/* It stays off disks that are under test, and /run may forbid programs. */
gboolean vmq_power_put_program(const VmqPowerTest *test, VmqGuest *guest, gint64 deadline, GError **error)
{
    g_autoptr(GBytes) program = find_program(guest, error);
    if (!program)
        return FALSE;
    if (test->plan->root && !vmq_job_run_quietly(guest,
                                                 "mkdir -p " VMQ_POWER_MEMORY
                                                 " && mount -t tmpfs -o mode=755 tmpfs " VMQ_POWER_MEMORY,
                                                 deadline, error))
        return FALSE;
    const VmqTransferSpec spec = {.guest_path = vmq_power_program(test->plan), .basic = TRUE};
    if (!put_bytes(guest, "vmq-power", program, 0755, spec, deadline, error))
        return FALSE;
    g_autofree char *make_setuid = g_strconcat("chmod 4755 ", spec.guest_path, NULL);
    return !test->plan->user || vmq_job_run_quietly(guest, make_setuid, deadline, error);
}

static void keep_records(VmqStream stream, const guint8 *bytes, gsize size, gpointer data)
{
    GString *records = data;
    if (stream == VMQ_STREAM_STDOUT && records->len <= VMQ_FS_TRACE_MAX_SIZE)
        g_string_append_len(records, (const char *)bytes, (gssize)size);
}

char *vmq_power_list_atomic(const VmqPowerPlan *plan, VmqGuest *guest, gint64 deadline, GError **error)
{
    g_auto(GStrv) paths = vmq_power_atomic_paths(plan);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, vmq_power_program(plan), "list", NULL);
    g_strv_builder_addv(builder, (const char **)paths);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autoptr(GString) records = g_string_new(NULL);
    const VmqJobSpec spec = {
        .command = {.argv = (const char *const *)argv, .cwd = "/"}, .output = keep_records, .data = records};
    int status = 0;
    if (!vmq_job_run(guest, &spec, deadline, &status, error))
        return NULL;
    if (status == 0)
        return g_string_free(g_steal_pointer(&records), FALSE);
    vmq_fail(error, VMQ_ERROR_UNFINISHED, "the files of --atomic could not be listed");
    return NULL;
}

const char *vmq_power_start_dir(const VmqPowerPlan *plan)
{
    return plan->root ? NULL : VMQ_POWER_DIR;
}

GStrv vmq_power_checker_environment(const VmqPowerPlan *plan)
{
    return g_environ_setenv(g_strdupv(plan->env), "VMQ_ACKED", VMQ_POWER_ACKED, TRUE);
}

GStrv vmq_power_atomic_paths(const VmqPowerPlan *plan)
{
    GStrv paths = g_new0(char *, plan->atomic.count + 1);
    for (guint i = 0; i < plan->atomic.count; i++)
        paths[i] = g_canonicalize_filename(plan->atomic.items[i], VMQ_POWER_DIR);
    return paths;
}

void vmq_power_set_check_time(VmqPowerTest *test, GTimeSpan fallback)
{
    test->check_time = VMQ_IS_GIVEN(test->plan, check_timeout) ? test->plan->check_timeout : fallback;
}
