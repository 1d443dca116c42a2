/* Runs a launcher's commands without blocking the loop. */
#ifndef WIREUP_CHILD_H
#define WIREUP_CHILD_H

#include "common/base/error.h"

#include <event2/event.h>
#include <sys/types.h>

/* Starts a command that shares this process's output and its parent's process group, so that
 * Ctrl-C reaches it. `environment` NULL means our own. Returns its
 * pid, which the caller reaps, or -1. */
pid_t child_start(char *const *argv, char *const *environment, struct error *err);

/* Runs a command, then calls `done` with its wait status and its standard output. The
 * status is -1 if it could not start or took longer than `seconds`. `done` may be NULL. */
typedef void child_fn(void *arg, int status, const char *output);
void child_run(struct event_base *loop, char *const *argv, unsigned seconds, child_fn *done,
               void *arg);

/* Asks the launcher to signal all of this step's tasks. Returns false if it has no way to. */
bool child_signal_step(struct event_base *loop, int signal);

#endif
