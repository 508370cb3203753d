/* Which of an object's code has line numbers. In a static program, the C library's has none. */
#pragma once

#include "guests/power/unwind/ranges.h"

/* Adds the code that the .debug_line in @bytes describes, and sorts @ranges. Code to which the host
 * might give the wrong file is left out. */
void vmq_line_ranges_read(const uint8_t *bytes, size_t size, VmqRanges *ranges);
