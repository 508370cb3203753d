/* Turns a tracee's system calls into `call` records, and into the writeback that the schedule wants. */
#pragma once

#include "guests/power/tracee.h"

/* With @reports_errors, an `error` record comes before that of a call that has failed. */
void vmq_calls_begin(bool reports_errors);

/* For a tracee that is about to make the call of its number and arguments. True if its result is wanted. */
bool vmq_calls_enter(VmqTracee *tracee);

/* For one whose call has succeeded with @result. */
void vmq_calls_leave(VmqTracee *tracee, uint64_t result);

/* For one whose call has failed with the errno @code. */
void vmq_calls_fail(VmqTracee *tracee, int code);

/* For one that is about to get SIGBUS, which is how a write through a mapping fails. */
void vmq_calls_note_bus_error(const VmqTracee *tracee);
