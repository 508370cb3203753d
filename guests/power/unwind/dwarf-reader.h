/* Reads DWARF's little-endian numbers from bytes that cannot be trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read past the end breaks the reader: it is then at its end, and all reads give 0. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool is_broken;
} VmqDwarfReader;

/* Passes over @size bytes, and gives a reader of those. */
static inline VmqDwarfReader vmq_dwarf_take(VmqDwarfReader *reader, uint64_t size)
{
    if (reader->is_broken || size > reader->left) {
        *reader = (VmqDwarfReader){reader->at, 0, true};
        return *reader;
    }
    const VmqDwarfReader part = {reader->at, size, false};
    reader->at += size;
    reader->left -= size;
    return part;
}

/* @size is at most 8. */
static inline uint64_t vmq_dwarf_fixed(VmqDwarfReader *reader, size_t size)
{
    const VmqDwarfReader part = vmq_dwarf_take(reader, size);
    uint64_t number = 0;
    for (size_t i = 0; i < part.left; i++)
        number |= (uint64_t)part.at[i] << (8 * i);
    return number;
}

static inline uint8_t vmq_dwarf_byte(VmqDwarfReader *reader)
{
    return (uint8_t)vmq_dwarf_fixed(reader, 1);
}

/* A signed number comes in two's complement, so that sums of hostile ones wrap and do not overflow. */
static inline uint64_t vmq_dwarf_leb128(VmqDwarfReader *reader, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned bits = 7; bits <= 70; bits += 7) {
        const uint8_t byte = vmq_dwarf_byte(reader);
        number |= (uint64_t)(byte & 0x7f) << (bits - 7);
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && bits < 64)
            number |= UINT64_MAX << bits;
        return number;
    }
    *reader = (VmqDwarfReader){reader->at, 0, true};
    return 0;
}

static inline uint64_t vmq_dwarf_uleb(VmqDwarfReader *reader)
{
    return vmq_dwarf_leb128(reader, false);
}

static inline uint64_t vmq_dwarf_sleb(VmqDwarfReader *reader)
{
    return vmq_dwarf_leb128(reader, true);
}

/* A reader of the record that follows its own 32-bit length. One of 64-bit DWARF breaks @reader. */
static inline VmqDwarfReader vmq_dwarf_record(VmqDwarfReader *reader)
{
    const uint64_t length = vmq_dwarf_fixed(reader, 4);
    return vmq_dwarf_take(reader, length);
}
