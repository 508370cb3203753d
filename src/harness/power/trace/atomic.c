/* Compares recovered files with their versions. */
#include "src/harness/power/trace/atomic.h"

#include "src/base/error.h"

#include <string.h>

static const VmqListedFile *find(const VmqFsTrace *trace, guint version, const char *path)
{
    return g_hash_table_lookup(g_array_index(trace->versions, VmqVersion, version).files, path);
}

/* NULL stands for a file that is not there. */
static gboolean is_same(const VmqListedFile *one, const VmqListedFile *other)
{
    if (!one || !other)
        return one == other;
    return one->type == other->type && one->size == other->size && one->hash == other->hash;
}

static gboolean is_among(const VmqFsTrace *trace, guint from, guint to, const char *path,
                         const VmqListedFile *entry)
{
    for (guint version = from; version < to; version++)
        if (is_same(find(trace, version, path), entry))
            return TRUE;
    return FALSE;
}

/* The caller frees the array, which borrows the paths. */
static GPtrArray *list_paths(const VmqFsTrace *trace)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->versions->len; i++) {
        GHashTableIter files;
        g_hash_table_iter_init(&files, g_array_index(trace->versions, VmqVersion, i).files);
        for (gpointer path = NULL; g_hash_table_iter_next(&files, &path, NULL);)
            g_hash_table_add(paths, path);
    }
    return vmq_sorted_paths(paths);
}

static guint find_oldest_allowed(const VmqFsTrace *trace, guint promises)
{
    guint version = 0;
    while (version + 1 < trace->versions->len &&
           g_array_index(trace->versions, VmqVersion, version).promises < promises)
        version++;
    return version;
}

static const char *describe(const VmqListedFile *entry)
{
    if (!entry)
        return "is missing";
    if (entry->type == VMQ_LISTED_UNREADABLE)
        return "cannot be read";
    return entry->type == VMQ_LISTED_FILE && entry->size == 0 ? "is empty" : "is neither old nor new";
}

gboolean vmq_atomic_check(const VmqFsTrace *trace, guint promises, VmqListing *found, const char **culprit,
                          GError **error)
{
    const guint oldest = find_oldest_allowed(trace, promises);
    g_autoptr(GPtrArray) paths = list_paths(trace);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const VmqListedFile *entry = g_hash_table_lookup(found, path);
        if (is_among(trace, oldest, trace->versions->len, path, entry))
            continue;
        if (culprit)
            *culprit = path;
        const gboolean is_stale = entry && is_among(trace, 0, oldest, path, entry);
        g_autofree char *name = g_utf8_make_valid(vmq_path_under_test(path), -1);
        return vmq_fail(error, VMQ_ERROR_CHECK_FAILED, "--atomic: %s %s", name,
                        is_stale ? "is older than at the last promise" : describe(entry));
    }
    return TRUE;
}

gboolean vmq_atomic_has_changed(const VmqFsTrace *trace, const char *path)
{
    const gsize length = strlen(path);
    g_autoptr(GPtrArray) paths = list_paths(trace);
    for (guint i = 0; i < paths->len; i++) {
        const char *file = paths->pdata[i];
        if (strncmp(file, path, length) != 0 || (file[length] && file[length] != '/'))
            continue;
        for (guint version = 1; version < trace->versions->len; version++)
            if (!is_same(find(trace, 0, file), find(trace, version, file)))
                return TRUE;
    }
    return FALSE;
}

static const char *find_version_missing(const VmqFsTrace *trace, const VmqFsTrace *from)
{
    g_autoptr(GPtrArray) paths = list_paths(trace);
    for (guint i = 0; i < paths->len; i++)
        for (guint version = 0; version < trace->versions->len; version++)
            if (version >= from->versions->len ||
                !is_same(find(trace, version, paths->pdata[i]), find(from, version, paths->pdata[i])))
                return paths->pdata[i];
    return NULL;
}

const char *vmq_atomic_find_difference(const VmqFsTrace *one, const VmqFsTrace *other)
{
    const char *path = find_version_missing(one, other);
    return path ? path : find_version_missing(other, one);
}
