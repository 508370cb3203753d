/* The tracer's loop, on ptrace. A seccomp filter lets all other calls run at full speed. */
#include "guests/power/trace.h"

#include "guests/agent/memory.h"
#include "guests/power/calls.h"
#include "guests/power/disk.h"
#include "guests/power/drain.h"
#include "guests/power/filler.h"
#include "guests/power/outsiders.h"
#include "guests/power/record.h"
#include "guests/power/sandbox.h"
#include "guests/power/scope.h"
#include "guests/power/syscalls.h"
#include "guests/power/timeline.h"
#include "guests/power/user.h"
#include "guests/power/writeback.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE_OPTIONS \
    (PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
     PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)
#define SYSCALL_STOP (SIGTRAP | 0x80)

enum {
    /* Where the kernel cannot tell of changes, commits are forced this often. */
    BLIND_COMMIT_MS = 20,
    STATUS_BROKEN = 125,
};

/* Linux 5.6 has all that is needed. */
static bool kernel_can_follow(void)
{
    if (syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno == ENOSYS)
        return false;
    return prctl(PR_GET_SECCOMP) >= 0;
}

static _Noreturn void become_workload(const VmqTracePlan *plan, bool follows, int gate)
{
    char go = 0;
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (read(gate, &go, 1) != 1 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(vmq_timeline_terminal(), STDOUT_FILENO) < 0)
        _exit(STATUS_BROKEN);
    if (!vmq_scope_is_whole_machine() && chdir(VMQ_POWER_DIR) < 0)
        _exit(STATUS_BROKEN);
    if (follows && !vmq_syscall_install_filter())
        _exit(STATUS_BROKEN);
    vmq_user_exec(plan->argv);
}

static pid_t start_workload(const VmqTracePlan *plan, bool follows)
{
    int gate[2];
    vmq_record_flush();
    if (pipe2(gate, O_CLOEXEC) < 0)
        vmq_record_give_up("making a pipe");
    const pid_t workload = fork();
    if (workload < 0)
        vmq_record_give_up("starting the workload");
    if (workload == 0)
        become_workload(plan, follows, gate[0]);
    if (follows && ptrace(PTRACE_SEIZE, workload, NULL, (long)TRACE_OPTIONS) < 0)
        vmq_record_give_up("tracing the workload");
    if (write(gate[1], "", 1) != 1)
        vmq_record_give_up("starting the workload");
    close(gate[0]);
    close(gate[1]);
    return workload;
}

static bool get_call(const VmqTracee *tracee, struct __ptrace_syscall_info *call)
{
    return ptrace(PTRACE_GET_SYSCALL_INFO, tracee->id, sizeof *call, call) > 0;
}

/* True if the tracee is to stop again when the call returns. */
static bool on_call(VmqTracee *tracee)
{
    struct __ptrace_syscall_info call;
    if (!get_call(tracee, &call) || !vmq_syscall_is_native(call.arch))
        return false;
    tracee->number = call.seccomp.nr;
    memcpy(tracee->arguments, call.seccomp.args, sizeof tracee->arguments);
    return vmq_calls_enter(tracee);
}

static void on_return(VmqTracee *tracee)
{
    struct __ptrace_syscall_info call;
    if (!get_call(tracee, &call) || call.op != PTRACE_SYSCALL_INFO_EXIT)
        return;
    if (call.exit.is_error)
        vmq_calls_fail(tracee, (int)-call.exit.rval);
    else
        vmq_calls_leave(tracee, call.exit.rval);
}

/* A thread that calls exec takes the id of its process. */
static void on_exec(VmqTracee *tracee)
{
    unsigned long former = 0;
    struct __ptrace_syscall_info call;
    vmq_outsiders_look();
    if (ptrace(PTRACE_GETEVENTMSG, tracee->id, NULL, &former) == 0 && (pid_t)former != tracee->id)
        vmq_tracee_remove((pid_t)former);
    tracee->is_followed = !get_call(tracee, &call) || vmq_syscall_is_native(call.arch);
    if (!tracee->is_followed)
        vmq_outsiders_report(tracee->id, "foreign");
}

