/* One ssh holds the connection, and each channel gets a process that answers it as the agent would
 * (guests/ssh/serve.h). */
#include "src/supervisor/transport/ssh-transport.h"

#include "guests/link/exchange.h"
#include "guests/ssh/client.h"
#include "src/base/error.h"
#include "src/base/platform.h"
#include "src/base/spawn.h"
#include "src/base/text.h"
#include "src/base/units.h"
#include "src/supervisor/wire.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define CONNECTION_LOG "connection.log"

enum {
    RETRY_MS = 500,
    /* A booting guest may install its keys a moment after sshd starts. */
    MOST_REFUSALS = 4,
    /* A person may yet put things right on the screen, but sshd punishes a client that insists. */
    REFUSED_RETRY_MS = 20000,
    /* QEMU accepts a connection before the guest can, so only a timeout ends an early attempt. */
    FIRST_PATIENCE_SECONDS = 4,
    MOST_PATIENCE_SECONDS = 20,
    LOG_TAIL_BYTES = 4096,
};

typedef struct SshTransport SshTransport;

typedef struct {
    VmqFields *fields;
    VmqLinkReplyFunc callback;
    gpointer data;
} Request;

typedef struct {
    SshTransport *transport;
    GPid pid;
    guint source;
} Child;

struct SshTransport {
    VmqTransport base;
    const VmqMachineState *state;
    VmqTransportCallbacks callbacks;
    gpointer data;
    char *dir;
    char *user;
    char *port; /* NULL while there is no guest to reach */
    GList *children;
    Child *connection;
    VmqFd connection_input, connection_output;
    guint greeting_source, retry_source;
    gboolean connected;
    guint silences, refusals;
    GQueue channels; /* descriptors that wait for a guest that is awake and connected */
    GQueue requests; /* the supervisor's own, which go one at a time */
    VmqExchange exchange;
    guint exchange_source; /* not 0 while the first of them is on its way */
};

static void proceed(SshTransport *transport);
static void on_disconnected(SshTransport *transport);

static void on_child_exit(G_GNUC_UNUSED GPid pid, G_GNUC_UNUSED int status, gpointer data)
{
    g_autofree Child *child = data;
    SshTransport *transport = child->transport;
    transport->children = g_list_remove(transport->children, child);
    if (child == transport->connection)
        on_disconnected(transport);
}

static Child *adopt(SshTransport *transport, GPid pid)
{
    Child *child = g_new(Child, 1);
    *child = (Child){transport, pid, g_child_watch_add(pid, on_child_exit, child)};
    transport->children = g_list_prepend(transport->children, child);
    return child;
}

/* Takes @fd. If no process can be had, the channel ends with no result. */
static void serve(SshTransport *transport, int fd)
{
    const char *const argv[] = {
        vmq_platform_self(), "vmq", VMQ_SSH_CHANNEL_VERB, transport->dir, transport->port,
        transport->user,     NULL};
    GPid pid = 0;
    if (g_spawn_async_with_pipes_and_fds(
            NULL, argv, NULL, G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD, vmq_spawn_tie_to_parent,
            GINT_TO_POINTER(getpid()), fd, -1, -1, NULL, NULL, 0, &pid, NULL, NULL, NULL, NULL))
        adopt(transport, pid);
    close(fd);
}

static gboolean on_retry(gpointer data)
{
    SshTransport *transport = data;
    transport->retry_source = 0;
    proceed(transport);
    return G_SOURCE_REMOVE;
}

static void retry_after(SshTransport *transport, guint milliseconds)
{
    g_clear_handle_id(&transport->retry_source, g_source_remove);
    transport->retry_source = g_timeout_add(milliseconds, on_retry, transport);
}

static void request_free(gpointer data)
{
    Request *request = data;
    vmq_fields_free(request->fields);
    g_free(request);
}

static void answer_first(SshTransport *transport, const VmqFields *reply, const GError *error)
{
    Request *request = g_queue_pop_head(&transport->requests);
    if (request->callback)
        request->callback(reply, error, request->data);
    request_free(request);
}

static void end_exchange(SshTransport *transport)
{
    if (transport->exchange_source)
        vmq_exchange_clear(&transport->exchange);
    g_clear_handle_id(&transport->exchange_source, g_source_remove);
}

