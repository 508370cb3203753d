/* Finds out what a call has done to the disk under test. */
#include "guests/power/calls.h"

#include "guests/power/drain.h"
#include "guests/power/filler.h"
#include "guests/power/hash.h"
#include "guests/power/identity.h"
#include "guests/power/outsiders.h"
#include "guests/power/record.h"
#include "guests/power/scope.h"
#include "guests/power/syscalls.h"
#include "guests/power/timeline.h"
#include "guests/power/unwind/call-site.h"
#include "guests/power/writeback.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    VmqFsCallKind kind;
    char path[PATH_MAX];
    char new_path[PATH_MAX];
    struct stat status; /* of the file, after the call */
    int fd;             /* this process's copy of the call's, or -1 */

    /* Of a write. */
    uint64_t offset;
    uint64_t length;
    uint32_t hashed; /* how many of its first bytes the hash is of */
    uint64_t hash;
    bool is_synchronous;
} Call;

/* A program that tries again for ever would fill the host's memory. */
enum {
    MOST_ERRORS = 1000,
};

static unsigned errors_left;

void vmq_calls_begin(bool reports_errors)
{
    errors_left = reports_errors ? MOST_ERRORS : 0;
}

static uint64_t argument(const VmqTracee *tracee, uint8_t number)
{
    return number ? tracee->arguments[number - 1] : 0;
}

static bool resolve(const VmqTracee *tracee, uint8_t fd, uint8_t name, char path[PATH_MAX])
{
    return vmq_tracee_resolve(tracee, fd ? (int)argument(tracee, fd) : AT_FDCWD, argument(tracee, name),
                              path);
}

static void stop_following(VmqTracee *tracee, const char *reason)
{
    tracee->is_followed = false;
    vmq_outsiders_report(tracee->id, reason);
}

static bool enter_on_fd(VmqTracee *tracee, const VmqSyscall *syscall)
{
    if (syscall->kind == VMQ_FS_MMAP && (argument(tracee, syscall->flags) & MAP_ANONYMOUS))
        return false;
    const int fd = vmq_tracee_copy_fd(tracee, (int)argument(tracee, syscall->fd));
    if (fd < 0) {
        if (vmq_tracee_has_fd(tracee, (int)argument(tracee, syscall->fd)))
            stop_following(tracee, "thread");
        return false;
    }
    const bool is_known = fstat(fd, &tracee->target) == 0;
    close(fd);
    const mode_t mode = tracee->target.st_mode;
    return is_known &&
           (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) || vmq_timeline_is_terminal(&tracee->target));
}

static void note_target(VmqTracee *tracee, const VmqSyscall *syscall)
{
    char path[PATH_MAX];
    const bool is_known = syscall->new_name ? resolve(tracee, syscall->new_fd, syscall->new_name, path)
                                            : resolve(tracee, syscall->fd, syscall->name, path);
    const int flags = syscall->shape == VMQ_SYSCALL_OPEN ? 0 : AT_SYMLINK_NOFOLLOW;
    tracee->had_target = is_known && fstatat(AT_FDCWD, path, &tracee->target, flags) == 0;
    if (tracee->had_target && syscall->kind == VMQ_FS_UNLINK)
        tracee->target_identity = vmq_identity_of_path(path, &tracee->target);
}

/* The tracer would wait for the server whenever it looked at such a file, and the server for the tracer. */
static bool mounts_fuse(const VmqTracee *tracee, const VmqSyscall *syscall)
{
    char type[PATH_MAX];
    if (!vmq_tracee_read_text(tracee, argument(tracee, syscall->name), type))
        return false;
    type[strcspn(type, ".")] = '\0';
    return strcmp(type, "fuse") == 0 || strcmp(type, "fuseblk") == 0;
}

/* How many bytes a write asks for; 0 for another call, and for a copy, which is often short by itself. */
static uint64_t count_wanted(const VmqTracee *tracee, const VmqSyscall *syscall)
{
    if (syscall->buffer)
        return argument(tracee, syscall->buffer + 1);
    uint64_t sum = 0;
    for (uint64_t i = 0; syscall->vector && i < argument(tracee, syscall->vector + 1) && i < IOV_MAX; i++) {
        struct iovec part;
        if (!vmq_tracee_read(tracee, argument(tracee, syscall->vector) + i * sizeof part, &part, sizeof part))
            return 0;
        sum += part.iov_len;
    }
    return sum;
}