static void on_stop(VmqTracee *tracee, int status)
{
    const int event = status >> 16;
    const int signal = WSTOPSIG(status);
    enum __ptrace_request resume = PTRACE_CONT;
    long delivered = 0;
    if (event == PTRACE_EVENT_SECCOMP)
        resume = on_call(tracee) ? PTRACE_SYSCALL : PTRACE_CONT;
    else if (event == PTRACE_EVENT_EXEC)
        on_exec(tracee);
    else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        resume = PTRACE_LISTEN;
    else if (event == 0 && signal == SYSCALL_STOP)
        on_return(tracee);
    else if (event == 0)
        delivered = signal;
    if (delivered == SIGBUS)
        vmq_calls_note_bus_error(tracee);
    ptrace(resume, tracee->id, NULL, delivered);
}

/* Attends to the tracees that have stopped. True, with its @status, once @workload has ended. */
static bool attend(pid_t workload, int *status)
{
    for (pid_t id = 0; (id = waitpid(-1, status, WNOHANG | __WALL)) > 0;) {
        if (WIFSTOPPED(*status)) {
            on_stop(vmq_tracee_obtain(id), *status);
            continue;
        }
        vmq_outsiders_look();
        vmq_tracee_remove(id);
        if (id == workload)
            return true;
    }
    return false;
}

static int watch_children(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    const int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        vmq_record_give_up("watching for children");
    return fd;
}

static int follow(pid_t workload, int children, int changes, int timeout_ms)
{
    enum {
        CHILDREN,
        OUTPUT,
        ACK,
        CHANGES,
    };
    struct pollfd fds[] = {[CHILDREN] = {.fd = children, .events = POLLIN},
                           [OUTPUT] = {.fd = vmq_timeline_output_fd(), .events = POLLIN},
                           [ACK] = {.fd = vmq_timeline_ack_fd(), .events = POLLIN},
                           [CHANGES] = {.fd = changes, .events = POLLIN}};
    int status = 0;
    while (!attend(workload, &status)) {
        struct signalfd_siginfo signal;
        if (poll(fds, VMQ_COUNT(fds), timeout_ms) == 0)
            vmq_writeback_note_change(NULL);
        if (fds[CHILDREN].revents && read(children, &signal, sizeof signal) < 0)
            vmq_record_give_up("watching for children");
        if (fds[OUTPUT].revents)
            vmq_timeline_take_output();
        if (fds[ACK].revents)
            vmq_timeline_take_ack();
        if (fds[CHANGES].revents)
            vmq_outsiders_look();
    }
    return vmq_user_exit_status(status);
}

static int trace(const void *data)
{
    const VmqTracePlan *plan = data;
    const bool is_root = plan->flags & VMQ_TRACE_ROOT;
    const bool follows = (plan->flags & VMQ_TRACE_FOLLOWS) && kernel_can_follow();
    if (!is_root && chdir("/") < 0)
        vmq_record_give_up("leaving " VMQ_POWER_DIR);
    if (!is_root)
        vmq_test_disk_find();
    vmq_scope_begin(is_root);
    vmq_writeback_begin((VmqSchedule){.holds_timers = plan->flags & VMQ_TRACE_HOLDS_TIMERS,
                                      .commits = plan->flags & VMQ_TRACE_COMMITS,
                                      .classes = plan->classes});
    vmq_calls_begin(plan->flags & VMQ_TRACE_ERRORS);
    vmq_filler_begin(plan->flags, plan->full_at);
    vmq_timeline_begin(plan->watched, plan->flags & (VMQ_TRACE_ROOT | VMQ_TRACE_ERRORS));
    const int children = watch_children();
    const int changes = vmq_outsiders_watch();
    if ((plan->flags & VMQ_TRACE_FOLLOWS) && !follows)
        vmq_outsiders_report(getpid(), "kernel");
    const pid_t workload = start_workload(plan, follows);
    const int status = follow(workload, children, changes, changes < 0 ? BLIND_COMMIT_MS : -1);
    kill(-workload, SIGKILL);
    vmq_tracee_kill_all();
    vmq_writeback_note_boundary();
    vmq_timeline_end();
    vmq_writeback_note_change(NULL);
    if (plan->flags & VMQ_TRACE_DRAINS)
        vmq_drain();
    return status;
}

int vmq_trace(const VmqTracePlan *plan)
{
    if (!(plan->flags & VMQ_TRACE_CONTAINED))
        return trace(plan);
    vmq_sandbox_prepare();
    return vmq_sandbox_call(trace, plan);
}
