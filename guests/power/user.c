/* Changes between root and the user whose commands are run. */
#include "guests/power/user.h"

#include "guests/agent/memory.h"
#include "guests/power/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127,
    STATUS_SIGNALLED = 128,
};

static uid_t user;
static char **environment;

/* The C library takes variables such as LD_PRELOAD and TMPDIR from a setuid program. The kernel still has
 * them. */
static void recover_environment(void)
{
    FILE *file = fopen("/proc/self/environ", "re");
    if (!file)
        vmq_record_give_up("reading /proc/self/environ");
    environment = VMQ_NEW(char *, 1);
    for (size_t count = 0;; count++) {
        char *variable = NULL;
        size_t size = 0;
        if (getdelim(&variable, &size, '\0', file) < 0)
            break;
        environment = vmq_must(realloc(environment, (count + 2) * sizeof *environment));
        environment[count] = variable;
        environment[count + 1] = NULL;
    }
    fclose(file);
}

void vmq_user_become_root(void)
{
    user = getuid();
    if (setresuid(0, 0, 0) < 0)
        vmq_record_give_up("becoming root");
    recover_environment();
}

bool vmq_user_give_file(int fd)
{
    return fchown(fd, user, (gid_t)-1) == 0;
}

void vmq_user_borrow(bool is_borrowed)
{
    if (seteuid(is_borrowed ? user : 0) < 0)
        vmq_record_give_up("changing the user");
}

void vmq_user_exec(char *const *argv)
{
    sigset_t none;
    sigemptyset(&none);
    environ = environment;
    if (setsid() > 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 && setresuid(user, user, user) == 0)
        execvp(argv[0], argv);
    fprintf(stderr, "vmq-power: %s: %s\n", argv[0], strerror(errno));
    _exit(STATUS_NOT_RUN);
}

bool vmq_user_silence(void)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(nothing, fd) != fd)
            return false;
    return true;
}

int vmq_user_run_as_root(char *const *argv)
{
    const pid_t child = fork();
    if (child == 0) {
        user = 0;
        if (!vmq_user_silence())
            _exit(STATUS_NOT_RUN);
        vmq_user_exec(argv);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return STATUS_NOT_RUN;
    return vmq_user_exit_status(status);
}

int vmq_user_exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : STATUS_SIGNALLED + WTERMSIG(wait_status);
}
