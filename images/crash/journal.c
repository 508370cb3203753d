/* Reads just enough of each superblock. */
#include "images/crash/journal.h"

#include <string.h>

/* Offsets in bytes. */
enum {
    EXT4_SUPER = 1024,
    EXT4_LOG_BLOCK_SIZE = 0x18,
    EXT4_MAGIC = 0x38,
    EXT4_JOURNAL_EXTENT = 0x10c + 12, /* the first, in the superblock's copy of the journal's inode */

    XFS_BLOCK_SIZE = 4,
    XFS_LOG_START = 48,
    XFS_GROUP_BLOCKS = 84,
    XFS_LOG_BLOCKS = 96,
    XFS_GROUP_BITS = 124,

    BTRFS_SUPER = 65536,
    BTRFS_ID = 32,
    BTRFS_MAGIC = 64,
};

/* The last that was written to the sector at @offset; zeros if nothing was. */
static void read_sector(const VmqWriteLog *log, guint first, guint64 offset, guint8 bytes[VMQ_SECTOR_SIZE])
{
    const guint64 sector = offset / VMQ_SECTOR_SIZE;
    memset(bytes, 0, VMQ_SECTOR_SIZE);
    for (guint i = first; i-- > 0;) {
        const VmqLogEntry *entry = &log->entries[i];
        if (entry->disk == 0 && sector >= entry->sector && sector - entry->sector < entry->sectors) {
            vmq_write_log_read(log, entry, (guint32)(sector - entry->sector), 1, bytes, NULL);
            return;
        }
    }
}

static guint64 little(const guint8 *bytes, guint size)
{
    guint64 number = 0;
    while (size--)
        number = number << 8 | bytes[size];
    return number;
}

static guint64 big(const guint8 *bytes, guint size)
{
    guint64 number = 0;
    for (guint i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static VmqJournal find_in_ext4(const guint8 *super)
{
    const guint64 sectors = (guint64)2 << (super[EXT4_LOG_BLOCK_SIZE] & 7);
    const guint8 *extent = super + EXT4_JOURNAL_EXTENT;
    const guint64 start = little(extent + 6, 2) << 32 | little(extent + 8, 4);
    return (VmqJournal){.start = start * sectors, .end = (start + little(extent + 4, 2)) * sectors};
}

static VmqJournal find_in_xfs(const guint8 *super)
{
    const guint64 sectors = big(super + XFS_BLOCK_SIZE, 4) / VMQ_SECTOR_SIZE;
    const guint bits = super[XFS_GROUP_BITS] & 31;
    const guint64 address = big(super + XFS_LOG_START, 8);
    const guint64 start =
        (address >> bits) * big(super + XFS_GROUP_BLOCKS, 4) + address % ((guint64)1 << bits);
    return (VmqJournal){.start = start * sectors, .end = (start + big(super + XFS_LOG_BLOCKS, 4)) * sectors};
}

VmqJournal vmq_journal_find(const VmqWriteLog *log, guint first)
{
    g_return_val_if_fail(first <= log->count, (VmqJournal){0});
    guint8 super[VMQ_SECTOR_SIZE];
    read_sector(log, first, 0, super);
    if (memcmp(super, "XFSB", 4) == 0)
        return find_in_xfs(super);
    read_sector(log, first, EXT4_SUPER, super);
    if (little(super + EXT4_MAGIC, 2) == 0xef53)
        return find_in_ext4(super);
    read_sector(log, first, BTRFS_SUPER, super);
    VmqJournal journal = {.has_tree_blocks = memcmp(super + BTRFS_MAGIC, "_BHRfS_M", 8) == 0};
    memcpy(journal.id, super + BTRFS_ID, sizeof journal.id);
    return journal;
}

gboolean vmq_journal_has(const VmqJournal *journal, const VmqWriteLog *log, const VmqLogEntry *write)
{
    if (!journal->has_tree_blocks)
        return write->disk == 0 && write->sector >= journal->start && write->sector < journal->end;
    guint8 head[VMQ_SECTOR_SIZE];
    if (!vmq_write_log_read(log, write, 0, 1, head, NULL))
        return FALSE;
    return memcmp(head + BTRFS_ID, journal->id, sizeof journal->id) == 0;
}
