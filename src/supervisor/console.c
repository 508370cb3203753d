/* Moves the serial port's bytes, and asks the agent whether a panic line was true. */
#include "src/supervisor/console.h"

#include "src/serial/matcher.h"
#include "src/supervisor/record.h"
#include "src/supervisor/transport/handshake.h"

#include <errno.h>
#include <glib-unix.h>

#define MOST_UNSENT (1 << 20)

/* More than a socket's buffer, so that a drain gets all that was printed, yet ends while a guest floods. */
#define MOST_READS_IN_DRAIN 64

#define SILENCE_SECONDS 10

struct VmqConsole {
    VmqSupervisor *supervisor;
    VmqFd port;
    guint read_source;
    guint write_source;
    GByteArray *unsent;
    VmqMatcher *panic;
    guint silence_source; /* runs while the agent is asked whether a panic line was true */
    gboolean declared;    /* its silence has been recorded */
};

VmqConsole *vmq_console_new(VmqSupervisor *supervisor)
{
    VmqConsole *console = g_new(VmqConsole, 1);
    *console = (VmqConsole){
        .supervisor = supervisor, .port = -1, .unsent = g_byte_array_new(), .panic = vmq_matcher_new_panic()};
    return console;
}

static gboolean on_silence(gpointer data)
{
    VmqConsole *console = data;
    const VmqMachineState *state = &console->supervisor->state;
    console->silence_source = 0;
    console->declared = state->run_state == VMQ_STATE_RUNNING && state->agent_seen && state->cause;
    g_autoptr(JsonObject) facts = vmq_json_new("line", state->cause, NULL);
    json_object_set_boolean_member(facts, "agent_silent", TRUE);
    if (console->declared)
        vmq_supervisor_record(console->supervisor, vmq_event_name(VMQ_EVENT_PANIC_LINE), facts);
    return G_SOURCE_REMOVE;
}

/* A guest that was only slow gets a new handshake, which takes the state back. */
static void on_sign_of_life(const VmqFields *reply, G_GNUC_UNUSED const GError *error, gpointer data)
{
    const VmqSupervisor *supervisor = data;
    VmqConsole *console = supervisor->console;
    g_clear_handle_id(&console->silence_source, g_source_remove);
    if (console->declared && reply)
        vmq_handshake_on_wake(supervisor->handshake);
    console->declared = FALSE;
}

/* Not every kernel has a pvpanic driver, and a live guest may print an old log. Only its agent can tell. */
static void question_agent(VmqConsole *console)
{
    VmqSupervisor *supervisor = console->supervisor;
    if (console->silence_source || !supervisor->state.agent_seen ||
        supervisor->state.run_state != VMQ_STATE_RUNNING)
        return;
    g_debug("the console shows a panic: waiting for a sign of life from the guest");
    console->silence_source = g_timeout_add_seconds(SILENCE_SECONDS, on_silence, console);
    g_autoptr(VmqFields) question = vmq_fields_new("nonce");
    vmq_fields_add(question, "brief", "1");
    vmq_transport_request(supervisor->transport, g_steal_pointer(&question), on_sign_of_life, supervisor);
}

static void look_for_panic(VmqConsole *console, const char *bytes, gsize length)
{
    if (vmq_matcher_feed(console->panic, bytes, length, NULL) != VMQ_MATCH_FOUND)
        return;
    g_autoptr(JsonObject) facts = vmq_json_new("line", vmq_matcher_get_line(console->panic), NULL);
    vmq_matcher_free(console->panic);
    console->panic = vmq_matcher_new_panic();
    vmq_supervisor_record(console->supervisor, vmq_event_name(VMQ_EVENT_PANIC_LINE), facts);
    question_agent(console);
}

static void log_output(VmqConsole *console, const char *bytes, gsize length)
{
    g_autoptr(GError) error = NULL;
    /* Output that is missing from the log could hide what --reject looks for. */
    if (!vmq_serial_file_append(console->supervisor->serial, bytes, length, &error)) {
        g_clear_handle_id(&console->read_source, g_source_remove);
        vmq_supervisor_give_up(console->supervisor, error);
        return;
    }
    look_for_panic(console, bytes, length);
    vmq_control_notify(console->supervisor->control);
}

void vmq_console_drain(VmqConsole *console)
{
    char block[16384];
    for (guint i = 0; console->read_source && i < MOST_READS_IN_DRAIN; i++) {
        const gssize count = read(console->port, block, sizeof block);
        if (count < 0 && errno == EAGAIN)
            return;
        if (count > 0)
            log_output(console, block, count);
        else
            g_clear_handle_id(&console->read_source, g_source_remove);
    }
}

static gboolean on_readable(int fd, GIOCondition condition, gpointer console)
{
    (void)fd;
    (void)condition;
    vmq_console_drain(console);
    return G_SOURCE_CONTINUE;
}

static gboolean on_writable(int fd, GIOCondition condition, gpointer data)
{
    (void)condition;
    VmqConsole *console = data;
    const gssize count = write(fd, console->unsent->data, console->unsent->len);
    if (count >= 0 || errno != EAGAIN)
        g_byte_array_remove_range(console->unsent, 0, count >= 0 ? (guint)count : console->unsent->len);
    if (console->unsent->len == 0)
        console->write_source = 0;
    return console->write_source != 0;
}

void vmq_console_connect(VmqConsole *console, int fd)
{
    console->port = fd;
    console->read_source = g_unix_fd_add(fd, G_IO_IN | G_IO_HUP | G_IO_ERR, on_readable, console);
}

void vmq_console_disconnect(VmqConsole *console)
{
    vmq_console_drain(console);
    g_clear_handle_id(&console->read_source, g_source_remove);
    g_clear_handle_id(&console->write_source, g_source_remove);
    g_byte_array_set_size(console->unsent, 0);
    vmq_fd_close(&console->port);
}

void vmq_console_type(VmqConsole *console, VmqRequest *request)
{
    const char *base64 = vmq_json_string(vmq_request_body(request), "base64");
    const char *line = vmq_json_string(vmq_request_body(request), "line");
    gsize length = 0;
    g_autofree guint8 *bytes = g_base64_decode(base64 ? base64 : "", &length);
    if (console->port < 0) {
        vmq_request_refuse(request, VMQ_ERROR_NOT_RUNNING, "QEMU is not running");
        return;
    }
    if (console->unsent->len + length > MOST_UNSENT) {
        vmq_request_refuse(request, VMQ_ERROR_BUSY, "the guest is not reading its console");
        return;
    }
    if (line) {
        vmq_console_drain(console);
        vmq_matcher_skip_echo(console->panic, line);
        g_autoptr(JsonObject) facts = vmq_json_new("text", line, NULL);
        vmq_supervisor_record(console->supervisor, vmq_event_name(VMQ_EVENT_TYPED), facts);
    }
    g_byte_array_append(console->unsent, bytes, (guint)length);
    if (length && !console->write_source)
        console->write_source = g_unix_fd_add(console->port, G_IO_OUT | G_IO_ERR, on_writable, console);
    vmq_request_answer(request, NULL, NULL);
}

void vmq_console_free(VmqConsole *console)
{
    g_clear_handle_id(&console->silence_source, g_source_remove);
    g_byte_array_unref(console->unsent);
    vmq_matcher_free(console->panic);
    g_free(console);
}
