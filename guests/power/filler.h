/* Makes the file system run out of space, as another program would: by a file that takes all of it. The file
 * has no name, and ends with this process. */
#pragma once

#include "guests/power/protocol.h"

#include <stdbool.h>
#include <stdint.h>

/* It does nothing unless @flags have VMQ_TRACE_FILLS, and nothing until @calls have been reported. */
void vmq_filler_begin(VmqTraceFlags flags, uint32_t calls);

/* Of a whole machine's file systems, it fills that of the call which it strikes. While it needs to know which
 * that is, give it the path of each call beforehand. */
bool vmq_filler_needs_path(void);
void vmq_filler_note_path(const char *path);

/* Before a call that may need space. @length is that of a write, or 0. */
void vmq_filler_note_entry(uint64_t length);

/* After a call has been reported, as having succeeded or as having been refused all or some of its space. */
void vmq_filler_note_call(void);
void vmq_filler_note_refusal(void);

bool vmq_filler_is_full(void);
