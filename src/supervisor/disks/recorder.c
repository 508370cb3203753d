/* A thread for each disk, and one lock under which a request is carried out and logged. */
#include "src/supervisor/disks/recorder.h"

#include "images/crash/log-writer.h"
#include "src/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A relayed disk is a log as QEMU sees it, which must never run out. */
#define RELAY_SIZE (G_GUINT64_CONSTANT(1) << 60)

typedef struct {
    VmqDiskRecorder *recorder;
    guint8 number;
    VmqLoggedKind kind;
    VmqFd file;
    guint64 size;
    VmqFd socket;
    GThread *thread;
    gboolean is_dirty; /* it has been written since its last flush; under the lock */
} Disk;

struct VmqDiskRecorder {
    char *log_path;
    Disk disks[VMQ_LOG_MOST_DISKS];
    guint8 count;

    GMutex lock;       /* of the rest */
    VmqLogWriter *log; /* NULL while there is none */
    VmqRequestFault fault;
    guint counted;   /* the requests that the fault is about */
    GError *trouble; /* the first of the host's */
};

static gboolean is_to_fail(const Disk *disk, VmqNbdCommand command)
{
    VmqDiskRecorder *recorder = disk->recorder;
    const VmqRequestFault *fault = &recorder->fault;
    if (!fault->number || fault->disk != disk->number || fault->command != command)
        return FALSE;
    if (recorder->counted == fault->number)
        return fault->lasts;
    if (command == VMQ_NBD_FLUSH && !disk->is_dirty)
        return FALSE;
    return ++recorder->counted == fault->number;
}

/* QEMU stops the guest for a lack of space, so the guest never sees the host's trouble as its own. */
static VmqNbdResult blame_host(VmqDiskRecorder *recorder, const GError *trouble)
{
    if (!recorder->trouble)
        recorder->trouble = g_error_copy(trouble);
    return VMQ_NBD_NO_SPACE;
}

static gboolean store(const Disk *disk, const VmqLogEntry *entry, const void *bytes, GError **error)
{
    if (disk->kind == VMQ_LOGGED_RELAYED || !entry->sectors)
        return TRUE;
    if (lseek(disk->file, (off_t)(entry->sector * VMQ_SECTOR_SIZE), SEEK_SET) < 0 ||
        !vmq_fd_write_all(disk->file, bytes, (gsize)entry->sectors * VMQ_SECTOR_SIZE))
        return vmq_fail_errno(error, "cannot write the disk under test");
    return TRUE;
}

/* A write of @bytes, or for NULL a flush. One with nothing to flush is not logged. */
static VmqNbdResult carry_out(Disk *disk, guint64 sector, guint32 sectors, const void *bytes)
{
    VmqDiskRecorder *recorder = disk->recorder;
    const VmqLogEntry entry = {.sector = sector, .sectors = sectors, .disk = disk->number};
    const gboolean is_forced = disk->kind == VMQ_LOGGED_FLASH;
    const VmqLogFlags write_flags = is_forced ? VMQ_LOG_FUA : VMQ_LOG_WRITE;
    const VmqLogFlags flags = bytes ? write_flags : VMQ_LOG_FLUSH;
    g_autoptr(GError) error = NULL;
    if (is_to_fail(disk, bytes ? VMQ_NBD_WRITE : VMQ_NBD_FLUSH)) {
        if (recorder->log && !vmq_log_writer_add(recorder->log, &entry, flags | VMQ_LOG_FAILED, NULL, &error))
            return blame_host(recorder, error);
        return VMQ_NBD_IO_ERROR;
    }
    if (!bytes && !disk->is_dirty)
        return VMQ_NBD_OK;
    if (!store(disk, &entry, bytes, &error) ||
        (recorder->log && !vmq_log_writer_add(recorder->log, &entry, flags, bytes, &error)))
        return blame_host(recorder, error);
    disk->is_dirty = bytes && !is_forced;
    return VMQ_NBD_OK;
}

static VmqNbdResult refuse(const Disk *disk, const char *what)
{
    g_autoptr(GError) error = NULL;
    vmq_fail_errno(&error, "cannot %s the disk under test", what);
    return blame_host(disk->recorder, error);
}

