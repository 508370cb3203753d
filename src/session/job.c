/* One poll loop over a command's channel, its standard input and the machine's events. */
#include "src/session/job.h"

#include "guests/agent/protocol.h"
#include "guests/link/guest-path.h"
#include "src/machine/conditions.h"
#include "src/serial/filter.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TAIL_BYTES 8192
#define TAIL_LINES 20
#define LAST_OUTPUT_TIME VMQ_SECONDS(1)

static void read_size(guint16 *rows, guint16 *cols)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    *rows = size.ws_row ? size.ws_row : 24;
    *cols = size.ws_col ? size.ws_col : 80;
}

/* The image's environment comes first, so that the command's own overrides it. */
static GStrv choose_env(const VmqSystem *system, const VmqJobSpec *spec)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    if (spec->is_own_script && system->tools_dir) {
        g_autofree char *path = g_strdup_printf("PATH=%s:" VMQ_DEFAULT_PATH, system->tools_dir);
        g_strv_builder_add(env, path);
    } else if (system->env) {
        g_strv_builder_addv(env, (const char **)system->env);
    }
    if (spec->command.env)
        g_strv_builder_addv(env, (const char **)spec->command.env);
    return g_strv_builder_end(env);
}

static GStrv choose_argv(const VmqSystem *system, const VmqJobSpec *spec)
{
    GStrv argv = g_strdupv((GStrv)spec->command.argv);
    if (spec->is_own_script && system->tools_dir) {
        g_free(argv[0]);
        argv[0] = vmq_path(system->tools_dir, "ash");
    }
    return argv;
}

VmqJob *vmq_job_start(VmqGuest *guest, const VmqJobSpec *spec, GError **error)
{
    g_return_val_if_fail(guest != NULL, NULL);
    g_return_val_if_fail(!spec || spec->command.argv, NULL);
    g_autoptr(VmqJob) job = g_new(VmqJob, 1);
    *job = (VmqJob){.guest = guest, .input_fd = -1, .resize_fd = -1, .watched_fd = -1};
    if (!spec)
        return g_steal_pointer(&job);
    g_debug("%s: starting a command in the guest", guest->machine->name);
    const int fd = vmq_guest_channel(guest, NULL);
    if (fd < 0) {
        vmq_guest_explain_loss(guest, VMQ_FOREVER, error);
        return NULL;
    }
    VmqCommandSpec command = spec->command;
    const VmqSystem *system = vmq_guest_system(guest);
    g_auto(GStrv) argv = choose_argv(system, spec);
    g_auto(GStrv) env = choose_env(system, spec);
    g_autofree char *cwd = vmq_guest_path(system->work_dir, command.cwd);
    command.argv = (const char *const *)argv;
    command.env = (const char *const *)env;
    command.cwd = cwd;
    if (command.pty == VMQ_PTY_ALL)
        read_size(&command.rows, &command.cols);
    job->output = spec->output;
    job->data = spec->data;
    job->feed = spec->feed;
    job->has_answered = spec->has_answered;
    job->input_fd = command.want_stdin && !spec->feed ? STDIN_FILENO : -1;
    job->resize_fd = spec->resize_fd > 0 ? spec->resize_fd : -1;
    job->command = vmq_command_start(fd, &command, spec->output, spec->data);
    return g_steal_pointer(&job);
}

void vmq_job_free(VmqJob *job)
{
    g_clear_pointer(&job->command, vmq_command_free);
    g_free(job);
}

