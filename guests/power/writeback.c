/* Forces commits and writeback by a schedule. */
#include "guests/power/writeback.h"

#include "guests/agent/memory.h"
#include "guests/power/mapped-files.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/scope.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/btrfs.h>
#include <linux/f2fs.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    DIRTY_SHARE_PERCENT = 30,
};

/* A file with data that the program has not synced. */
typedef struct {
    ino_t inode;
    unsigned class;
} DirtyFile;

static VmqSchedule schedule;

static void *dirty_files; /* a tree of DirtyFile */
static unsigned class_sizes[VMQ_POWER_CLASSES];
static unsigned classes_used;

static void set_sysctl(const char *path, const char *value)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (write(fd, value, strlen(value)) < 0)
        vmq_record_give_up(path);
    close(fd);
}

/* A disk's share of dirty memory follows what it has lately written, so a new one has next to none, and its
 * flusher would write the first dirty page whenever it woke. A share that the kernel refuses is done without.
 */
static void reserve_dirty_memory(void)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "/sys/{dev/block/%u:%u/{.,..}/bdi,class/bdi/btrfs-*}/min_ratio",
             major(vmq_scope_device()), minor(vmq_scope_device()));
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const int fd = open(found.gl_pathv[i], O_WRONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        dprintf(fd, "%d", DIRTY_SHARE_PERCENT);
        close(fd);
    }
    globfree(&found);
}

/* The journals of ext4 and btrfs have their timers in mount options. The flusher's period is long, and not 0,
 * with which it would wake as soon as a file became dirty. */
static void hold_timers(void)
{
    set_sysctl("/proc/sys/vm/dirty_writeback_centisecs", "8640000");
    set_sysctl("/proc/sys/vm/dirty_expire_centisecs", "8640000");
    set_sysctl("/proc/sys/fs/xfs/xfssyncd_centisecs", "720000");
}

void vmq_writeback_begin(VmqSchedule wanted)
{
    schedule = wanted;
    if (schedule.holds_timers) {
        reserve_dirty_memory();
        hold_timers();
    }
}

/* XFS forces its whole log for the fsync of a file that has just changed. This changes only a ctime. */
static bool commit_xfs(int root)
{
    struct stat status;
    if (fstat(root, &status) < 0)
        return false;
    const struct timespec times[] = {status.st_atim, {.tv_nsec = UTIME_OMIT}};
    return futimens(root, times) == 0 && fsync(root) == 0;
}

static bool commit_btrfs(int root)
{
    uint64_t transaction = 0;
    if (ioctl(root, BTRFS_IOC_START_SYNC, &transaction) < 0)
        return false;
    return ioctl(root, BTRFS_IOC_WAIT_SYNC, &transaction) == 0;
}

/* FAT has no journal: its tables and directories are in the device's own cache. A file system that has no
 * device has nothing to commit. */
static bool commit_device(int root)
{
    struct stat status;
    char link[64];
    char target[PATH_MAX];
    if (fstat(root, &status) < 0)
        return false;
    snprintf(link, sizeof link, "/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));
    if (!realpath(link, target))
        return true;
    char node[PATH_MAX];
    snprintf(node, sizeof node, "/dev%s", strrchr(target, '/'));
    const int device = open(node, O_RDONLY | O_CLOEXEC);
    if (device < 0)
        return false;
    const bool is_synced = fsync(device) == 0;
    close(device);
    return is_synced;
}

static bool commit(int root, unsigned long fs_type)
{
    switch (fs_type) {
    case EXT4_SUPER_MAGIC:
        /* It commits for the fsync of any directory. */
        return fsync(root) == 0;
    case XFS_SUPER_MAGIC:
        return commit_xfs(root);
    case BTRFS_SUPER_MAGIC:
        return commit_btrfs(root);
    case F2FS_SUPER_MAGIC:
        return ioctl(root, F2FS_IOC_WRITE_CHECKPOINT) == 0;
    default:
        return commit_device(root);
    }
}

/* The directory is not kept open, since the workload may unmount it; the machine's root is then in its place.
 */
void vmq_writeback_note_change(const char *path)
{
    if (!schedule.commits)
        return;
    struct statfs status;
    const int root = vmq_scope_open_directory(path);
    if (root < 0 || fstatfs(root, &status) < 0)
        vmq_record_give_up(vmq_scope_top());
    if (!(status.f_flags & ST_RDONLY) && !commit(root, status.f_type))
        vmq_record_give_up("forcing a commit");
    close(root);
}

static int compare_files(const void *one, const void *other)
{
    const ino_t a = ((const DirtyFile *)one)->inode;
    const ino_t b = ((const DirtyFile *)other)->inode;
    return (a > b) - (a < b);
}

/* A file that becomes dirty joins the smallest class. That depends only on the program's own calls, so it is
 * the same under each schedule. */
static unsigned classify(ino_t inode)
{
    DirtyFile *const *known = tfind(&(DirtyFile){.inode = inode}, &dirty_files, compare_files);
    if (known)
        return (*known)->class;
    DirtyFile *file = VMQ_NEW(DirtyFile, 1);
    file->inode = inode;
    for (unsigned class = 1; class < VMQ_POWER_CLASSES; class ++)
        if (class_sizes[class] < class_sizes[file->class])
            file->class = class;
    class_sizes[file->class]++;
    if (file->class >= classes_used) {
        classes_used = file->class + 1;
        vmq_record_begin("classes");
        vmq_record_number(classes_used);
        vmq_record_end();
    }
    vmq_must(tsearch(file, &dirty_files, compare_files));
    return file->class;
}

static bool is_scheduled(ino_t inode)
{
    return schedule.classes >> classify(inode) & 1;
}

/* An error is not looked at, since it would be the program's to see. */
void vmq_write_back(int fd)
{
    sync_file_range(fd, 0, 0,
                    SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
}

void vmq_writeback_note_write(ino_t inode, int fd, const char *path)
{
    if (!is_scheduled(inode))
        return;
    vmq_write_back(fd);
    vmq_writeback_note_change(path);
}

void vmq_writeback_note_mapping(ino_t inode, int fd)
{
    classify(inode);
    if (schedule.classes)
        vmq_mapped_files_add(inode, fd);
}

void vmq_writeback_note_boundary(void)
{
    if (vmq_mapped_files_visit(is_scheduled, vmq_write_back))
        vmq_writeback_note_change(NULL);
}

void vmq_writeback_forget(ino_t inode)
{
    DirtyFile *const *known = tfind(&(DirtyFile){.inode = inode}, &dirty_files, compare_files);
    if (!known)
        return;
    DirtyFile *file = *known;
    class_sizes[file->class]--;
    tdelete(file, &dirty_files, compare_files);
    free(file);
}

void vmq_writeback_forget_all(void)
{
    tdestroy(dirty_files, free);
    dirty_files = NULL;
    memset(class_sizes, 0, sizeof class_sizes);
}
