/* The files as the program sees them at some point of its trace, and what of them it has made durable.
 *
 * Calls are compared by their addresses, which are in their order. NULL comes before all of them. */
#pragma once

#include "src/harness/power/trace/trace.h"

typedef struct {
    guint64 inode;
    guint64 size;
    gboolean is_directory;
    GPtrArray *changes;      /* VmqFsCall: its writes and truncations */
    const VmqFsCall *mapped; /* when it was last mapped for writing */
    const VmqFsCall *synced; /* its last fsync */
} VmqViewFile;

/* A name that is there, or that the workload has removed. */
typedef struct {
    VmqViewFile *file;           /* NULL once it is removed */
    const VmqFsCall *changed_by; /* what last gave it or removed it */
    const VmqFsCall *vacated_by; /* what removed the name, if changed_by has given it again */
    gboolean was_replaced;       /* it was another file's before that */
} VmqViewName;

typedef struct {
    GHashTable *names;       /* from absolute paths to VmqViewName */
    GHashTable *inodes;      /* from their numbers to the latest VmqViewFile */
    GHashTable *last_syncs;  /* VmqFsCall by path, since the directories of a whole machine are not listed */
    GPtrArray *files;        /* owns every VmqViewFile */
    const VmqFsCall *synced; /* the last sync of everything */
} VmqView;

/* At the start of @trace, which must outlive it. */
VmqView *vmq_view_new(const VmqFsTrace *trace);
void vmq_view_free(VmqView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqView, vmq_view_free)

/* Moves on by the trace's next call. */
void vmq_view_apply(VmqView *view, const VmqFsCall *call);

/* The file that has @path, or NULL. */
VmqViewFile *vmq_view_find(const VmqView *view, const char *path);

/* Whether POSIX says that @change, of @file's contents, is durable. */
gboolean vmq_view_is_synced(const VmqView *view, const VmqViewFile *file, const VmqFsCall *change);

/* The same for the last change of the name @path: its directory has been synced since. */
gboolean vmq_view_is_name_synced(const VmqView *view, const char *path);
