/* Follows the holders in sysfs, and removes them from the top down. */
#include "guests/power/stack.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/dm-ioctl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define BLOCK_DEVICES "/sys/class/block/"

typedef bool (*MountTest)(const struct mntent *entry, const void *data);

bool vmq_stack_is_mounted(const char *dir)
{
    struct stat own;
    struct stat root;
    return stat(dir, &own) == 0 && stat("/", &root) == 0 && own.st_dev != root.st_dev;
}

/* The last comes first, since it may be mounted on an earlier one. */
static bool unmount_all(MountTest is_wanted, const void *data)
{
    for (;;) {
        char last[PATH_MAX] = "";
        FILE *table = setmntent("/proc/self/mounts", "re");
        if (!table)
            return false;
        for (const struct mntent *entry = NULL; (entry = getmntent(table));)
            if (is_wanted(entry, data))
                snprintf(last, sizeof last, "%s", entry->mnt_dir);
        endmntent(table);
        if (!*last || umount(last) < 0)
            return !*last;
    }
}

static bool is_within(const struct mntent *entry, const void *dir)
{
    const size_t length = strlen(dir);
    return strncmp(entry->mnt_dir, dir, length) == 0 &&
           (entry->mnt_dir[length] == '/' || !entry->mnt_dir[length]);
}

bool vmq_stack_unmount_tree(const char *dir)
{
    return unmount_all(is_within, dir);
}

static int open_attribute(const char *device, const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, BLOCK_DEVICES "%s/%s", device, name);
    return open(path, flags | O_CLOEXEC);
}

/* Without its newline. */
static bool read_attribute(const char *device, const char *name, char *text, size_t size)
{
    const int fd = open_attribute(device, name, O_RDONLY);
    if (fd < 0)
        return false;
    const ssize_t length = read(fd, text, size);
    close(fd);
    if (length > 0)
        text[length - 1] = '\0';
    return length > 0;
}

/* @number is as sysfs gives it. */
static bool is_mount_of(const struct mntent *entry, const void *number)
{
    struct stat status;
    if (*entry->mnt_fsname != '/' || stat(entry->mnt_fsname, &status) < 0 || !S_ISBLK(status.st_mode))
        return false;
    char own[32];
    snprintf(own, sizeof own, "%u:%u", major(status.st_rdev), minor(status.st_rdev));
    return strcmp(own, number) == 0;
}

/* With no udev, nothing else would remove the volume's node. */
static bool remove_volume(const char *device)
{
    struct dm_ioctl request = {.version = {DM_VERSION_MAJOR}, .data_size = sizeof request};
    if (!read_attribute(device, "dm/name", request.name, sizeof request.name))
        return false;
    char node[PATH_MAX];
    snprintf(node, sizeof node, "/dev/mapper/%s", request.name);
    const int control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
    if (control < 0)
        return false;
    const bool is_removed = ioctl(control, DM_DEV_REMOVE, &request) == 0;
    close(control);
    if (is_removed)
        unlink(node);
    return is_removed;
}

static bool stop_array(const char *device)
{
    const int state = open_attribute(device, "md/array_state", O_WRONLY);
    if (state < 0)
        return false;
    const bool is_stopped = dprintf(state, "clear") > 0;
    close(state);
    return is_stopped;
}

static bool remove_holder(const char *name)
{
    if (!vmq_stack_take_down(name))
        return false;
    return strncmp(name, "md", strlen("md")) == 0 ? stop_array(name) : remove_volume(name);
}

/* Gives @func the name of each entry of @device that begins with @start. */
static bool visit(const char *device, const char *start, bool (*func)(const char *name))
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, BLOCK_DEVICES "%s/%s*", device, start);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return true;
    bool is_done = true;
    for (size_t i = 0; i < found.gl_pathc; i++)
        is_done &= func(strrchr(found.gl_pathv[i], '/') + 1);
    globfree(&found);
    return is_done;
}

bool vmq_stack_take_down(const char *name)
{
    char number[32];
    if (read_attribute(name, "dev", number, sizeof number) && !unmount_all(is_mount_of, number))
        return false;
    return visit(name, name, vmq_stack_take_down) && visit(name, "holders/", remove_holder);
}
