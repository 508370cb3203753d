/* Address ranges in a sorted array. */
#include "guests/power/unwind/ranges.h"

#include "guests/agent/memory.h"

void vmq_ranges_add(VmqRanges *ranges, VmqRange range)
{
    if (range.start == 0 || range.end <= range.start)
        return;
    if (ranges->count == ranges->capacity) {
        ranges->capacity = 2 * ranges->capacity + 1;
        ranges->items = vmq_must(reallocarray(ranges->items, ranges->capacity, sizeof range));
    }
    ranges->items[ranges->count++] = range;
}

static int compare_starts(const void *one, const void *other)
{
    const VmqRange *a = one;
    const VmqRange *b = other;
    return (a->start > b->start) - (a->start < b->start);
}

void vmq_ranges_sort(VmqRanges *ranges)
{
    if (ranges->count > 0)
        qsort(ranges->items, ranges->count, sizeof(VmqRange), compare_starts);
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const VmqRange *range = item;
    return (*address >= range->end) - (*address < range->start);
}

const VmqRange *vmq_ranges_find(const VmqRanges *ranges, uint64_t address)
{
    if (ranges->count == 0)
        return NULL;
    return bsearch(&address, ranges->items, ranges->count, sizeof(VmqRange), compare_address);
}