/* That of the file which a call is about to write, make or name. */
static bool find_path(VmqTracee *tracee, const VmqSyscall *syscall, char path[PATH_MAX])
{
    if (syscall->shape != VMQ_SYSCALL_ON_FD)
        return syscall->new_name ? resolve(tracee, syscall->new_fd, syscall->new_name, path)
                                 : resolve(tracee, syscall->fd, syscall->name, path);
    const int fd = vmq_tracee_copy_fd(tracee, (int)argument(tracee, syscall->fd));
    if (fd < 0)
        return false;
    const bool is_known = vmq_path_of_fd(fd, path);
    close(fd);
    return is_known;
}

static void note_need_of_space(VmqTracee *tracee, const VmqSyscall *syscall)
{
    if (!errors_left || (syscall->shape == VMQ_SYSCALL_ON_FD && vmq_timeline_is_terminal(&tracee->target)))
        return;
    char path[PATH_MAX];
    if (vmq_filler_needs_path() && find_path(tracee, syscall, path))
        vmq_filler_note_path(path);
    vmq_filler_note_entry(count_wanted(tracee, syscall));
}

bool vmq_calls_enter(VmqTracee *tracee)
{
    const VmqSyscall *syscall = vmq_syscall_find(tracee->number);
    if (!syscall)
        return false;
    vmq_writeback_note_boundary();
    switch (syscall->shape) {
    case VMQ_SYSCALL_ON_FD:
        if (!enter_on_fd(tracee, syscall))
            return false;
        note_need_of_space(tracee, syscall);
        return true;
    case VMQ_SYSCALL_ON_NAME:
    case VMQ_SYSCALL_OPEN:
        note_target(tracee, syscall);
        note_need_of_space(tracee, syscall);
        return true;
    case VMQ_SYSCALL_PTRACE:
        vmq_record_withdraw("ptrace");
    case VMQ_SYSCALL_MOUNT:
        if (mounts_fuse(tracee, syscall))
            vmq_record_withdraw("fuse");
        return false;
    default:
        return true;
    }
}

static void hash_written(const VmqTracee *tracee, const VmqSyscall *syscall, Call *call)
{
    static uint8_t bytes[VMQ_POWER_MOST_HASHED];
    struct iovec first = {(void *)(uintptr_t)argument(tracee, syscall->buffer), call->length};
    if (syscall->vector && !vmq_tracee_read(tracee, argument(tracee, syscall->vector), &first, sizeof first))
        return;
    size_t size = first.iov_len < call->length ? first.iov_len : call->length;
    size = size < sizeof bytes ? size : sizeof bytes;
    if (!first.iov_base || !vmq_tracee_read(tracee, (uintptr_t)first.iov_base, bytes, size))
        return;
    call->hashed = (uint32_t)size;
    call->hash = vmq_hash_bytes(0, bytes, size);
}

static void describe_write(const VmqTracee *tracee, const VmqSyscall *syscall, uint64_t length, Call *call)
{
    const int file_flags = fcntl(call->fd, F_GETFL);
    const bool has_offset = syscall->offset && argument(tracee, syscall->offset) != UINT64_MAX;
    uint64_t end =
        has_offset ? argument(tracee, syscall->offset) + length : (uint64_t)lseek(call->fd, 0, SEEK_CUR);
    if (file_flags & O_APPEND)
        end = call->status.st_size;
    call->length = length;
    call->offset = end > length ? end - length : 0;
    call->is_synchronous =
        (file_flags & O_DSYNC) || (argument(tracee, syscall->flags) & (RWF_DSYNC | RWF_SYNC));
    hash_written(tracee, syscall, call);
}

static bool describe_fd(VmqTracee *tracee, int fd, Call *call)
{
    call->fd = vmq_tracee_copy_fd(tracee, fd);
    return call->fd >= 0 && fstat(call->fd, &call->status) == 0 && vmq_path_of_fd(call->fd, call->path) &&
           vmq_scope_has(call->path, &call->status);
}

static bool describe_on_fd(VmqTracee *tracee, const VmqSyscall *syscall, uint64_t result, Call *call)
{
    if (!describe_fd(tracee, (int)argument(tracee, syscall->fd), call))
        return false;
    if (call->kind == VMQ_FS_MMAP)
        return (fcntl(call->fd, F_GETFL) & O_ACCMODE) == O_RDWR && (tracee->arguments[2] & PROT_WRITE);
    if (call->kind != VMQ_FS_WRITE)
        return true;
    describe_write(tracee, syscall, result, call);
    return result > 0;
}

