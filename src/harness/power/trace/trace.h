/* What a workload asked of the file system, and when. It is made from the tracer's records, in which the host
 * has put `at CUT` for each mark, `promises COUNT` for the output, and a `source` for each known call site.
 */
#pragma once

#include "guests/power/protocol.h"
#include "src/base/units.h"
#include "src/harness/power/trace/listing.h"

#define VMQ_FS_TRACE_MAX_SIZE (256 * VMQ_MIB)

/* Its texts are the trace's. Paths are absolute, and empty where there is none. */
typedef struct {
    VmqFsCallKind kind;
    const char *program;
    const char *path;
    const char *new_path; /* of a rename or a link */
    const char *source;   /* such as "save.c:17", or NULL */
    guint cut;            /* the log's length when it returned, before any writeback that vmq forced */
    guint next_cut;       /* that length at the next mark, which is after such writeback */
    guint promises;       /* that had been made by then */
    guint64 inode;        /* with its generation, as guests/power/identity.h says */
    guint64 size;         /* of the file, afterwards */

    /* Of a write. */
    guint64 offset;
    guint64 length;
    guint32 hashed; /* how many of its first bytes the hash is of */
    guint64 hash;
    gboolean is_synchronous;
} VmqFsCall;

/* A call that the disk or the file system has failed. A short write is among the trace's calls too. */
typedef struct {
    VmqFsCall call;
    const char *note; /* static; such as "failed with EIO" */
    gboolean is_short;
    guint next; /* the index of the trace's first call after it */
} VmqFailedCall;

/* The paths of --atomic at the start, at a promise or at the end. */
typedef struct {
    guint promises;
    VmqListing *files;
} VmqVersion;

typedef enum {
    VMQ_UNFOLLOWED_OUTSIDE, /* a process that the workload did not start */
    VMQ_UNFOLLOWED_ASYNC,   /* io_uring or Linux's AIO */
    VMQ_UNFOLLOWED_FOREIGN, /* a program of another architecture */
    VMQ_UNFOLLOWED_THREAD,  /* a thread whose descriptors cannot be reached */
    VMQ_UNFOLLOWED_KERNEL,  /* the guest's is too old */
    VMQ_UNFOLLOWED_COUNT,
} VmqUnfollowed;

/* It owns its members. */
typedef struct {
    GArray *calls;      /* VmqFsCall, in order */
    VmqListing *start;  /* the whole disk before the workload, with no hashes; empty for a machine's own */
    GArray *versions;   /* VmqVersion, in order */
    GArray *failures;   /* VmqFailedCall, in order */
    gboolean has_ended; /* the next is known */
    guint end;          /* the cut at which the workload ended */
    guint classes;      /* of files, as protocol.h says */
    /* For each reason that applies, the first program that it applies to, which may be empty; or else NULL.
     */
    const char *unfollowed[VMQ_UNFOLLOWED_COUNT];
    GStringChunk *texts;
} VmqFsTrace;

/* VMQ_ERROR_RECORD_DAMAGED if @text makes no sense, or names a cut outside those from @first to @last. */
VmqFsTrace *vmq_fs_trace_parse(const char *text, guint first, guint last, GError **error);
void vmq_fs_trace_free(VmqFsTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqFsTrace, vmq_fs_trace_free)

/* Such as "rename". */
const char *vmq_fs_call_name(VmqFsCallKind kind);

/* Whether it only makes earlier calls durable. */
gboolean vmq_fs_call_is_sync(VmqFsCallKind kind);

/* Whether it changes what a file holds, and not a name or a mode. */
gboolean vmq_fs_call_changes_contents(VmqFsCallKind kind);

/* The name that @call gave, removed or wrote to; borrowed. */
const char *vmq_fs_call_target(const VmqFsCall *call);

/* The same for calls that differ only in the digits and the hex of their paths. The caller frees it. */
char *vmq_fs_call_pattern(const VmqFsCall *call);

typedef struct {
    const char *object;
    guint64 address;
} VmqCallSite;

/* Reads only where a `call` record, whose kind has been read, was made. The object is empty if that is
 * unknown. */
VmqCallSite vmq_fs_trace_read_site(VmqWords *words);
