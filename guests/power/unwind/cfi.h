/* Call frame information: what an object's .eh_frame says about finding a function's caller. */
#pragma once

#include "guests/power/unwind/ranges.h"

#include <stdbool.h>

typedef struct {
    const uint8_t *bytes; /* of .eh_frame */
    size_t size;
    uint64_t address; /* of the section, as the file counts addresses */
    VmqRanges functions;
} VmqCfi;

typedef struct {
    bool is_saved;   /* false: the register still has the caller's value */
    uint64_t offset; /* from the CFA */
} VmqCfiRule;

/* The canonical frame address (CFA) is the caller's stack pointer. Offsets are in two's complement. */
typedef struct {
    bool is_from_frame_pointer; /* the CFA is an offset from that, and not from the stack pointer */
    uint64_t cfa_offset;
    VmqCfiRule frame_pointer;
    VmqCfiRule return_address;
} VmqCfiRow;

/* Fills in the functions of @cfi from its other members. */
void vmq_cfi_index(VmqCfi *cfi);

/* The rules at @address. False if there are none, or if they take more than ordinary functions do. */
bool vmq_cfi_find(const VmqCfi *cfi, uint64_t address, VmqCfiRow *row);
