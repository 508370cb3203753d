/* Goes by the names' order: a directory's own changes with each mkfs, and a write must have the same number
 * in every run. A whole machine is too large to walk, so there it takes the paths of the calls. */
#include "guests/power/drain.h"

#include "guests/agent/memory.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/scope.h"
#include "guests/power/writeback.h"

#include <fcntl.h>
#include <fts.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

static void *paths; /* a tree of strings */

static int compare_paths(const void *one, const void *other)
{
    return strcmp(one, other);
}

void vmq_drain_note_path(const char *path)
{
    if (vmq_scope_is_whole_machine() && !tfind(path, &paths, compare_paths))
        vmq_must(tsearch(vmq_must(strdup(path)), &paths, compare_paths));
}

static void drain_file(const char *path)
{
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    vmq_write_back(fd);
    close(fd);
}

static void drain_node(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf)
        drain_file(*(const char *const *)node);
}

static int compare_names(const FTSENT **one, const FTSENT **other)
{
    return strcmp((*one)->fts_name, (*other)->fts_name);
}

static void drain_tree(void)
{
    char top[] = VMQ_POWER_DIR;
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, compare_names);
    if (!walk)
        vmq_record_give_up("reading " VMQ_POWER_DIR);
    for (const FTSENT *entry = NULL; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && entry->fts_statp->st_size > 0)
            drain_file(entry->fts_path);
    fts_close(walk);
}

void vmq_drain(void)
{
    if (vmq_scope_is_whole_machine())
        twalk(paths, drain_node);
    else
        drain_tree();
}