/* Each write is one whole entry, but for that of the log's first sector. */
static VmqNbdResult take_relayed(Disk *disk, const VmqNbdRequest *request)
{
    if (request->command != VMQ_NBD_WRITE || request->offset == 0 || request->length < VMQ_SECTOR_SIZE)
        return VMQ_NBD_OK;
    const VmqLogHeader *header = request->bytes;
    const guint32 sectors = request->length / VMQ_SECTOR_SIZE - 1;
    const guint64 flags = GUINT64_FROM_LE(header->word[2]);
    if (flags == VMQ_LOG_DISCARD)
        return VMQ_NBD_OK;
    errno = EPROTO;
    if (GUINT64_FROM_LE(header->word[1]) != sectors)
        return refuse(disk, "log");
    return carry_out(disk, GUINT64_FROM_LE(header->word[0]), sectors, sectors ? header + 1 : NULL);
}

static VmqNbdResult answer(const VmqNbdRequest *request, gpointer data)
{
    Disk *disk = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->recorder->lock);
    if (disk->kind == VMQ_LOGGED_RELAYED)
        return take_relayed(disk, request);
    if (request->command == VMQ_NBD_FLUSH)
        return carry_out(disk, 0, 0, NULL);
    if (request->command == VMQ_NBD_WRITE)
        return carry_out(disk, request->offset / VMQ_SECTOR_SIZE, request->length / VMQ_SECTOR_SIZE,
                         request->bytes);
    if (pread(disk->file, request->bytes, request->length, (off_t)request->offset) != request->length)
        return refuse(disk, "read");
    return VMQ_NBD_OK;
}

static gpointer serve(gpointer data)
{
    Disk *disk = data;
    vmq_nbd_serve(disk->socket, disk->size, answer, disk);
    shutdown(disk->socket, SHUT_RDWR);
    return NULL;
}

VmqDiskRecorder *vmq_disk_recorder_new(const char *log_path, GError **error)
{
    VmqDiskRecorder *recorder = g_new0(VmqDiskRecorder, 1);
    recorder->log_path = g_strdup(log_path);
    g_mutex_init(&recorder->lock);
    if (vmq_disk_recorder_begin_log(recorder, error))
        return recorder;
    vmq_disk_recorder_free(recorder);
    return NULL;
}

void vmq_disk_recorder_free(VmqDiskRecorder *recorder)
{
    for (guint i = 0; i < recorder->count; i++) {
        shutdown(recorder->disks[i].socket, SHUT_RDWR);
        g_thread_join(recorder->disks[i].thread);
        vmq_fd_close(&recorder->disks[i].socket);
        vmq_fd_close(&recorder->disks[i].file);
    }
    g_clear_pointer(&recorder->log, vmq_log_writer_free);
    g_clear_error(&recorder->trouble);
    g_mutex_clear(&recorder->lock);
    g_free(recorder->log_path);
    g_free(recorder);
}

int vmq_disk_recorder_add(VmqDiskRecorder *recorder, VmqLoggedKind kind, const char *path, GError **error)
{
    g_return_val_if_fail(recorder->count < VMQ_LOG_MOST_DISKS, -1);
    const gboolean is_relayed = kind == VMQ_LOGGED_RELAYED;
    g_auto(VmqFd) file = is_relayed ? -1 : open(path, O_RDWR | O_CLOEXEC);
    int pair[2];
    if ((file < 0 && !is_relayed) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        vmq_fail_errno(error, "cannot serve '%s' to QEMU", path);
        return -1;
    }
    Disk *disk = &recorder->disks[recorder->count];
    *disk = (Disk){.recorder = recorder,
                   .number = recorder->count++,
                   .kind = kind,
                   .size = is_relayed ? RELAY_SIZE : (guint64)lseek(file, 0, SEEK_END),
                   .socket = pair[0]};
    disk->file = g_steal_fd(&file);
    disk->thread = g_thread_new("disk", serve, disk);
    return pair[1];
}

void vmq_disk_recorder_inject(VmqDiskRecorder *recorder, VmqRequestFault fault)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    recorder->fault = fault;
    recorder->counted = 0;
}

gboolean vmq_disk_recorder_end_log(VmqDiskRecorder *recorder, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    g_clear_pointer(&recorder->log, vmq_log_writer_free);
    recorder->fault.number = 0;
    if (recorder->trouble)
        return vmq_fail_as(error, vmq_error_code(recorder->trouble), recorder->trouble);
    return TRUE;
}

gboolean vmq_disk_recorder_begin_log(VmqDiskRecorder *recorder, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    g_clear_pointer(&recorder->log, vmq_log_writer_free);
    recorder->log = vmq_log_writer_new(recorder->log_path, error);
    return recorder->log != NULL;
}
