/* The states in which a power cut can leave a machine's disks, given their write log.
 *
 * A cut is a count of log entries. A write among them is durable if its own disk has been flushed since. The
 * others are pending: each is split into pieces at the disk's sector boundaries, and any of those pieces may
 * be lost. */
#pragma once

#include "images/crash/write-log.h"

typedef struct {
    guint entry;
    guint32 skip; /* log sectors into that entry */
    guint32 sectors;
} VmqPiece;

/* Nothing in it changes once it is made, so threads may share it. Arrays "by cut" have log->count + 1
 * members. */
typedef struct {
    const VmqWriteLog *log;
    guint first;           /* the entries before this are durable in every state */
    VmqPiece *pieces;      /* of the writes from @first on */
    guint *next_piece;     /* by cut: the number of pieces before it */
    guint *first_pending;  /* by cut: the first entry that is pending, or the cut itself */
    guint *pending_pieces; /* by cut: how many there are */
    guint *durable_from;   /* for each entry, the first cut at which it is durable; G_MAXUINT for none */

    guint64 *hashes_at; /* by cut: the number of log sectors before it */
    guint64 *fresh;   /* for each log sector, a hash of its place and contents; 0 for zeros on a blank disk */
    guint64 *stale;   /* the same for what was durable in that place */
    guint64 *durable; /* by cut: a hash of the disk with every pending piece lost */
} VmqCrashModel;

/* Reads the log's data once. @sector_size, 512 or 4096, is what the disk writes atomically. @log must outlive
 * it. */
VmqCrashModel *vmq_crash_model_new(const VmqWriteLog *log, guint first, guint sector_size, GError **error);
void vmq_crash_model_free(VmqCrashModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqCrashModel, vmq_crash_model_free)

typedef struct {
    guint cut;
    /* The model's pieces from the first that is pending up to the cut. Among them, those of a disk that has
     * been flushed since are never lost. */
    guint first_piece;
    guint count;
    guint8 lost[]; /* for each of them */
} VmqCrashState;

/* Whether @entry is a write that has completed at @cut, and is not durable yet. */
gboolean vmq_crash_is_pending(const VmqCrashModel *model, guint entry, guint cut);

/* Whether a flush, or a run of forced writes, ends at @cut. */
gboolean vmq_crash_follows_barrier(const VmqCrashModel *model, guint cut);

/* How many of @entry's sectors are lost in @state. */
guint32 vmq_crash_count_lost(const VmqCrashModel *model, const VmqCrashState *state, guint entry);

/* The state at @cut with every pending piece lost, or none. Free states with g_free(). */
VmqCrashState *vmq_crash_state_new(const VmqCrashModel *model, guint cut, gboolean lost);
VmqCrashState *vmq_crash_state_copy(const VmqCrashState *state);

/* Equal for states with equal disks. On disks that were not blank, such states may also differ in it. */
guint64 vmq_crash_state_hash(const VmqCrashModel *model, const VmqCrashState *state);

/* Takes @count sectors of an entry, after its first @skip. FALSE stops the walk. */
typedef gboolean (*VmqRunFunc)(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                               gpointer data);

/* Gives @func, latest first, the sectors that are on the disks in @state: landed,
 * and not overwritten. A run has at most VMQ_LOG_MOST_READ sectors. */
gboolean vmq_crash_state_walk(const VmqCrashModel *model, const VmqCrashState *state, VmqRunFunc func,
                              gpointer data);