/* What has happened shows in the file, whatever the flags were. */
static bool describe_open(VmqTracee *tracee, int fd, Call *call)
{
    if (!describe_fd(tracee, fd, call) || !S_ISREG(call->status.st_mode))
        return false;
    const bool is_new = !tracee->had_target || tracee->target.st_ino != call->status.st_ino;
    call->kind = is_new ? VMQ_FS_CREATE : VMQ_FS_TRUNCATE;
    return call->status.st_size == 0 && (is_new || tracee->target.st_size > 0);
}

static bool describe_on_name(const VmqTracee *tracee, const VmqSyscall *syscall, Call *call)
{
    if (!resolve(tracee, syscall->fd, syscall->name, call->path))
        *call->path = '\0';
    if (call->kind == VMQ_FS_UNLINK) {
        call->status = tracee->target;
        call->kind = S_ISDIR(call->status.st_mode) ? VMQ_FS_RMDIR : VMQ_FS_UNLINK;
        return tracee->had_target && vmq_scope_has(call->path, &call->status);
    }
    if (syscall->new_name && !resolve(tracee, syscall->new_fd, syscall->new_name, call->new_path))
        return false;
    if (call->kind == VMQ_FS_RENAME && (argument(tracee, syscall->flags) & RENAME_EXCHANGE))
        call->kind = VMQ_FS_EXCHANGE;
    const char *path = syscall->new_name ? call->new_path : call->path;
    return lstat(path, &call->status) == 0 && vmq_scope_has(path, &call->status);
}

/* False if the call has done nothing to the disk under test. */
static bool describe(VmqTracee *tracee, const VmqSyscall *syscall, uint64_t result, Call *call)
{
    switch (syscall->shape) {
    case VMQ_SYSCALL_ON_FD:
        return describe_on_fd(tracee, syscall, result, call);
    case VMQ_SYSCALL_ON_NAME:
        return describe_on_name(tracee, syscall, call);
    case VMQ_SYSCALL_OPEN:
        return describe_open(tracee, (int)result, call);
    case VMQ_SYSCALL_ON_ADDRESS:
        return vmq_tracee_find_mapping(tracee, tracee->arguments[0], call->path) &&
               stat(call->path, &call->status) == 0 && vmq_scope_has(call->path, &call->status);
    default:
        return true;
    }
}

static uint64_t identify(const VmqTracee *tracee, const Call *call)
{
    if (call->fd >= 0)
        return vmq_identity_of_fd(call->fd, &call->status);
    if (call->kind == VMQ_FS_UNLINK || call->kind == VMQ_FS_RMDIR)
        return tracee->target_identity;
    return vmq_identity_of_path(*call->new_path ? call->new_path : call->path, &call->status);
}

/* @error is NULL for a call that did all that it was asked. */
static void send_call(const VmqTracee *tracee, const Call *call, const char *error)
{
    static const char *const words[] = {VMQ_FS_CALLS(VMQ_FS_CALL_WORD)};
    char program[VMQ_PROGRAM_NAME_SIZE];
    VmqCallSite site;
    vmq_program_name(tracee->id, program);
    vmq_call_site_find(tracee, &site);
    vmq_timeline_catch_up();
    if (error) {
        errors_left--;
        vmq_record_simple("error", error);
    }
    vmq_record_begin("call");
    vmq_record_text(words[call->kind]);
    vmq_record_text(program);
    vmq_record_text(call->path);
    vmq_record_text(call->new_path);
    vmq_record_number(identify(tracee, call));
    vmq_record_number(S_ISDIR(call->status.st_mode) ? 0 : call->status.st_size);
    vmq_record_number(call->offset);
    vmq_record_number(call->length);
    vmq_record_number(call->hashed);
    vmq_record_number(call->hash);
    vmq_record_number(call->is_synchronous);
    vmq_record_text(site.object);
    vmq_record_number(site.address);
    vmq_record_end();
    vmq_timeline_note_call();
}

