/* Plays calls on a model of names and files. */
#include "src/harness/power/trace/view.h"

#include <string.h>

static void free_file(gpointer data)
{
    VmqViewFile *file = data;
    g_ptr_array_unref(file->changes);
    g_free(file);
}

static VmqViewFile *add_file(VmqView *view, guint64 inode, guint64 size, gboolean is_directory)
{
    VmqViewFile *file = g_new(VmqViewFile, 1);
    *file = (VmqViewFile){inode, size, is_directory, .changes = g_ptr_array_new()};
    g_ptr_array_add(view->files, file);
    g_hash_table_replace(view->inodes, &file->inode, file);
    return file;
}

/* One that a process outside the workload has made is not known yet. */
static VmqViewFile *obtain_file(VmqView *view, guint64 inode, guint64 size, gboolean is_directory)
{
    VmqViewFile *file = g_hash_table_lookup(view->inodes, &inode);
    return file ? file : add_file(view, inode, size, is_directory);
}

VmqViewFile *vmq_view_find(const VmqView *view, const char *path)
{
    const VmqViewName *name = g_hash_table_lookup(view->names, path);
    return name ? name->file : NULL;
}

static void set_name(VmqView *view, const char *path, VmqViewFile *file, const VmqFsCall *call)
{
    const VmqViewName *earlier = g_hash_table_lookup(view->names, path);
    const VmqViewName name = {.file = file,
                              .changed_by = call,
                              .vacated_by = earlier && !earlier->file ? earlier->changed_by : NULL,
                              .was_replaced = earlier && earlier->file};
    g_hash_table_replace(view->names, g_strdup(path), g_memdup2(&name, sizeof name));
}

VmqView *vmq_view_new(const VmqFsTrace *trace)
{
    VmqView *view = g_new(VmqView, 1);
    *view = (VmqView){.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      .inodes = g_hash_table_new(g_int64_hash, g_int64_equal),
                      .last_syncs = g_hash_table_new(g_str_hash, g_str_equal),
                      .files = g_ptr_array_new_with_free_func(free_file)};
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, trace->start);
    for (gpointer path = NULL, value = NULL; g_hash_table_iter_next(&entries, &path, &value);) {
        const VmqListedFile *entry = value;
        set_name(view, path,
                 obtain_file(view, entry->inode, entry->size, entry->type == VMQ_LISTED_DIRECTORY), NULL);
    }
    return view;
}

void vmq_view_free(VmqView *view)
{
    g_hash_table_unref(view->names);
    g_hash_table_unref(view->inodes);
    g_hash_table_unref(view->last_syncs);
    g_ptr_array_unref(view->files);
    g_free(view);
}

/* The names inside a directory move with it, and stay as durable as they were. */
static void move_children(VmqView *view, const VmqFsCall *call)
{
    const gsize length = strlen(call->path);
    g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter names;
    g_hash_table_iter_init(&names, view->names);
    for (gpointer key = NULL; g_hash_table_iter_next(&names, &key, NULL);) {
        const char *path = key;
        if (strncmp(path, call->path, length) == 0 && path[length] == '/')
            g_ptr_array_add(children, g_strdup(path));
    }
    for (guint i = 0; i < children->len; i++) {
        const char *path = children->pdata[i];
        g_autofree gpointer key = NULL;
        gpointer name = NULL;
        if (g_hash_table_steal_extended(view->names, path, &key, &name))
            g_hash_table_replace(view->names, g_strconcat(call->new_path, path + length, NULL), name);
    }
}

static void apply_rename(VmqView *view, const VmqFsCall *call)
{
    VmqViewFile *file = obtain_file(view, call->inode, call->size, FALSE);
    VmqViewFile *displaced = call->kind == VMQ_FS_EXCHANGE ? vmq_view_find(view, call->new_path) : NULL;
    set_name(view, call->path, displaced, call);
    set_name(view, call->new_path, file, call);
    if (file->is_directory)
        move_children(view, call);
}

/* A file of O_TMPFILE has no name, and the kernel shows it as a deleted one. */
static void apply_creation(VmqView *view, const VmqFsCall *call)
{
    VmqViewFile *file = add_file(view, call->inode, call->size, call->kind == VMQ_FS_MKDIR);
    if (!g_str_has_suffix(call->path, " (deleted)"))
        set_name(view, call->path, file, call);
}

static void apply_change(VmqView *view, const VmqFsCall *call)
{
    VmqViewFile *file = obtain_file(view, call->inode, call->size, FALSE);
    file->size = call->size;
    g_ptr_array_add(file->changes, (gpointer)call);
}

void vmq_view_apply(VmqView *view, const VmqFsCall *call)
{
    switch (call->kind) {
    case VMQ_FS_CREATE:
    case VMQ_FS_SYMLINK:
    case VMQ_FS_MKDIR:
        apply_creation(view, call);
        break;
    case VMQ_FS_LINK:
        set_name(view, call->new_path, obtain_file(view, call->inode, call->size, FALSE), call);
        break;
    case VMQ_FS_RENAME:
    case VMQ_FS_EXCHANGE:
        apply_rename(view, call);
        break;
    case VMQ_FS_UNLINK:
    case VMQ_FS_RMDIR:
        set_name(view, call->path, NULL, call);
        break;
    case VMQ_FS_WRITE:
    case VMQ_FS_TRUNCATE:
    case VMQ_FS_FALLOCATE:
        apply_change(view, call);
        break;
    case VMQ_FS_MMAP:
        obtain_file(view, call->inode, call->size, FALSE)->mapped = call;
        break;
    case VMQ_FS_FSYNC:
    case VMQ_FS_FDATASYNC:
    case VMQ_FS_MSYNC:
        obtain_file(view, call->inode, call->size, FALSE)->synced = call;
        g_hash_table_replace(view->last_syncs, (gpointer)call->path, (gpointer)call);
        break;
    case VMQ_FS_SYNC:
        view->synced = call;
        break;
    case VMQ_FS_CHMOD:
        break;
    }
}

static gboolean follows(const VmqFsCall *call, const VmqFsCall *earlier)
{
    return call && call > earlier;
}

gboolean vmq_view_is_synced(const VmqView *view, const VmqViewFile *file, const VmqFsCall *change)
{
    return change->is_synchronous || follows(file->synced, change) || follows(view->synced, change);
}

gboolean vmq_view_is_name_synced(const VmqView *view, const char *path)
{
    const VmqViewName *name = g_hash_table_lookup(view->names, path);
    if (!name || !name->changed_by || follows(view->synced, name->changed_by))
        return TRUE;
    g_autofree char *parent = g_path_get_dirname(path);
    const VmqViewFile *directory = vmq_view_find(view, parent);
    return follows(directory ? directory->synced : g_hash_table_lookup(view->last_syncs, parent),
                   name->changed_by);
}
