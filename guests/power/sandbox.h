/* Runs a command so that nothing outside the disks under test outlasts it: no process, mount, IPC object or
 * file. */
#pragma once

#include <stddef.h>

/* Gives this process mounts of its own, and notes those that a sandbox must have. */
void vmq_sandbox_prepare(void);

/* Calls @func in a child, in VMQ_POWER_DIR, and returns what it does. */
int vmq_sandbox_call(int (*func)(const void *data), const void *data);

/* Runs the checker @argv in VMQ_POWER_DIR, with the @size bytes of @promised in VMQ_POWER_ACKED, and returns
 * its status. If the kernel cannot make the sandbox, that is not 0 either. */
int vmq_sandbox_run(char *const *argv, const char *promised, size_t size);