static void force_writeback(const VmqTracee *tracee, const Call *call)
{
    const ino_t inode = call->status.st_ino;
    switch (call->kind) {
    case VMQ_FS_WRITE:
        if (!call->is_synchronous)
            vmq_writeback_note_write(inode, call->fd, call->path);
        break;
    case VMQ_FS_MMAP:
        vmq_writeback_note_mapping(inode, call->fd);
        break;
    case VMQ_FS_FSYNC:
    case VMQ_FS_FDATASYNC:
    case VMQ_FS_MSYNC:
        vmq_writeback_forget(inode);
        break;
    case VMQ_FS_SYNC:
        vmq_writeback_forget_all();
        break;
    case VMQ_FS_UNLINK:
    case VMQ_FS_RENAME:
        if (tracee->had_target && tracee->target.st_nlink == 1)
            vmq_writeback_forget(tracee->target.st_ino);
        vmq_writeback_note_change(*call->new_path ? call->new_path : call->path);
        break;
    default:
        vmq_writeback_note_change(*call->new_path ? call->new_path : call->path);
    }
}

void vmq_calls_leave(VmqTracee *tracee, uint64_t result)
{
    const VmqSyscall *syscall = vmq_syscall_find(tracee->number);
    if (!syscall)
        return;
    if (syscall->shape == VMQ_SYSCALL_ASYNC) {
        stop_following(tracee, "async");
        return;
    }
    if (syscall->shape == VMQ_SYSCALL_ON_FD && vmq_timeline_is_terminal(&tracee->target)) {
        vmq_timeline_take_output();
        return;
    }
    Call call = {.kind = syscall->kind, .fd = -1};
    if (describe(tracee, syscall, result, &call)) {
        const bool is_short = errors_left && call.length < count_wanted(tracee, syscall);
        send_call(tracee, &call, is_short ? "short" : NULL);
        vmq_filler_note_call();
        if (is_short)
            vmq_filler_note_refusal();
        if (call.kind == VMQ_FS_WRITE || call.kind == VMQ_FS_MMAP || *call.new_path)
            vmq_drain_note_path(*call.new_path ? call.new_path : call.path);
        force_writeback(tracee, &call);
        if (vmq_scope_is_whole_machine())
            vmq_timeline_catch_up();
    }
    if (call.fd >= 0)
        close(call.fd);
}

static const char *name_error(int code)
{
#define NAME_IF_IT_IS(name) \
    if (code == (name)) \
        return #name;
    VMQ_FS_ERRORS(NAME_IF_IT_IS)
    return NULL;
}

static bool describe_attempt(VmqTracee *tracee, const VmqSyscall *syscall, Call *call)
{
    if (syscall->shape == VMQ_SYSCALL_ON_FD)
        return describe_fd(tracee, (int)argument(tracee, syscall->fd), call);
    if (syscall->shape == VMQ_SYSCALL_ON_ADDRESS)
        return describe(tracee, syscall, 0, call);
    if (syscall->shape != VMQ_SYSCALL_ON_NAME && syscall->shape != VMQ_SYSCALL_OPEN)
        return false;
    if (syscall->new_name && !resolve(tracee, syscall->new_fd, syscall->new_name, call->new_path))
        return false;
    return resolve(tracee, syscall->fd, syscall->name, call->path) &&
           (vmq_scope_is_whole_machine() || vmq_scope_has(call->path, &call->status));
}

void vmq_calls_fail(VmqTracee *tracee, int code)
{
    const VmqSyscall *syscall = vmq_syscall_find(tracee->number);
    if (!syscall || !errors_left || !name_error(code))
        return;
    Call call = {.kind = syscall->kind, .fd = -1};
    if (describe_attempt(tracee, syscall, &call)) {
        send_call(tracee, &call, name_error(code));
        vmq_filler_note_refusal();
    }
    if (call.fd >= 0)
        close(call.fd);
}

void vmq_calls_note_bus_error(const VmqTracee *tracee)
{
    siginfo_t signal;
    Call call = {.kind = VMQ_FS_MMAP, .fd = -1};
    if (!errors_left || ptrace(PTRACE_GETSIGINFO, tracee->id, NULL, &signal) < 0 ||
        !vmq_tracee_find_mapping(tracee, (uintptr_t)signal.si_addr, call.path) ||
        stat(call.path, &call.status) < 0)
        return;
    send_call(tracee, &call, name_error(vmq_filler_is_full() ? ENOSPC : EIO));
    vmq_filler_note_refusal();
}
