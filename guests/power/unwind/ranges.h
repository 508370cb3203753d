/* A table of address ranges, to be searched by an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;  /* the first address after it */
    size_t offset; /* of the record that describes it, in its section */
} VmqRange;

/* All zeros is an empty table. */
typedef struct {
    VmqRange *items;
    size_t count;
    size_t capacity;
} VmqRanges;

/* Leaves out a range that is empty, or that starts at 0, where linkers put the code that they drop. */
void vmq_ranges_add(VmqRanges *ranges, VmqRange range);

/* Call it between the last addition and the first search. */
void vmq_ranges_sort(VmqRanges *ranges);

/* A range that has @address, or NULL. */
const VmqRange *vmq_ranges_find(const VmqRanges *ranges, uint64_t address);
