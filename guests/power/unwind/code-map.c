/* Reads /proc/ID/maps, and remembers the threads for which that is not worth its time. */
#include "guests/power/unwind/code-map.h"

#include "guests/agent/memory.h"
#include "guests/power/hash.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROC_PATH_SIZE = 64,
    STATM_SIZE = 160,
    STATM_DATA_FIELD = 5,
    REMEMBERED_THREADS = 256,
};

/* Only the absence of lines is remembered, so a change that goes unseen costs a line and cannot give a
 * wrong one. */
static uint64_t fingerprints_without_lines[REMEMBERED_THREADS];
static VmqCodeMapping *mappings;

/* The text after the next @count words. */
static const char *skip_words(const char *text, unsigned count)
{
    for (; count > 0; count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

/* The mapped pages that are neither data nor stack: dlopen() changes their number, and malloc() seldom. */
static uint64_t count_fixed_pages(pid_t id)
{
    char path[PROC_PATH_SIZE];
    char text[STATM_SIZE] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", id);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length <= 0)
        return 0;
    return strtoull(text, NULL, 10) - strtoull(skip_words(text, STATM_DATA_FIELD), NULL, 10);
}

static uint64_t take_fingerprint(pid_t id)
{
    char path[PROC_PATH_SIZE];
    struct stat program;
    snprintf(path, sizeof path, "/proc/%d/exe", id);
    if (stat(path, &program) < 0)
        program = (struct stat){0};
    const uint64_t parts[] = {id, program.st_dev, program.st_ino, count_fixed_pages(id)};
    return vmq_hash_bytes(0, parts, sizeof parts);
}

/* @line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_mapping(const char *line)
{
    const char *permissions = skip_words(line, 1);
    if (strnlen(permissions, 3) < 3 || permissions[2] != 'x')
        return;
    const char *path = skip_words(line, 5);
    if (*path != '/')
        return;
    VmqElfObject *object = vmq_elf_object_obtain(path, strtoull(skip_words(line, 4), NULL, 10));
    if (!object)
        return;
    char *dash = NULL;
    VmqCodeMapping *mapping = VMQ_NEW(VmqCodeMapping, 1);
    mapping->start = strtoull(line, &dash, 16);
    mapping->end = strtoull(dash + 1, NULL, 16);
    mapping->offset = strtoull(skip_words(line, 2), NULL, 16);
    mapping->path = vmq_must(strdup(path));
    mapping->object = object;
    mapping->next = mappings;
    mappings = mapping;
}

static void read_mappings(pid_t id)
{
    while (mappings) {
        VmqCodeMapping *old = mappings;
        mappings = old->next;
        free(old->path);
        free(old);
    }
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/maps", id);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        add_mapping(line);
    }
    free(line);
    fclose(maps);
}

const VmqCodeMapping *vmq_code_map_read(pid_t id)
{
    const uint64_t fingerprint = take_fingerprint(id);
    uint64_t *remembered = &fingerprints_without_lines[id % REMEMBERED_THREADS];
    if (*remembered == fingerprint)
        return NULL;
    read_mappings(id);
    for (const VmqCodeMapping *mapping = mappings; mapping; mapping = mapping->next)
        if (vmq_elf_object_has_lines(mapping->object))
            return mappings;
    *remembered = fingerprint;
    return NULL;
}

const VmqCodeMapping *vmq_code_map_find(const VmqCodeMapping *map, uint64_t address)
{
    for (; map; map = map->next)
        if (map->start <= address && address < map->end)
            return map;
    return NULL;
}
