/* Groups the points by the call that they strike, and takes the ends of each group first. */
#include "src/harness/power/explore/points.h"

#include "src/harness/power/explore/spread.h"

/* Within one call, requests beyond this many are taken to be alike. Those after the last call write back what
 * was never synced, so each may be of another file. */
#define MOST_DISTINCT_REQUESTS 4
#define MOST_DISTINCT_LATE_REQUESTS 32
/* File systems give out space in blocks, as a rule of this size. */
#define BLOCK_SIZE 4096

typedef struct {
    GPtrArray *groups; /* each a GArray of VmqFaultPoint, in the order in which they begin */
    GHashTable *by_pattern;
} Groups;

/* Takes @pattern. */
static void add_point(const Groups *groups, char *pattern, VmqFaultPoint point)
{
    GArray *group = g_hash_table_lookup(groups->by_pattern, pattern);
    if (!group) {
        group = g_array_new(FALSE, FALSE, sizeof(VmqFaultPoint));
        g_ptr_array_add(groups->groups, group);
    }
    g_hash_table_insert(groups->by_pattern, pattern, group);
    g_array_append_val(group, point);
}

static void group_requests(const Groups *groups, const VmqRecording *recording, VmqFaultKind kind)
{
    const GArray *calls = recording->trace->calls;
    guint numbers[VMQ_LOG_MOST_DISKS] = {0};
    guint call = 0;
    guint within_call = 0;
    for (guint i = recording->model->first; i < recording->settled; i++) {
        const VmqLogEntry *entry = &recording->log->entries[i];
        for (; call < calls->len && g_array_index(calls, VmqFsCall, call).cut <= i; call++)
            within_call = 0;
        if (entry->is_forced || (entry->sectors > 0) != (kind == VMQ_FAULT_WRITE_ERROR))
            continue;
        g_autofree char *during =
            call < calls->len ? vmq_fs_call_pattern(&g_array_index(calls, VmqFsCall, call)) : g_strdup("");
        within_call =
            MIN(within_call + 1, call < calls->len ? MOST_DISTINCT_REQUESTS : MOST_DISTINCT_LATE_REQUESTS);
        add_point(groups, g_strdup_printf("%u %u %s", entry->disk, within_call, during),
                  (VmqFaultPoint){.kind = kind, .disk = entry->disk, .number = ++numbers[entry->disk]});
    }
}

static gboolean may_need_space(VmqFsCallKind kind)
{
    return !vmq_fs_call_is_sync(kind) && kind != VMQ_FS_UNLINK && kind != VMQ_FS_RMDIR &&
           kind != VMQ_FS_CHMOD && kind != VMQ_FS_TRUNCATE;
}

/* Most small writes need no space, and the one that reaches into another block is the one that is cut short.
 */
static gboolean spans_blocks(const VmqFsCall *call)
{
    return call->offset % BLOCK_SIZE + call->length > BLOCK_SIZE;
}

static void group_calls(const Groups *groups, const VmqFsTrace *trace)
{
    for (guint i = 0; i < trace->calls->len; i++) {
        const VmqFsCall *call = &g_array_index(trace->calls, VmqFsCall, i);
        if (!may_need_space(call->kind))
            continue;
        g_autofree char *pattern = vmq_fs_call_pattern(call);
        if (call->length > BLOCK_SIZE)
            add_point(groups, g_strconcat("within ", pattern, NULL),
                      (VmqFaultPoint){.kind = VMQ_FAULT_FULL, .number = i + 1, .leaves_room = TRUE});
        add_point(groups, g_strconcat(spans_blocks(call) ? "across " : "", pattern, NULL),
                  (VmqFaultPoint){.kind = VMQ_FAULT_FULL, .number = i + 1});
    }
}

static void append(GArray *points, const GArray *group, guint index, gboolean lasts)
{
    VmqFaultPoint point = g_array_index(group, VmqFaultPoint, index);
    point.lasts = lasts;
    g_array_append_val(points, point);
}

/* The last comes before the first, since later work can hide what a fault has done. */
static void append_ends(GArray *points, const GPtrArray *groups)
{
    static const struct {
        gboolean is_first;
        gboolean lasts;
    } rounds[] = {{FALSE, FALSE}, {FALSE, TRUE}, {TRUE, FALSE}, {TRUE, TRUE}};
    g_autofree guint *order = vmq_spread_order(groups->len);
    for (gsize round = 0; round < G_N_ELEMENTS(rounds); round++) {
        for (guint i = 0; i < groups->len; i++) {
            const GArray *group = groups->pdata[order[i]];
            if (!rounds[round].is_first || group->len > 1)
                append(points, group, rounds[round].is_first ? 0 : group->len - 1, rounds[round].lasts);
        }
    }
}

static void append_rest(GArray *points, const GPtrArray *groups, guint32 seed)
{
    const guint start = points->len;
    for (guint i = 0; i < groups->len; i++) {
        const GArray *group = groups->pdata[i];
        for (guint index = 1; index + 1 < group->len; index++) {
            append(points, group, index, FALSE);
            append(points, group, index, TRUE);
        }
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (guint i = start; i < points->len; i++) {
        VmqFaultPoint *one = &g_array_index(points, VmqFaultPoint, i);
        VmqFaultPoint *other =
            &g_array_index(points, VmqFaultPoint, g_rand_int_range(random, (gint32)i, (gint32)points->len));
        const VmqFaultPoint swapped = *one;
        *one = *other;
        *other = swapped;
    }
}

GArray *vmq_list_fault_points(const VmqRecording *recording, VmqFaultKind kind, guint32 seed)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_pattern = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Groups groups = {list, by_pattern};
    if (kind == VMQ_FAULT_FULL)
        group_calls(&groups, recording->trace);
    else
        group_requests(&groups, recording, kind);
    GArray *points = g_array_new(FALSE, FALSE, sizeof(VmqFaultPoint));
    append_ends(points, list);
    append_rest(points, list, seed);
    return points;
}
