/* Starts wireupd from inside another program, such as srun or a task of slurmstepd. */
#ifndef WIREUP_DAEMON_H
#define WIREUP_DAEMON_H

#include "common/base/error.h"

#include <spawn.h>
#include <stddef.h>
#include <sys/types.h>

#define DAEMON_PATH WIREUP_LIBEXECDIR "/wireupd"

/* The descriptors that a role is given follow the standard three; wireupd closes all others. */
enum {
    DAEMON_FIRST_FD = 3,
    DAEMON_MOST_FDS = 3
};

/* Starts any program with default signal handling, in a process group (0 for its own), and destroys
 * `actions`. Returns its pid or -1. */
pid_t daemon_start(const char *path, char *const *argv, char *const *environment,
                   posix_spawn_file_actions_t *actions, pid_t group, struct error *err);

/* Runs `wireupd ROLE` from `path` in a process group of its own, with default signal handling,
 * standard input from /dev/null and exactly `environment`. Returns its pid or -1. */
pid_t daemon_spawn(const char *path, const char *role, const int *fds, size_t fd_count,
                   char *const *environment, struct error *err);

#endif
