/* A `mark` record asks the host to note how long the write log is. It answers with one byte. */
#include "guests/power/timeline.h"

#include "guests/agent/linux/promises.h"
#include "guests/power/disk.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/scope.h"
#include "guests/power/tree.h"
#include "guests/power/user.h"

#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char *const *watched_paths;
static bool holds_nothing_back;
static int output = -1;
static int terminal = -1;
static int listener = -1;
static struct stat terminal_status;

static void mark(void)
{
    char placed = 0;
    vmq_record_simple("mark", NULL);
    vmq_record_flush();
    if (read(STDIN_FILENO, &placed, 1) != 1)
        vmq_record_give_up("waiting for the host");
}

void vmq_timeline_catch_up(void)
{
    if (vmq_test_disk_was_used())
        mark();
}

static void send_version(void)
{
    if (!watched_paths[0])
        return;
    vmq_record_simple("version", NULL);
    for (char *const *path = watched_paths; *path; path++)
        vmq_tree_list(*path, true);
}

void vmq_timeline_note_call(void)
{
    if (holds_nothing_back)
        vmq_record_flush();
}

/* The answer to a mark shows that the host has the promise, before the workload can reboot. */
static void finish_promise(void)
{
    send_version();
    if (vmq_scope_is_whole_machine())
        mark();
    else if (holds_nothing_back)
        vmq_record_flush();
}

static void open_terminal(void)
{
    struct termios settings;
    if (openpty(&output, &terminal, NULL, NULL, NULL) < 0 || tcgetattr(terminal, &settings) < 0)
        vmq_record_give_up("opening a terminal");
    cfmakeraw(&settings);
    if (tcsetattr(terminal, TCSANOW, &settings) < 0 || fstat(terminal, &terminal_status) < 0 ||
        fcntl(output, F_SETFL, O_NONBLOCK) < 0 || fcntl(output, F_SETFD, FD_CLOEXEC) < 0 ||
        fcntl(terminal, F_SETFD, FD_CLOEXEC) < 0 || !vmq_user_give_file(terminal))
        vmq_record_give_up("setting up the terminal");
}

static void listen_for_acks(void)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = VMQ_PROMISE_ADDRESS};
    listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        vmq_record_give_up("listening for promises");
}

void vmq_timeline_begin(char *const *watched, bool may_be_cut_off)
{
    holds_nothing_back = may_be_cut_off;
    watched_paths = watched;
    open_terminal();
    listen_for_acks();
    mark();
    vmq_record_simple("start", NULL);
    if (!vmq_scope_is_whole_machine())
        vmq_tree_list(VMQ_POWER_DIR, false);
    send_version();
}

int vmq_timeline_terminal(void)
{
    return terminal;
}

bool vmq_timeline_is_terminal(const struct stat *status)
{
    return S_ISCHR(status->st_mode) && status->st_rdev == terminal_status.st_rdev;
}

int vmq_timeline_output_fd(void)
{
    return output;
}

int vmq_timeline_ack_fd(void)
{
    return listener;
}

/* A promise is always marked. The disk's counters can lag behind a flush that the program has seen complete,
 * and a promise that is placed before that flush would fail a correct program. */
void vmq_timeline_take_output(void)
{
    static char text[16384];
    bool has_promise = false;
    for (ssize_t size = 0; (size = read(output, text, sizeof text)) > 0;) {
        if (memchr(text, '\n', size)) {
            mark();
            has_promise = true;
        }
        vmq_record_begin("output");
        vmq_record_bytes(text, size);
        vmq_record_end();
    }
    if (has_promise)
        finish_promise();
}

void vmq_timeline_take_ack(void)
{
    const int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    char line[VMQ_PROMISE_MAX + 1];
    const ssize_t size = recv(client, line, sizeof line, 0);
    if (size > 0 && memchr(line, '\n', size) == line + size - 1) {
        vmq_timeline_take_output();
        mark();
        vmq_record_begin("ack");
        vmq_record_bytes(line, size);
        vmq_record_end();
        finish_promise();
        send(client, "\n", 1, MSG_NOSIGNAL);
    }
    close(client);
}

void vmq_timeline_end(void)
{
    vmq_timeline_take_output();
    mark();
    vmq_record_simple("end", NULL);
    send_version();
    vmq_record_flush();
}