static void pass_input(VmqJob *job)
{
    guint8 block[65536];
    const gssize count = read(job->input_fd, block, MIN(sizeof block, vmq_command_stdin_room(job->command)));
    if (count > 0) {
        vmq_command_stdin_write(job->command, block, count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        vmq_command_stdin_close(job->command);
        job->input_fd = -1;
    }
}

static void pass_size(VmqJob *job)
{
    char signals[64];
    guint16 rows = 0;
    guint16 cols = 0;
    if (read(job->resize_fd, signals, sizeof signals) <= 0)
        return;
    read_size(&rows, &cols);
    vmq_command_resize(job->command, rows, cols);
}

static gboolean await_activity(VmqJob *job, gint64 deadline)
{
    if (!job->command)
        return vmq_watch_wait(job->guest->watch, NULL, 0, deadline);
    if (job->feed)
        job->feed(job->command, job->data);
    struct pollfd fds[] = {
        {.fd = vmq_command_fd(job->command), .events = vmq_command_events(job->command)},
        {.fd = vmq_command_stdin_room(job->command) ? job->input_fd : -1, .events = POLLIN},
        {.fd = job->resize_fd >= 0 ? job->resize_fd : job->watched_fd, .events = POLLIN},
    };
    if (!vmq_watch_wait(job->guest->watch, fds, G_N_ELEMENTS(fds), deadline))
        return FALSE;
    if (fds[1].revents)
        pass_input(job);
    if (fds[2].revents && job->resize_fd >= 0)
        pass_size(job);
    return TRUE;
}

static void take_result(VmqJob *job)
{
    const VmqCommandResult *result = vmq_command_result(job->command);
    job->status = result->status;
    job->signal = result->signal;
    g_debug("%s: the command ended with status %d", job->guest->machine->name, job->status);
    if (result->message && job->output) {
        g_autofree char *line = g_strdup_printf("vmq: %s\n", result->message);
        job->output(VMQ_STREAM_STDERR, (const guint8 *)line, strlen(line), job->data);
    }
    g_clear_pointer(&job->command, vmq_command_free);
}

/* What the command printed before the machine went away is still to be delivered. */
static VmqJobStep give_up(VmqJob *job, gboolean rebooted, GError **error)
{
    while (job->command && vmq_command_pump(job->command, NULL) == VMQ_COMMAND_RUNNING)
        if (!vmq_fd_wait(vmq_command_fd(job->command), POLLIN, vmq_deadline_after(LAST_OUTPUT_TIME)))
            break;
    if (rebooted)
        vmq_guest_fail_rebooted(job->guest, job->command ? "under the command" : "unexpectedly", error);
    else
        vmq_watch_explain(job->guest->watch, error);
    return VMQ_JOB_FAILED;
}

/* A sleep's events come before the result of a command that spanned it, and a result that was sent before a
 * reboot or a panic still counts. So the command is read first, and its loss is explained by the events. */
VmqJobStep vmq_job_step(VmqJob *job, gint64 deadline, GError **error)
{
    g_return_val_if_fail(job != NULL, VMQ_JOB_FAILED);
    VmqGuest *guest = job->guest;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        VmqCommandState state = VMQ_COMMAND_RUNNING;
        if (job->command)
            state = vmq_command_pump(job->command, &cause);
        if (state == VMQ_COMMAND_DONE) {
            take_result(job);
            return VMQ_JOB_ENDED;
        }
        if (state == VMQ_COMMAND_FAILED) {
            if (vmq_error_is(cause, VMQ_ERROR_AGENT_LOST))
                vmq_guest_explain_loss(guest, deadline, error);
            else
                vmq_fail_as(error, vmq_error_code(cause), cause);
            return VMQ_JOB_FAILED;
        }
        if (job->has_answered && job->has_answered(job->data))
            return VMQ_JOB_ANSWERED;
        job->event = vmq_watch_next(guest->watch);
        const gboolean rebooted = job->event && job->event->kind == VMQ_EVENT_RESET;
        if (rebooted || vmq_machine_state_is_over(guest->state) ||
            (!job->event && vmq_watch_has_ended(guest->watch)))
            return give_up(job, rebooted, error);
        if (job->event)
            return VMQ_JOB_EVENT;
        if (job->watched_fd >= 0 && poll(&(struct pollfd){.fd = job->watched_fd, .events = POLLIN}, 1, 0) > 0)
            return VMQ_JOB_ANSWERED;
        if (!await_activity(job, deadline)) {
            vmq_fail(error, VMQ_ERROR_TIMED_OUT, "the command in '%s' timed out%s", guest->machine->name,
                     vmq_machine_state_is_asleep(guest->state) ? " while the guest was asleep" : "");
            vmq_conditions_add_disk_faults(guest->machine, error);
            return VMQ_JOB_FAILED;
        }
    }
}