/* These requests may be repeated, so one that a broken connection took is sent again. */
static gboolean on_answer(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    SshTransport *transport = data;
    g_autoptr(GError) error = NULL;
    if (vmq_exchange_pump(&transport->exchange, &error) && !transport->exchange.reply)
        return G_SOURCE_CONTINUE;
    g_autoptr(VmqFields) reply = g_steal_pointer(&transport->exchange.reply);
    end_exchange(transport);
    if (vmq_error_is(error, VMQ_ERROR_AGENT_LOST))
        retry_after(transport, RETRY_MS);
    else
        answer_first(transport, reply, error);
    proceed(transport);
    return G_SOURCE_REMOVE;
}

static void send_first(SshTransport *transport)
{
    const Request *request = g_queue_peek_head(&transport->requests);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        retry_after(transport, RETRY_MS);
        return;
    }
    vmq_exchange_open(&transport->exchange, pair[0], request->fields, NULL, NULL);
    vmq_message_socket_flush(&transport->exchange.messages);
    transport->exchange_source = g_unix_fd_add(pair[0], G_IO_IN | G_IO_HUP | G_IO_ERR, on_answer, transport);
    serve(transport, pair[1]);
}

static void report(const SshTransport *transport, const char *problem, const char *said)
{
    g_autofree char *printable = vmq_fields_printable(said);
    g_autofree char *message = g_strconcat(problem, " (", printable, ")", NULL);
    transport->callbacks.problem(message, transport->data);
}

static void forget_connection(SshTransport *transport)
{
    transport->connection = NULL;
    transport->connected = FALSE;
    g_clear_handle_id(&transport->greeting_source, g_source_remove);
    vmq_fd_close(&transport->connection_input);
    vmq_fd_close(&transport->connection_output);
}

/* What ssh's last words mean, if trying again is unlikely to help; or NULL. */
static const char *find_lasting_problem(const char *said)
{
    if (strstr(said, "Unable to negotiate"))
        return "ssh and sshd have no algorithm in common";
    if (strstr(said, "Host key verification failed"))
        return "sshd does not have the host key that it first showed";
    if (strstr(said, "Permission denied"))
        return "sshd does not accept --ssh-key for --ssh-user";
    return NULL;
}

static void on_disconnected(SshTransport *transport)
{
    forget_connection(transport);
    g_autofree char *path = vmq_path(transport->dir, CONNECTION_LOG);
    g_autoptr(GBytes) tail = vmq_file_tail(path, LOG_TAIL_BYTES);
    g_autofree char *log = g_bytes_get_size(tail)
                               ? g_strndup(g_bytes_get_data(tail, NULL), g_bytes_get_size(tail))
                               : g_strdup("");
    const char *said = vmq_text_last_lines(g_strchomp(log), 1);
    const char *problem = find_lasting_problem(said);
    if (strstr(said, "timed out"))
        transport->silences++;
    if (problem)
        transport->refusals++;
    g_debug("ssh to the guest in %s ended, and will be tried again: %s", transport->dir,
            problem ? problem : "no lasting problem");
    if (transport->refusals >= MOST_REFUSALS)
        retry_after(transport, REFUSED_RETRY_MS);
    else
        retry_after(transport, problem ? 2 * RETRY_MS : RETRY_MS);
    if (problem && transport->refusals >= MOST_REFUSALS)
        report(transport, problem, said);
}

static gboolean on_greeting(int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    SshTransport *transport = data;
    char byte = 0;
    transport->greeting_source = 0;
    if (read(fd, &byte, 1) == 1) {
        transport->connected = TRUE;
        transport->refusals = 0;
        transport->callbacks.hello(transport->data);
    }
    return G_SOURCE_REMOVE;
}

/* Its command prints a line once the account's shell runs, and then lasts as long as its input. */
static void open_connection(SshTransport *transport)
{
    for (const char *const *name = (const char *const[]){VMQ_SSH_SHARED, CONNECTION_LOG, NULL}; *name;
         name++) {
        g_autofree char *path = vmq_path(transport->dir, *name);
        unlink(path);
    }
    g_autofree char *patience = g_strdup_printf(
        "ConnectTimeout=%u", MIN(FIRST_PATIENCE_SECONDS + transport->silences / 2, MOST_PATIENCE_SECONDS));
    const char *const options[] = {"-M",
                                   "-S",
                                   VMQ_SSH_SHARED,
                                   "-T",
                                   "-E",
                                   CONNECTION_LOG,
                                   "-o",
                                   patience,
                                   "-o",
                                   "StrictHostKeyChecking=accept-new",
                                   NULL};
    g_auto(GStrv) argv = vmq_ssh_argv(&(VmqSshTarget){transport->dir, transport->port, transport->user},
                                      options, "echo; read line");
    g_autoptr(GError) error = NULL;
    GPid pid = 0;
    if (!g_spawn_async_with_pipes(
            transport->dir, argv, NULL,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
            vmq_spawn_tie_to_parent, GINT_TO_POINTER(getpid()), &pid, &transport->connection_input,
            &transport->connection_output, NULL, &error)) {
        retry_after(transport, REFUSED_RETRY_MS);
        report(transport, "ssh cannot be run", error->message);
        return;
    }
    g_debug("waiting for ssh to log in, on port %s", transport->port);
    transport->connection = adopt(transport, pid);
    transport->greeting_source =
        g_unix_fd_add(transport->connection_output, G_IO_IN | G_IO_HUP, on_greeting, transport);
}

