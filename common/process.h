/* Facts about processes that a launcher and the daemons both need. */
#ifndef WIREUP_PROCESS_H
#define WIREUP_PROCESS_H

#include <glib.h>
#include <sys/types.h>

/* A wait status as a shell would give it. */
int process_exit_code(int status);

/* "exited with status 3", or "was killed by signal 9 (Killed)". Free it with g_free(). */
char *process_describe_end(int status);

/* Returns a new array of the pid_t of a process's children, or NULL if it is gone. */
GArray *process_children(pid_t pid);

/* Returns whether there was any that it could signal. */
bool process_signal_children(pid_t pid, int signal);

/* Lets this process open as many files as it may. */
void process_raise_file_limit(void);

#endif