gboolean vmq_job_run(VmqGuest *guest, const VmqJobSpec *spec, gint64 deadline, int *status, GError **error)
{
    g_return_val_if_fail(spec != NULL && status != NULL, FALSE);
    g_autoptr(VmqJob) job = vmq_job_start(guest, spec, error);
    if (!job)
        return FALSE;
    VmqJobStep step = VMQ_JOB_EVENT;
    while (step == VMQ_JOB_EVENT)
        step = vmq_job_step(job, deadline, error);
    if (step == VMQ_JOB_FAILED)
        return FALSE;
    *status = job->status;
    return TRUE;
}

void vmq_job_keep_tail(VmqStream stream, const guint8 *bytes, gsize size, gpointer tail)
{
    (void)stream;
    GString *text = tail;
    g_string_append_len(text, (const char *)bytes, (gssize)size);
    if (text->len > 2 * TAIL_BYTES)
        g_string_erase(text, 0, (gssize)(text->len - TAIL_BYTES));
}

gboolean vmq_job_add_tail(GError **error, const GString *tail)
{
    g_autofree char *lines = vmq_filter_last_lines(tail->str, tail->len, TAIL_LINES);
    return vmq_error_detail(error, "its output", lines);
}

static gboolean run_line(VmqGuest *guest, const char *line, gboolean is_own, gint64 deadline, GError **error)
{
    g_return_val_if_fail(line != NULL, FALSE);
    g_auto(GStrv) argv = vmq_config_shell(guest->machine->config, line);
    g_autoptr(GString) tail = g_string_new(NULL);
    const VmqJobSpec spec = {.command.argv = (const char *const *)argv,
                             .output = vmq_job_keep_tail,
                             .data = tail,
                             .is_own_script = is_own};
    int status = 0;
    if (!vmq_job_run(guest, &spec, deadline, &status, error))
        return vmq_job_add_tail(error, tail);
    if (status == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_COMMAND_FAILED, "'%s' exited with status %d in the guest", line, status);
    return vmq_job_add_tail(error, tail);
}

gboolean vmq_job_run_quietly(VmqGuest *guest, const char *line, gint64 deadline, GError **error)
{
    return run_line(guest, line, TRUE, deadline, error);
}

gboolean vmq_job_run_users_line(VmqGuest *guest, const char *line, gint64 deadline, GError **error)
{
    return run_line(guest, line, FALSE, deadline, error);
}

GString *vmq_job_ask(VmqGuest *guest, const char *line, gint64 deadline, GError **error)
{
    g_return_val_if_fail(line != NULL, NULL);
    g_auto(GStrv) argv = vmq_config_shell(guest->machine->config, line);
    g_autoptr(GString) output = g_string_new(NULL);
    const VmqJobSpec spec = {.command.argv = (const char *const *)argv,
                             .output = vmq_job_keep_tail,
                             .data = output,
                             .is_own_script = TRUE};
    g_autoptr(VmqJob) job = vmq_job_start(guest, &spec, error);
    if (!job)
        return NULL;
    while (job->command) {
        if (vmq_job_step(job, deadline, error) == VMQ_JOB_FAILED)
            return NULL;
        if (vmq_machine_state_is_asleep(guest->state)) {
            vmq_fail(error, VMQ_ERROR_SUSPENDED, "machine '%s' went to sleep out of turn",
                     guest->machine->name);
            return NULL;
        }
    }
    return g_steal_pointer(&output);
}
