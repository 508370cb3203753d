/* Watches the whole file system with fanotify. */
#include "guests/power/outsiders.h"

#include "guests/power/record.h"
#include "guests/power/scope.h"
#include "guests/power/tracee.h"
#include "guests/power/writeback.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <unistd.h>

static int events = -1;

/* Changes of names come only with FAN_REPORT_FID, which also keeps the kernel from opening the files. */
int vmq_outsiders_watch(void)
{
    const unsigned flags = FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE | FAN_REPORT_TID | FAN_REPORT_FID;
    const uint64_t mask = FAN_MODIFY | FAN_CREATE | FAN_DELETE | FAN_MOVE | FAN_ONDIR;
    const int fd = fanotify_init(flags, O_RDONLY);
    if (fd < 0)
        return -1;
    if (fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, mask, AT_FDCWD, vmq_scope_top()) == 0)
        events = fd;
    else
        close(fd);
    return events;
}

void vmq_outsiders_report(pid_t process, const char *reason)
{
    static pid_t last_process;
    static const char *last_reason;
    if (process == last_process && reason == last_reason)
        return;
    last_process = process;
    last_reason = reason;
    char program[VMQ_PROGRAM_NAME_SIZE];
    vmq_program_name(process, program);
    vmq_record_begin("unfollowed");
    vmq_record_text(reason);
    vmq_record_text(program);
    vmq_record_end();
}

static bool is_followed(pid_t thread)
{
    const VmqTracee *tracee = vmq_tracee_find(thread);
    if (!tracee && thread != getpid()) {
        vmq_outsiders_report(thread, "outside");
        return false;
    }
    return !tracee || tracee->is_followed;
}

void vmq_outsiders_look(void)
{
    static struct fanotify_event_metadata buffer[256];
    bool has_changed = false;
    for (ssize_t size = 0; (size = read(events, buffer, sizeof buffer)) > 0;) {
        for (const struct fanotify_event_metadata *event = buffer; FAN_EVENT_OK(event, size);
             event = FAN_EVENT_NEXT(event, size))
            has_changed |= !is_followed(event->pid);
    }
    if (has_changed)
        vmq_writeback_note_change(NULL);
}
