/* Appends entries, and keeps their count in the log's first sector. */
#include "images/crash/log-writer.h"

#include "src/base/error.h"

#include <fcntl.h>
#include <unistd.h>

struct VmqLogWriter {
    char *path;
    VmqFd fd;
    guint64 entries;
};

static gboolean write_count(const VmqLogWriter *writer, GError **error)
{
    const VmqLogHeader header = {{GUINT64_TO_LE(VMQ_LOG_MAGIC), GUINT64_TO_LE(VMQ_LOG_VERSION),
                                  GUINT64_TO_LE(writer->entries), GUINT64_TO_LE(VMQ_SECTOR_SIZE)}};
    if (pwrite(writer->fd, &header, sizeof header, 0) != sizeof header)
        return vmq_fail_errno(error, "cannot write '%s'", writer->path);
    return TRUE;
}

VmqLogWriter *vmq_log_writer_new(const char *path, GError **error)
{
    g_autoptr(VmqLogWriter) writer = g_new(VmqLogWriter, 1);
    *writer = (VmqLogWriter){.path = g_strdup(path),
                             .fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    if (writer->fd < 0 || lseek(writer->fd, VMQ_SECTOR_SIZE, SEEK_SET) < 0) {
        vmq_fail_errno(error, "cannot write '%s'", path);
        return NULL;
    }
    return write_count(writer, error) ? g_steal_pointer(&writer) : NULL;
}

void vmq_log_writer_free(VmqLogWriter *writer)
{
    vmq_fd_close(&writer->fd);
    g_free(writer->path);
    g_free(writer);
}

gboolean vmq_log_writer_add(VmqLogWriter *writer, const VmqLogEntry *request, VmqLogFlags flags,
                            const void *data, GError **error)
{
    const VmqLogHeader header = {{GUINT64_TO_LE(vmq_log_entry_place(request)),
                                  GUINT64_TO_LE((guint64)request->sectors), GUINT64_TO_LE((guint64)flags)}};
    const gsize size = data ? (gsize)request->sectors * VMQ_SECTOR_SIZE : 0;
    if (!vmq_fd_write_all(writer->fd, &header, sizeof header) || !vmq_fd_write_all(writer->fd, data, size))
        return vmq_fail_errno(error, "cannot write '%s'", writer->path);
    writer->entries++;
    return write_count(writer, error);
}

gboolean vmq_log_writer_append(VmqLogWriter *writer, const char *path, guint64 *shift, GError **error)
{
    *shift = (guint64)lseek(writer->fd, 0, SEEK_CUR) - VMQ_SECTOR_SIZE;
    g_auto(VmqFd) fd = open(path, O_RDONLY | O_CLOEXEC);
    VmqLogHeader header;
    if (fd < 0 || read(fd, &header, sizeof header) != sizeof header)
        return vmq_fail_errno(error, "cannot read '%s'", path);
    const gsize most = VMQ_LOG_MOST_READ * VMQ_SECTOR_SIZE;
    g_autofree void *buffer = g_malloc(most);
    for (gssize size = 0; (size = read(fd, buffer, most)) != 0;)
        if (size < 0 || !vmq_fd_write_all(writer->fd, buffer, (gsize)size))
            return vmq_fail_errno(error, "cannot copy '%s' to '%s'", path, writer->path);
    writer->entries += GUINT64_FROM_LE(header.word[2]);
    return write_count(writer, error);
}