/* Nothing is sent to a guest that sleeps, so that its connection lasts however long the sleep does. */
static void proceed(SshTransport *transport)
{
    if (!transport->port || transport->retry_source || transport->state->run_state != VMQ_STATE_RUNNING)
        return;
    if (!transport->connection)
        open_connection(transport);
    if (!transport->connected)
        return;
    if (!transport->exchange_source && transport->requests.length)
        send_first(transport);
    while (transport->channels.length)
        serve(transport, GPOINTER_TO_INT(g_queue_pop_head(&transport->channels)));
}

/* Every channel ends with no result. */
static void drop_all(SshTransport *transport)
{
    for (const GList *item = transport->children; item; item = item->next)
        kill(((const Child *)item->data)->pid, SIGKILL);
    forget_connection(transport);
    end_exchange(transport);
    g_clear_handle_id(&transport->retry_source, g_source_remove);
    while (transport->channels.length)
        close(GPOINTER_TO_INT(g_queue_pop_head(&transport->channels)));
    transport->silences = transport->refusals = 0;
}

static void reset(SshTransport *transport)
{
    drop_all(transport);
    g_autoptr(GError) error = NULL;
    vmq_fail(&error, VMQ_ERROR_AGENT_LOST, "the guest went away before it answered");
    while (transport->requests.length)
        answer_first(transport, NULL, error);
}

static void ssh_on_logged(VmqTransport *base, VmqEventKind kind)
{
    SshTransport *transport = (SshTransport *)base;
    if (kind == VMQ_EVENT_RESET || kind == VMQ_EVENT_PANICKED || kind == VMQ_EVENT_EXIT)
        reset(transport);
    if (kind == VMQ_EVENT_EXIT || kind == VMQ_EVENT_RUNNING)
        g_clear_pointer(&transport->port, g_free);
    if (kind == VMQ_EVENT_RUNNING)
        transport->port = g_strdup_printf("%u", transport->state->ports.ssh);
    proceed(transport);
}

static void ssh_attach(VmqTransport *base, int fd)
{
    SshTransport *transport = (SshTransport *)base;
    g_queue_push_tail(&transport->channels, GINT_TO_POINTER(fd));
    proceed(transport);
}

static void ssh_request(VmqTransport *base, VmqFields *fields, VmqLinkReplyFunc callback, gpointer data)
{
    SshTransport *transport = (SshTransport *)base;
    Request *request = g_new(Request, 1);
    *request = (Request){fields, callback, data};
    g_queue_push_tail(&transport->requests, request);
    proceed(transport);
}

static void ssh_free(VmqTransport *base)
{
    SshTransport *transport = (SshTransport *)base;
    drop_all(transport);
    for (const GList *item = transport->children; item; item = item->next) {
        const Child *child = item->data;
        g_source_remove(child->source);
        vmq_spawn_reap(child->pid, vmq_deadline_after(VMQ_SECONDS(1)));
    }
    g_list_free_full(transport->children, g_free);
    g_queue_clear_full(&transport->requests, request_free);
    g_free(transport->dir);
    g_free(transport->user);
    g_free(transport->port);
    g_free(transport);
}

VmqTransport *vmq_ssh_transport_new(const char *dir, const char *user, const VmqMachineState *state,
                                    const VmqTransportCallbacks *callbacks, gpointer data)
{
    static const VmqTransport functions = {
        .attach = ssh_attach,
        .request = ssh_request,
        .free = ssh_free,
        .on_logged = ssh_on_logged,
    };
    SshTransport *transport = g_new(SshTransport, 1);
    *transport = (SshTransport){.base = functions,
                                .state = state,
                                .callbacks = *callbacks,
                                .data = data,
                                .dir = vmq_path(dir, VMQ_SSH_DIR),
                                .user = g_strdup(user),
                                .connection_input = -1,
                                .connection_output = -1};
    return &transport->base;
}
