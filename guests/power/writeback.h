/* Has the kernel do now what it may do at any moment: commit its journal without any file's data, or write
 * one file's data and nothing else. Nothing here changes what a program sees. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    bool holds_timers; /* the kernel writes nothing back by the clock, so that speed decides nothing */
    bool commits;      /* the journal is committed after each change */
    uint32_t classes;  /* a bit for each class of files whose data is written back after each write */
} VmqSchedule;

void vmq_writeback_begin(VmqSchedule wanted);

/* After a change of a name, a size or an attribute, and after any change that was not followed. @path says
 * in which file system, and is NULL for the top one. */
void vmq_writeback_note_change(const char *path);

/* After a write to @inode, or once it is mapped. @fd is borrowed. */
void vmq_writeback_note_write(ino_t inode, int fd, const char *path);
void vmq_writeback_note_mapping(ino_t inode, int fd);

/* Before any call, since a mapping is written with none. */
void vmq_writeback_note_boundary(void);

/* @inode has no unsynced data any more. */
void vmq_writeback_forget(ino_t inode);
void vmq_writeback_forget_all(void);

/* Writes the data of the file at @fd to the disk, and nothing else. */
void vmq_write_back(int fd);
