/* The disks that a power test has added, as the guest sees them. */
#pragma once

#include <stdbool.h>

/* Finds them by their serial numbers, or gives up. */
void vmq_test_disk_find(void);

/* Whether one has completed or been sent a request since the last call. It may err towards yes, as it does if
 * they have not been found. */
bool vmq_test_disk_was_used(void);

/* The rest need them found. */

/* Mounts the first at VMQ_POWER_DIR. @options are as mount(8) takes them. Sets errno. */
bool vmq_test_disk_mount(const char *fs, const char *options);

/* Has the kernel read their partition tables, which the host has written underneath it. */
void vmq_test_disk_rescan(void);

/* Unmounts them, takes down what is stacked on them, and drops their cached pages. False unless the kernel
 * has let go of them. */
bool vmq_test_disk_close(void);
