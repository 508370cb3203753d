/* Finds, mounts and unmounts the disks under test. */
#include "guests/power/disk.h"

#include "guests/agent/memory.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/stack.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#define SERIAL "vmq-data"

enum {
    MOST_DISKS = 8,
    /* udev opens each new device for a moment. */
    CLOSE_TRIES = 200,
    CLOSE_PAUSE_US = 50000,
    MBR_SIGNATURE_AT = 510,
};

static char devices[MOST_DISKS][NAME_MAX + sizeof "/dev/"];
static size_t device_count;
static int statistics = -1; /* only of a single disk */

static int open_attribute(const char *disk, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/block/%s/%s", disk, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool has_serial(const char *disk)
{
    const int fd = open_attribute(disk, "serial");
    if (fd < 0)
        return false;
    char serial[32] = "";
    const ssize_t size = read(fd, serial, sizeof serial - 1);
    close(fd);
    return size > 0 && strncmp(serial, SERIAL, strlen(SERIAL)) == 0;
}

static const char *name_of(size_t disk)
{
    return strrchr(devices[disk], '/') + 1;
}

void vmq_test_disk_find(void)
{
    glob_t found;
    if (glob("/sys/block/vd*", 0, NULL, &found) != 0)
        vmq_record_give_up("reading /sys/block");
    for (size_t i = 0; i < found.gl_pathc && device_count < MOST_DISKS; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        if (has_serial(name))
            snprintf(devices[device_count++], sizeof *devices, "/dev/%s", name);
    }
    globfree(&found);
    errno = ENODEV;
    if (!device_count)
        vmq_record_give_up("finding the disk " SERIAL);
    if (device_count == 1)
        statistics = open_attribute(name_of(0), "stat");
}

bool vmq_test_disk_was_used(void)
{
    static char last[256];
    char now[sizeof last] = "";
    if (pread(statistics, now, sizeof now - 1, 0) <= 0)
        return true;
    const bool differs = strcmp(now, last) != 0;
    memcpy(last, now, sizeof last);
    return differs;
}

/* The options that mount(8) turns into flags. The file system reads all others. */
static const struct {
    const char *name;
    unsigned long sets;
    unsigned long clears;
} flag_options[] = {
    {"defaults", 0, 0},
    {"ro", MS_RDONLY, 0},
    {"rw", 0, MS_RDONLY},
    {"sync", MS_SYNCHRONOUS, 0},
    {"async", 0, MS_SYNCHRONOUS},
    {"dirsync", MS_DIRSYNC, 0},
    {"noatime", MS_NOATIME, 0},
    {"atime", 0, MS_NOATIME},
    {"nodiratime", MS_NODIRATIME, 0},
    {"relatime", MS_RELATIME, 0},
    {"strictatime", MS_STRICTATIME, 0},
    {"lazytime", MS_LAZYTIME, 0},
    {"nosuid", MS_NOSUID, 0},
    {"nodev", MS_NODEV, 0},
    {"noexec", MS_NOEXEC, 0},
};

static bool take_flag(const char *option, unsigned long *flags)
{
    for (size_t i = 0; i < VMQ_COUNT(flag_options); i++) {
        if (strcmp(option, flag_options[i].name) == 0) {
            *flags = (*flags | flag_options[i].sets) & ~flag_options[i].clears;
            return true;
        }
    }
    return false;
}

static bool drop_cache(const char *device)
{
    const int fd = open(device, O_RDONLY | O_EXCL | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool dropped = ioctl(fd, BLKFLSBUF, 0) == 0;
    close(fd);
    return dropped;
}

bool vmq_test_disk_mount(const char *fs, const char *options)
{
    char *words = vmq_must(strdup(options));
    char *data = VMQ_NEW(char, strlen(options) + 1);
    char *end = data;
    unsigned long flags = 0;
    char *rest = NULL;
    for (const char *word = strtok_r(words, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
        if (!take_flag(word, &flags))
            end = stpcpy(stpcpy(end, end == data ? "" : ","), word);
    const bool mounted = mount(devices[0], VMQ_POWER_DIR, fs, flags, data) == 0;
    free(words);
    free(data);
    return mounted;
}

/* A disk that has no partitions, and had none, is left alone, since udev would act on it. */
void vmq_test_disk_rescan(void)
{
    for (size_t i = 0; i < device_count; i++) {
        const int fd = open(devices[i], O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        char signature[2] = "";
        char first[PATH_MAX];
        snprintf(first, sizeof first, "/sys/class/block/%s1", name_of(i));
        const bool has_table = pread(fd, signature, sizeof signature, MBR_SIGNATURE_AT) > 0 &&
                               memcmp(signature, "\x55\xaa", sizeof signature) == 0;
        if (has_table || access(first, F_OK) == 0)
            ioctl(fd, BLKRRPART, 0);
        close(fd);
    }
}

static bool let_go(void)
{
    bool are_free = true;
    for (size_t i = 0; i < device_count; i++)
        are_free &= drop_cache(devices[i]) || (vmq_stack_take_down(name_of(i)) && drop_cache(devices[i]));
    return are_free;
}

/* The host writes the next state underneath, so no page of this one may stay. */
bool vmq_test_disk_close(void)
{
    if (umount(VMQ_POWER_DIR) < 0 && !vmq_stack_unmount_tree(VMQ_POWER_DIR))
        return false;
    for (int tries = CLOSE_TRIES; !let_go(); usleep(CLOSE_PAUSE_US))
        if (--tries == 0)
            return false;
    return true;
}
