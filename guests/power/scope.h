/* Which files are under test: those of VMQ_POWER_DIR, or all that are on the machine's disks. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* The others need this first. */
void vmq_scope_begin(bool is_whole_machine);

bool vmq_scope_is_whole_machine(void);

/* The highest directory, which is static; and its device. */
const char *vmq_scope_top(void);
dev_t vmq_scope_device(void);

/* For the absolute @path, which may be gone, of a file with @status. A disk's own device counts. */
bool vmq_scope_has(const char *path, const struct stat *status);

/* Opens the directory that has @path, if that is under test; or gives -1. */
int vmq_scope_open_parent(const char *path);

/* Opens a directory of the file system that has @path, or for NULL the top; or gives -1. */
int vmq_scope_open_directory(const char *path);
