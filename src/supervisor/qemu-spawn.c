/* Gives each descriptor the number that QEMU's argv names. */
#include "src/supervisor/qemu-spawn.h"

#include "src/base/platform.h"
#include "src/base/spawn.h"
#include "src/qemu/argv.h"
#include "src/qemu/laptop.h"
#include "src/qemu/relay.h"
#include "src/supervisor/disks/requests.h"
#include "src/supervisor/lan.h"
#include "src/supervisor/tpm.h"
#include "src/supervisor/wire.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void vmq_qemu_sockets_close(VmqQemuSockets *sockets)
{
    vmq_fd_close(&sockets->qmp);
    vmq_fd_close(&sockets->serial);
    vmq_fd_close(&sockets->agent);
}

static gboolean open_pair(VmqFd *ours, VmqFd *theirs, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0)
        return vmq_fail_errno(error, "cannot make a socket for QEMU");
    *ours = pair[0];
    *theirs = pair[1];
    return TRUE;
}

/* A GSpawnChildSetupFunc. QEMU gives the files of a share whatever type and mode the guest asks for. */
static void prepare_for_writable_share(gpointer parent)
{
    static const char refusal[] = "--share-rw needs seccomp filters, which this host refuses\n";
    vmq_spawn_tie_to_parent(parent);
    if (vmq_platform_forbid_privileged_files())
        return;
    vmq_fd_write_all(STDERR_FILENO, refusal, sizeof refusal - 1);
    _exit(EXIT_FAILURE);
}

/* A pipe that holds the table, which is far smaller than its buffer; or -1. */
static int open_laptop_table(GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return -1;
    g_autoptr(GBytes) table = vmq_laptop_table();
    vmq_fd_write_all(ends[1], g_bytes_get_data(table, NULL), g_bytes_get_size(table));
    close(ends[1]);
    return ends[0];
}

static gboolean spawn(VmqSupervisor *supervisor, const VmqStartRequest *start, const VmqQemuSockets *theirs,
                      int tpm, GError **error)
{
    if (!start->argv[0])
        return vmq_fail(error, VMQ_ERROR_PROTOCOL, "the request names no program");
    g_auto(VmqFd) table = start->is_laptop ? open_laptop_table(error) : -1;
    if (start->is_laptop && table < 0)
        return FALSE;
    g_auto(VmqFd) relay = start->has_relays ? open(vmq_platform_self(), O_RDONLY | O_CLOEXEC) : -1;
    if (start->has_relays && relay < 0)
        return vmq_fail_errno(error, "cannot open vmq's own program for --allow");
    g_auto(VmqFd) cable = start->has_lan_card ? vmq_supervisor_plug_lan(supervisor, error) : -1;
    if (start->has_lan_card && cable < 0)
        return FALSE;
    g_autoptr(GArray) disks = g_array_new(FALSE, FALSE, sizeof(VmqFd));
    g_array_set_clear_func(disks, (GDestroyNotify)vmq_fd_close);
    if (!vmq_supervisor_serve_disks(supervisor, start, disks, error))
        return FALSE;

    const int handed[][2] = {
        {theirs->qmp, VMQ_QEMU_FD_QMP},
        {theirs->serial, VMQ_QEMU_FD_SERIAL},
        {theirs->agent, VMQ_QEMU_FD_AGENT},
        {VMQ_SUPERVISOR_FD_RUN_LOCK, VMQ_QEMU_FD_RUN_LOCK},
        {tpm, VMQ_QEMU_FD_TPM},
        {cable, VMQ_QEMU_FD_LAN},
        {table, VMQ_QEMU_FD_LAPTOP},
        {relay, VMQ_QEMU_FD_RELAY},
    };
    int sources[G_N_ELEMENTS(handed) + VMQ_LOG_MOST_DISKS];
    int targets[G_N_ELEMENTS(handed) + VMQ_LOG_MOST_DISKS];
    gsize count = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(handed); i++) {
        if (handed[i][0] < 0)
            continue;
        sources[count] = handed[i][0];
        targets[count++] = handed[i][1];
    }
    for (guint i = 0; i < disks->len; i++) {
        sources[count] = g_array_index(disks, VmqFd, i);
        targets[count++] = VMQ_QEMU_FD_DISKS + (int)i;
    }
    /* libslirp logs criticals in normal use, which a setting that is meant for vmq would make fatal. */
    g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "G_DEBUG");
    if (start->has_relays)
        env = g_environ_setenv(env, VMQ_RELAY_DIR_VARIABLE, supervisor->dir, TRUE);
    const int log = vmq_qemu_log_fd(supervisor->qemu_log);
    const GSpawnChildSetupFunc prepare =
        start->has_writable_share ? prepare_for_writable_share : vmq_spawn_tie_to_parent;
    return g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)start->argv, (const char *const *)env,
                                            G_SPAWN_DO_NOT_REAP_CHILD, prepare, GINT_TO_POINTER(getpid()), -1,
                                            log, log, sources, targets, count, &supervisor->pid, NULL, NULL,
                                            NULL, error);
}

gboolean vmq_qemu_spawn(VmqSupervisor *supervisor, const VmqStartRequest *start, VmqQemuSockets *sockets,
                        GError **error)
{
    g_auto(VmqFd) tpm = -1;
    if (start->has_tpm) {
        tpm = vmq_tpm_start(supervisor, error);
        if (tpm < 0)
            return FALSE;
    }
    g_auto(VmqQemuSockets) theirs = VMQ_QEMU_SOCKETS_INIT;
    if (!open_pair(&sockets->qmp, &theirs.qmp, error))
        return FALSE;
    if (!open_pair(&sockets->serial, &theirs.serial, error))
        return FALSE;
    if (!open_pair(&sockets->agent, &theirs.agent, error))
        return FALSE;
    return spawn(supervisor, start, &theirs, tpm, error);
}
