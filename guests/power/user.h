/* vmq-power is setuid root, so that the agent can start it with the user's own groups, session and
 * environment. */
#pragma once

#include <stdbool.h>

/* Remembers who started the program, and makes it root altogether. */
void vmq_user_become_root(void);

/* Makes the file at @fd that user's, so that it can be opened again as /dev/stdout. */
bool vmq_user_give_file(int fd);

/* Has the kernel take this process for that user, or for root again. */
void vmq_user_borrow(bool is_borrowed);

/* In a child: runs @argv as that user, in the environment that the program was started with. It leads a new
 * session, so that a signal to its process group does not reach this program. */
_Noreturn void vmq_user_exec(char *const *argv);

/* Gives this process /dev/null for its input and output. */
bool vmq_user_silence(void);

/* Runs @argv as root in that environment, with no input or output, and returns its status. */
int vmq_user_run_as_root(char *const *argv);

/* As a shell gives it, for a status of wait(2). */
int vmq_user_exit_status(int wait_status);
