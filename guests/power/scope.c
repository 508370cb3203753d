/* Tells files by their device, their path and the type of their file system. */
#include "guests/power/scope.h"

#include "guests/agent/memory.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool whole_machine;
static dev_t top_device;

void vmq_scope_begin(bool is_whole_machine)
{
    whole_machine = is_whole_machine;
    struct stat status;
    if (stat(vmq_scope_top(), &status) < 0)
        vmq_record_give_up(vmq_scope_top());
    top_device = status.st_dev;
}

bool vmq_scope_is_whole_machine(void)
{
    return whole_machine;
}

const char *vmq_scope_top(void)
{
    return whole_machine ? "/" : VMQ_POWER_DIR;
}

dev_t vmq_scope_device(void)
{
    return top_device;
}

static int open_parent(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* These have no device's number, and yet outlast a power cut. */
static bool is_stored_without_device(const char *path)
{
    static const unsigned long types[] = {BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, EFIVARFS_MAGIC};
    const int parent = open_parent(path);
    if (parent < 0)
        return false;
    struct statfs status;
    const bool is_known = fstatfs(parent, &status) == 0;
    close(parent);
    for (size_t i = 0; is_known && i < VMQ_COUNT(types); i++)
        if ((unsigned long)status.f_type == types[i])
            return true;
    return false;
}

/* The path alone would miss a bind mount, and the device alone a subvolume of btrfs. */
bool vmq_scope_has(const char *path, const struct stat *status)
{
    if (status->st_dev == top_device || S_ISBLK(status->st_mode))
        return true;
    if (!whole_machine)
        return strncmp(path, VMQ_POWER_DIR "/", sizeof VMQ_POWER_DIR) == 0;
    if (major(status->st_dev) != 0)
        return true;
    return strncmp(path, "/memfd:", strlen("/memfd:")) != 0 && is_stored_without_device(path);
}

int vmq_scope_open_parent(const char *path)
{
    struct stat status;
    const int parent = open_parent(path);
    if (parent < 0 || (fstat(parent, &status) == 0 && vmq_scope_has(path, &status)))
        return parent;
    close(parent);
    return -1;
}

int vmq_scope_open_directory(const char *path)
{
    struct stat status;
    const int parent = path && strcmp(path, vmq_scope_top()) != 0 ? vmq_scope_open_parent(path) : -1;
    if (parent >= 0 && fstat(parent, &status) == 0 && status.st_dev != top_device)
        return parent;
    if (parent >= 0)
        close(parent);
    return open(vmq_scope_top(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}
