/* Makes the supervisor's parts, and runs their event loop for as long as something needs the machine. */
#include "src/supervisor/supervisor.h"

#include "src/base/platform.h"
#include "src/machine/machine.h"
#include "src/supervisor/console.h"
#include "src/supervisor/dispatch.h"
#include "src/supervisor/kill.h"
#include "src/supervisor/record.h"
#include "src/supervisor/sleep.h"
#include "src/supervisor/transport/handshake.h"
#include "src/supervisor/transport/transport-choice.h"
#include "src/supervisor/wire.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/stat.h>

static gboolean on_owner_gone(int fd, GIOCondition condition, gpointer data)
{
    (void)condition;
    VmqSupervisor *supervisor = data;
    close(fd);
    supervisor->owned = FALSE;
    return G_SOURCE_REMOVE;
}

static gboolean on_lease_ended(gpointer data)
{
    VmqSupervisor *supervisor = data;
    supervisor->lease = VMQ_LEASE_ENDED;
    supervisor->quitting = TRUE;
    vmq_qemu_kill(supervisor, VMQ_OUTCOME_KILLED, "the command that made it ended", NULL);
    return G_SOURCE_REMOVE;
}

typedef struct {
    int fd;
    VmqSupervisor *supervisor;
} LeaseWatch;

/* A lock can be waited for only by blocking. The thread touches nothing but the descriptor. */
static gpointer await_lease_end(gpointer data)
{
    g_autofree LeaseWatch *watch = data;
    vmq_lock_await_release(watch->fd);
    g_idle_add(on_lease_ended, watch->supervisor);
    return NULL;
}

static void watch_lease(VmqSupervisor *supervisor)
{
    g_autofree char *path = vmq_path(supervisor->dir, VMQ_FILE_LEASE);
    const LeaseWatch watch = {open(path, O_RDONLY | O_CLOEXEC), supervisor};
    if (watch.fd < 0)
        return;
    supervisor->lease = VMQ_LEASE_HELD;
    g_thread_unref(g_thread_new("lease", await_lease_end, g_memdup2(&watch, sizeof watch)));
}

/* If the machine's directory is deleted, no command could ever reach this QEMU again. */
static gboolean on_deletion(int fd, GIOCondition condition, gpointer data)
{
    (void)condition;
    VmqSupervisor *supervisor = data;
    char events[4096];
    struct stat lock;
    if (read(fd, events, sizeof events) <= 0)
        return G_SOURCE_CONTINUE;
    if (fstat(VMQ_SUPERVISOR_FD_RUN_LOCK, &lock) == 0 && lock.st_nlink == 0) {
        supervisor->quitting = TRUE;
        vmq_qemu_kill(supervisor, VMQ_OUTCOME_KILLED, "its directory was deleted", NULL);
    }
    return G_SOURCE_CONTINUE;
}

/* It stays through a hibernation, because the commands that span it are still connected; and
 * through a lease, to remove the machine at its end. */
static gboolean is_needed(const VmqSupervisor *supervisor)
{
    if (supervisor->pid)
        return TRUE;
    if (supervisor->quitting)
        return FALSE;
    return supervisor->owned || supervisor->lease == VMQ_LEASE_HELD ||
           vmq_machine_state_is_asleep(&supervisor->state);
}

static void supervisor_clear(VmqSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->transport, vmq_transport_free);
    g_clear_pointer(&supervisor->handshake, vmq_handshake_free);
    g_clear_pointer(&supervisor->sleep, vmq_supervisor_sleep_free);
    g_clear_pointer(&supervisor->control, vmq_control_free);
    g_clear_pointer(&supervisor->console, vmq_console_free);
    g_clear_pointer(&supervisor->serial, vmq_serial_file_free);
    g_clear_pointer(&supervisor->start, vmq_start_request_free);
    g_clear_pointer(&supervisor->qemu_log, vmq_qemu_log_free);
    g_clear_pointer(&supervisor->event_log, vmq_event_log_free);
    vmq_machine_state_clear(&supervisor->state);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VmqSupervisor, supervisor_clear)

static gboolean open_parts(VmqSupervisor *supervisor, GError **error)
{
    supervisor->serial = vmq_serial_file_open(supervisor->dir, error);
    if (!supervisor->serial)
        return FALSE;
    if (!vmq_supervisor_open_log(supervisor, error))
        return FALSE;
    supervisor->qemu_log = vmq_qemu_log_new(supervisor->dir, error);
    if (!supervisor->qemu_log)
        return FALSE;
    if (!vmq_supervisor_listen(supervisor, error))
        return FALSE;
    supervisor->console = vmq_console_new(supervisor);
    supervisor->handshake = vmq_handshake_new(supervisor);
    supervisor->sleep = vmq_supervisor_sleep_new(supervisor);
    vmq_supervisor_init_transport(supervisor);
    return TRUE;
}

/* A leased machine ends with its command anyway, and closing such a watch takes milliseconds. */
static void watch_deletion(VmqSupervisor *supervisor)
{
    if (supervisor->lease != VMQ_LEASE_NONE)
        return;
    const int deletions = vmq_platform_watch_deletions(supervisor->dir);
    if (deletions >= 0)
        g_unix_fd_add(deletions, G_IO_IN, on_deletion, supervisor);
}

gboolean vmq_supervisor_run(const char *dir, GError **error)
{
    g_return_val_if_fail(dir, FALSE);
    vmq_platform_name_process("vmq-supervisor");
    g_autofree char *signature_path = vmq_path(dir, VMQ_FILE_SUPERVISOR);
    g_auto(VmqFd) signature = vmq_lock_sign(signature_path, error);
    if (signature < 0)
        return FALSE;
    g_auto(VmqSupervisor) supervisor = {.dir = dir, .owned = TRUE};
    if (!open_parts(&supervisor, error))
        return FALSE;
    watch_lease(&supervisor);
    watch_deletion(&supervisor);

    vmq_fd_write_all(VMQ_SUPERVISOR_FD_OWNER, "", 1);
    g_unix_fd_add(VMQ_SUPERVISOR_FD_OWNER, G_IO_IN | G_IO_HUP | G_IO_ERR, on_owner_gone, &supervisor);
    while (is_needed(&supervisor))
        g_main_context_iteration(NULL, TRUE);
    if (supervisor.lease == VMQ_LEASE_ENDED)
        return vmq_machine_remove_dir(dir, error);
    return TRUE;
}
