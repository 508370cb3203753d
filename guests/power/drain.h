/* Writes back the data that a workload has left unsynced, and none of a file system's own blocks, so that a
 * fault can strike that data alone. */
#pragma once

/* After a call has written to @path, or has given a file that name. */
void vmq_drain_note_path(const char *path);

void vmq_drain(void);
