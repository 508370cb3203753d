/* New namespaces, and a root in which an overlay in memory covers each writable file system. */
#include "guests/power/sandbox.h"

#include "guests/agent/memory.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/user.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRATCH "/run/vmq-sandbox"
#define NEW_ROOT SCRATCH "/root"

enum {
    STATUS_NO_SANDBOX = 125,
};

typedef enum {
    MOUNT_OVERLAY,
    MOUNT_SAME,  /* nothing is kept in it, or it is the host's */
    MOUNT_FRESH, /* it shows the new namespace */
} MountWay;

typedef struct {
    char *dir;
    char *type;
    MountWay way;
} Mount;

static Mount *mounts;
static size_t mount_count;

static bool is_within(const char *path, const char *dir)
{
    const size_t length = strlen(dir);
    return strncmp(path, dir, length) == 0 && (path[length] == '/' || !path[length]);
}

static MountWay choose_way(const struct mntent *entry)
{
    const char *type = entry->mnt_type;
    if (strcmp(type, "proc") == 0 || strcmp(type, "mqueue") == 0)
        return MOUNT_FRESH;
    if (strcmp(type, "sysfs") == 0 || strcmp(type, "devpts") == 0 || strcmp(type, "hugetlbfs") == 0 ||
        strcmp(type, "9p") == 0 || strcmp(type, "vfat") == 0 || hasmntopt(entry, MNTOPT_RO))
        return MOUNT_SAME;
    return MOUNT_OVERLAY;
}

/* What is below /sys comes along with it. */
static bool is_needed(const struct mntent *entry)
{
    const char *dir = entry->mnt_dir;
    return strcmp(entry->mnt_type, "rootfs") != 0 && strcmp(entry->mnt_type, "autofs") != 0 &&
           strncmp(dir, "/sys/", strlen("/sys/")) != 0 && strncmp(dir, "/proc/", strlen("/proc/")) != 0 &&
           !is_within(dir, "/run/credentials") && !is_within(dir, VMQ_POWER_DIR);
}

/* Parents come first. The kernel lists mounts that were moved into the root before it. */
static int compare_mounts(const void *one, const void *other)
{
    return strcmp(((const Mount *)one)->dir, ((const Mount *)other)->dir);
}

void vmq_sandbox_prepare(void)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        vmq_record_give_up("making a mount namespace");
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        vmq_record_give_up("reading the mounts");
    for (const struct mntent *entry = NULL; (entry = getmntent(table));) {
        if (!is_needed(entry))
            continue;
        mounts = vmq_must(realloc(mounts, (mount_count + 1) * sizeof *mounts));
        mounts[mount_count++] =
            (Mount){vmq_must(strdup(entry->mnt_dir)), vmq_must(strdup(entry->mnt_type)), choose_way(entry)};
    }
    endmntent(table);
    qsort(mounts, mount_count, sizeof *mounts, compare_mounts);
    mkdir(SCRATCH, 0700);
}

/* An overlay's root takes its mode and owner from the upper directory. */
static bool mount_overlay(const char *dir, const char *target, size_t number)
{
    char upper[64];
    char work[64];
    char options[PATH_MAX];
    struct stat status;
    snprintf(upper, sizeof upper, SCRATCH "/upper%zu", number);
    snprintf(work, sizeof work, SCRATCH "/work%zu", number);
    snprintf(options, sizeof options, "lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work);
    if (stat(dir, &status) < 0 || mkdir(upper, 0700) < 0 || mkdir(work, 0700) < 0)
        return false;
    if (chown(upper, status.st_uid, status.st_gid) < 0 || chmod(upper, status.st_mode & ALLPERMS) < 0)
        return false;
    return mount("overlay", target, "overlay", 0, options) == 0;
}

static bool repeat_mount(size_t number)
{
    const Mount *original = &mounts[number];
    char target[PATH_MAX];
    snprintf(target, sizeof target, NEW_ROOT "%s", original->dir);
    if (original->way == MOUNT_FRESH)
        return mount(original->type, target, original->type, 0, NULL) == 0;
    if (original->way == MOUNT_SAME)
        return mount(original->dir, target, NULL, MS_BIND | MS_REC, NULL) == 0;
    return mount_overlay(original->dir, target, number);
}

static bool enter_new_root(void)
{
    if (mount("tmpfs", SCRATCH, "tmpfs", 0, NULL) < 0 || mkdir(NEW_ROOT, 0755) < 0)
        return false;
    for (size_t i = 0; i < mount_count; i++)
        if (!repeat_mount(i))
            return false;
    if (mount(VMQ_POWER_DIR, NEW_ROOT VMQ_POWER_DIR, NULL, MS_BIND | MS_REC, NULL) < 0 ||
        chroot(NEW_ROOT) < 0)
        return false;
    return chdir(VMQ_POWER_DIR) == 0;
}

static int hide_if_disk(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)kind;
    (void)place;
    return S_ISBLK(status->st_mode) ? unlink(path) : 0;
}

/* What a checker reads from a device is not in the tree's digest, and what it writes there would carry over.
 * One that needs a device fails without it, and so gets fresh machines. The overlay takes the removals. */
static bool hide_block_devices(void)
{
    DIR *devices = opendir("/dev");
    if (!devices)
        return false;
    bool are_hidden = true;
    for (const struct dirent *device = NULL; are_hidden && (device = readdir(devices));)
        if (device->d_type == DT_BLK)
            are_hidden = unlinkat(dirfd(devices), device->d_name, 0) == 0;
    closedir(devices);
    if (nftw("/dev/mapper", hide_if_disk, 1, FTW_PHYS) != 0 && errno != ENOENT)
        return false;
    return are_hidden;
}

static bool write_promises(const char *promised, size_t size)
{
    const int fd = open(VMQ_POWER_ACKED, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    const bool is_whole = fchmod(fd, 0644) == 0 && write(fd, promised, size) == (ssize_t)size;
    close(fd);
    return is_whole;
}

static int fail_to_make(void)
{
    fprintf(stderr, "vmq-power: cannot make a sandbox: %s\n", strerror(errno));
    return STATUS_NO_SANDBOX;
}

/* The child is the namespace's first process, whose end is that of all the others. */
int vmq_sandbox_call(int (*func)(const void *data), const void *data)
{
    const long flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | SIGCHLD;
    const pid_t init = (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
    if (init == 0) {
        /* An emulator can use its translation of a program's code again only at the same address. */
        personality(ADDR_NO_RANDOMIZE);
        _exit(enter_new_root() ? func(data) : fail_to_make());
    }
    int status = 0;
    if (init < 0 || waitpid(init, &status, 0) != init)
        return STATUS_NO_SANDBOX;
    return vmq_user_exit_status(status);
}

typedef struct {
    char *const *argv;
    const char *promised;
    size_t size;
} Check;

/* A failure is run again in a fresh machine, which is where its output comes from. */
static int run_checker(const void *data)
{
    const Check *check = data;
    if (!hide_block_devices() || !write_promises(check->promised, check->size) || !vmq_user_silence())
        return fail_to_make();
    const pid_t checker = fork();
    if (checker == 0)
        vmq_user_exec(check->argv);
    for (;;) {
        int status = 0;
        const pid_t ended = wait(&status);
        if (ended < 0)
            return STATUS_NO_SANDBOX;
        if (ended == checker)
            return vmq_user_exit_status(status);
    }
}

int vmq_sandbox_run(char *const *argv, const char *promised, size_t size)
{
    return vmq_sandbox_call(run_checker, &(Check){argv, promised, size});
}
