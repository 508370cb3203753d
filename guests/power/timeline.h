/* Places what the workload does among the disk's writes, and takes its promises. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Makes the workload's terminal, and the socket of `vmq-agent ack`. @watched, which ends with NULL and is
 * borrowed, has the paths that are listed at the start, at each promise and at the end. With
 * @may_be_cut_off, the workload may reboot or hang, so nothing is held back until its end. */
void vmq_timeline_begin(char *const *watched, bool may_be_cut_off);

/* The workload's end of the terminal, and whether @status is its. */
int vmq_timeline_terminal(void);
bool vmq_timeline_is_terminal(const struct stat *status);

/* These are readable when there is something for vmq_timeline_take_output and vmq_timeline_take_ack. */
int vmq_timeline_output_fd(void);
int vmq_timeline_ack_fd(void);

/* Each returns once the host has placed the promises, if there are any. */
void vmq_timeline_take_output(void);
void vmq_timeline_take_ack(void);

/* Has the host place the records that follow, unless the disk has been idle since it last did. */
void vmq_timeline_catch_up(void);

/* After a record of a call. */
void vmq_timeline_note_call(void);

void vmq_timeline_end(void);
