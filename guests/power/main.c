/* vmq-power: the guest's half of a power test. The host copies it in, so it works with any image.
 *
 *     vmq-power trace FLAGS CLASSES FULL_AT [PATH...] -- COMMAND...
 *     vmq-power list PATH...
 *     vmq-power inspect
 *     vmq-power rescan
 *     vmq-power close
 *     vmq-power sync
 */
#include "guests/power/disk.h"
#include "guests/power/inspect.h"
#include "guests/power/record.h"
#include "guests/power/trace.h"
#include "guests/power/tree.h"
#include "guests/power/user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATUS_USAGE = 2,
};

static uint32_t number(const char *word)
{
    return (uint32_t)strtoul(word, NULL, 10);
}

static int trace(char **words)
{
    VmqTracePlan plan = {.flags = number(words[0]),
                         .classes = number(words[1]),
                         .full_at = number(words[2]),
                         .watched = words + 3};
    char **dashes = words + 3;
    while (*dashes && strcmp(*dashes, "--") != 0)
        dashes++;
    if (!dashes[0] || !dashes[1])
        return STATUS_USAGE;
    *dashes = NULL;
    plan.argv = dashes + 1;
    return vmq_trace(&plan);
}

static int list(char *const *paths)
{
    for (; *paths; paths++)
        vmq_tree_list(*paths, true);
    vmq_record_flush();
    return 0;
}

static int rescan(void)
{
    vmq_test_disk_find();
    vmq_test_disk_rescan();
    return 0;
}

static int close_disks(void)
{
    vmq_test_disk_find();
    return vmq_test_disk_close() ? 0 : 1;
}

int main(int argc, char **argv)
{
    vmq_user_become_root();
    if (argc >= 7 && strcmp(argv[1], "trace") == 0)
        return trace(argv + 2);
    if (argc >= 3 && strcmp(argv[1], "list") == 0)
        return list(argv + 2);
    if (argc == 2 && strcmp(argv[1], "inspect") == 0)
        return vmq_inspect();
    if (argc == 2 && strcmp(argv[1], "rescan") == 0)
        return rescan();
    if (argc == 2 && strcmp(argv[1], "close") == 0)
        return close_disks();
    if (argc == 2 && strcmp(argv[1], "sync") == 0) {
        sync();
        return 0;
    }
    fputs("vmq-power is run by 'vmq power-test'\n", stderr);
    return STATUS_USAGE;
}
