/* The loop that answers the host's requests. Each answer ends with `done` and a number. */
#include "guests/power/inspect.h"

#include "guests/agent/memory.h"
#include "guests/power/disk.h"
#include "guests/power/opens.h"
#include "guests/power/protocol.h"
#include "guests/power/record.h"
#include "guests/power/sandbox.h"
#include "guests/power/stack.h"
#include "guests/power/tree.h"
#include "guests/power/user.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *words; /* what is left of the request */
} Inspector;

static const char *take_text(Inspector *inspector)
{
    char *word = strsep(&inspector->words, " \n");
    return word ? vmq_record_decode(word) : "";
}

static uint64_t take_number(Inspector *inspector)
{
    return strtoull(take_text(inspector), NULL, 10);
}

/* All the words that are left. The caller frees the array. */
static char **take_argv(Inspector *inspector)
{
    char **argv = VMQ_NEW(char *, (inspector->words ? strlen(inspector->words) : 0) + 1);
    for (size_t count = 0; inspector->words && *inspector->words; count++)
        argv[count] = vmq_record_decode(strsep(&inspector->words, " \n"));
    return argv;
}

/* The promises follow the request, as they are. */
static uint64_t check(Inspector *inspector)
{
    const size_t size = take_number(inspector);
    char *promised = VMQ_NEW(char, size + 1);
    if (fread(promised, 1, size, stdin) != size)
        vmq_record_give_up("reading the promises");
    char **argv = take_argv(inspector);
    const int status = vmq_sandbox_run(argv, promised, size);
    free(argv);
    free(promised);
    return status;
}

static uint64_t watch(Inspector *inspector)
{
    vmq_opens_begin();
    const uint64_t status = check(inspector);
    vmq_opens_end();
    return status;
}

static uint64_t hash_range(Inspector *inspector)
{
    const char *path = take_text(inspector);
    const uint64_t offset = take_number(inspector);
    return vmq_tree_hash_range(path, offset, (uint32_t)take_number(inspector));
}

/* It is never 0, which says that the mount was refused. */
static uint64_t digest(bool is_mounted)
{
    return is_mounted ? vmq_tree_digest(VMQ_POWER_DIR) | 1 : 0;
}

static uint64_t mount_plainly(Inspector *inspector)
{
    const char *fs = take_text(inspector);
    return digest(vmq_test_disk_mount(fs, take_text(inspector)));
}

static uint64_t mount_by_command(Inspector *inspector)
{
    vmq_test_disk_rescan();
    char **argv = take_argv(inspector);
    const int status = vmq_user_run_as_root(argv);
    free(argv);
    return digest(status == 0 && vmq_stack_is_mounted(VMQ_POWER_DIR));
}

static uint64_t answer(Inspector *inspector)
{
    const char *request = take_text(inspector);
    if (strcmp(request, "mount") == 0)
        return mount_plainly(inspector);
    if (strcmp(request, "open") == 0)
        return mount_by_command(inspector);
    if (strcmp(request, "check") == 0)
        return check(inspector);
    if (strcmp(request, "watch") == 0)
        return watch(inspector);
    if (strcmp(request, "opened") == 0)
        return vmq_opens_include(take_number(inspector));
    if (strcmp(request, "hash") == 0)
        return hash_range(inspector);
    if (strcmp(request, "release") == 0)
        return vmq_test_disk_close();
    errno = EINVAL;
    if (strcmp(request, "list") != 0)
        vmq_record_give_up(request);
    const bool hashes = take_number(inspector) != 0;
    vmq_tree_list(take_text(inspector), hashes);
    return 0;
}

int vmq_inspect(void)
{
    Inspector inspector = {NULL};
    mkdir(VMQ_POWER_DIR, 0755);
    vmq_test_disk_find();
    vmq_sandbox_prepare();
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        inspector.words = line;
        const uint64_t number = answer(&inspector);
        vmq_record_begin("done");
        vmq_record_number(number);
        vmq_record_end();
        vmq_record_flush();
    }
    free(line);
    return 0;
}
