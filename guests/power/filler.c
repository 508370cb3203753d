/* Allocates without writing where the file system can, so that its size does not matter. */
#include "guests/power/filler.h"

#include "guests/power/record.h"
#include "guests/power/scope.h"
#include "guests/power/user.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NAME ".vmq-filler"

enum {
    LEAST_STEP = 512,
};

static VmqTraceFlags mode;
static uint32_t calls_left;
static bool has_chosen; /* the file system */
static bool is_full;
static int filler = -1;
static int spare = -1; /* holds the room that is to be left, while the rest is taken */
static off_t taken;

/* In the directory @dir; -1 if that takes no file. */
static int make_nameless_file(int dir)
{
    const int fd = openat(dir, NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && unlinkat(dir, NAME, 0) < 0)
        vmq_record_give_up("making a file to fill the disk");
    return fd;
}

/* Takes @dir. */
static void make_files(int dir)
{
    filler = make_nameless_file(dir);
    if (filler >= 0 && (mode & VMQ_TRACE_LEAVES_ROOM))
        spare = make_nameless_file(dir);
    has_chosen = filler >= 0;
    close(dir);
}

void vmq_filler_begin(VmqTraceFlags flags, uint32_t calls)
{
    if (!(flags & VMQ_TRACE_FILLS))
        return;
    mode = flags;
    calls_left = calls;
    if (vmq_scope_is_whole_machine())
        return;
    make_files(vmq_scope_open_directory(NULL));
    if (filler < 0)
        vmq_record_give_up("making a file to fill the disk");
    vmq_filler_note_entry(0);
}

bool vmq_filler_needs_path(void)
{
    return (mode & VMQ_TRACE_FILLS) && !has_chosen && calls_left == 0;
}

void vmq_filler_note_path(const char *path)
{
    const int dir = vmq_scope_open_parent(path);
    if (dir >= 0)
        make_files(dir);
}

/* exFAT can only grow a file by writing it. */
static bool allocate(int fd, off_t offset, off_t length)
{
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, length) == 0)
        return true;
    return errno == EOPNOTSUPP && ftruncate(fd, offset + length) == 0;
}

/* The steps grow first, so that a file system that is still full costs one call. */
static void take_all(void)
{
    off_t step = LEAST_STEP;
    for (; allocate(filler, taken, step); step *= 2)
        taken += step;
    while ((step /= 2) >= LEAST_STEP)
        if (allocate(filler, taken, step))
            taken += step;
}

/* It acts as the user, for whom the blocks that are reserved for root do not count. */
void vmq_filler_note_entry(uint64_t length)
{
    if (filler < 0 || calls_left > 0 || (is_full && !(mode & VMQ_TRACE_STAYS_FULL)))
        return;
    if (spare >= 0 && length == 0)
        return;
    vmq_user_borrow(true);
    if (spare >= 0)
        allocate(spare, 0, (off_t)(length / 2));
    take_all();
    vmq_user_borrow(false);
    if (spare >= 0)
        close(spare);
    spare = -1;
    is_full = true;
}

void vmq_filler_note_call(void)
{
    if (calls_left > 0)
        calls_left--;
}

void vmq_filler_note_refusal(void)
{
    if (!is_full || (mode & VMQ_TRACE_STAYS_FULL))
        return;
    close(filler);
    filler = -1;
    is_full = false;
}

bool vmq_filler_is_full(void)
{
    return is_full;
}
