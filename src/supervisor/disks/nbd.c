/* The old style of greeting, which needs no negotiation, and simple replies. */
#include "src/supervisor/disks/nbd.h"

#include <fcntl.h>
#include <gio/gio.h>

#define GREETING_MAGIC G_GUINT64_CONSTANT(0x4e42444d41474943)
#define OLD_STYLE_MAGIC G_GUINT64_CONSTANT(0x00420281861253)
#define REQUEST_MAGIC 0x25609513
#define REPLY_MAGIC 0x67446698
#define MOST_LENGTH (32 << 20)

enum {
    HAS_FLAGS = 1,
    TAKES_FLUSHES = 4,
};

/* All numbers are big-endian. */
typedef struct {
    guint64 magic;
    guint64 style;
    guint64 size;
    guint32 flags;
    guint8 reserved[124];
} Greeting;

typedef struct __attribute__((packed)) {
    guint32 magic;
    guint16 flags;
    guint16 command;
    guint64 handle;
    guint64 offset;
    guint32 length;
} Request;

typedef struct {
    guint32 magic;
    guint32 result;
    guint64 handle;
} Reply;

static gboolean receive(GIOStream *stream, void *bytes, gsize size)
{
    gsize received = 0;
    g_input_stream_read_all(g_io_stream_get_input_stream(stream), bytes, size, &received, NULL, NULL);
    return received == size;
}

static gboolean transmit(GIOStream *stream, const void *bytes, gsize size)
{
    return g_output_stream_write_all(g_io_stream_get_output_stream(stream), bytes, size, NULL, NULL, NULL);
}

/* FALSE for the request to disconnect, and for any that was not offered. */
static gboolean answer_one(GIOStream *stream, VmqNbdFunc func, gpointer data)
{
    Request header;
    if (!receive(stream, &header, sizeof header) || GUINT32_FROM_BE(header.magic) != REQUEST_MAGIC)
        return FALSE;
    const guint16 command = GUINT16_FROM_BE(header.command);
    const guint32 length = GUINT32_FROM_BE(header.length);
    if (length > MOST_LENGTH ||
        (command != VMQ_NBD_READ && command != VMQ_NBD_WRITE && command != VMQ_NBD_FLUSH))
        return FALSE;
    g_autofree void *bytes = g_malloc(length + 1);
    if (command == VMQ_NBD_WRITE && !receive(stream, bytes, length))
        return FALSE;
    const VmqNbdResult result =
        func(&(VmqNbdRequest){command, GUINT64_FROM_BE(header.offset), length, bytes}, data);
    const Reply reply = {GUINT32_TO_BE(REPLY_MAGIC), GUINT32_TO_BE(result), header.handle};
    if (!transmit(stream, &reply, sizeof reply))
        return FALSE;
    return command != VMQ_NBD_READ || result != VMQ_NBD_OK || transmit(stream, bytes, length);
}

void vmq_nbd_serve(int fd, guint64 size, VmqNbdFunc func, gpointer data)
{
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);
    if (!socket)
        return;
    g_autoptr(GIOStream) stream = G_IO_STREAM(g_socket_connection_factory_create_connection(socket));
    const Greeting greeting = {.magic = GUINT64_TO_BE(GREETING_MAGIC),
                               .style = GUINT64_TO_BE(OLD_STYLE_MAGIC),
                               .size = GUINT64_TO_BE(size),
                               .flags = GUINT32_TO_BE(HAS_FLAGS | TAKES_FLUSHES)};
    if (!transmit(stream, &greeting, sizeof greeting))
        return;
    while (answer_one(stream, func, data))
        continue;
}
