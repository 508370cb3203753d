/* What has been stacked on a disk: partitions, the device mapper's volumes, md's arrays and mounts. */
#pragma once

#include <stdbool.h>

/* Whether @dir, which is in the root directory, is on another file system than that. */
bool vmq_stack_is_mounted(const char *dir);

/* Unmounts @dir and all that is mounted below it. True if nothing is left. */
bool vmq_stack_unmount_tree(const char *dir);

/* Takes down all that is on the block device @name, such as "vdc". False if something is still in use. */
bool vmq_stack_take_down(const char *name);
