/* Which objects a thread has mapped as code, and where. */
#pragma once

#include "guests/power/unwind/elf-object.h"

typedef struct VmqCodeMapping VmqCodeMapping;
struct VmqCodeMapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of the start, in the file */
    char *path;
    VmqElfObject *object;
    VmqCodeMapping *next;
};

/* The present mappings of the thread @id, until the next call. NULL if no object among them has line
 * numbers, which is cheap to ask again. */
const VmqCodeMapping *vmq_code_map_read(pid_t id);

/* The mapping of @map that has @address, or NULL. */
const VmqCodeMapping *vmq_code_map_find(const VmqCodeMapping *map, uint64_t address);
