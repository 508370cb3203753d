/* Telling the writes of a file system's journal from the others, for a picture. No verdict rests on it. */
#pragma once

#include "images/crash/write-log.h"

typedef struct {
    guint64 start; /* in sectors; equal if there is no such area */
    guint64 end;
    gboolean has_tree_blocks; /* btrfs has none, and commits by writing blocks that carry its id */
    guint8 id[16];
} VmqJournal;

/* From the superblock that @log has written to its first disk before the entry @first. It knows ext4, XFS and
 * btrfs. */
VmqJournal vmq_journal_find(const VmqWriteLog *log, guint first);

gboolean vmq_journal_has(const VmqJournal *journal, const VmqWriteLog *log, const VmqLogEntry *write);
