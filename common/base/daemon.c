#include "common/base/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

pid_t daemon_start(const char *path, char *const *argv, char *const *environment,
                   posix_spawn_file_actions_t *actions, pid_t group, struct error *err)
{
    posix_spawnattr_t attributes;
    sigset_t signals;
    pid_t pid;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    posix_spawnattr_setpgroup(&attributes, group);
    int code = posix_spawnp(&pid, path, actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(actions);
    posix_spawnattr_destroy(&attributes);
    return code ? errorf(err, "cannot run %s: %s", path, strerror(code)) : pid;
}

pid_t daemon_spawn(const char *path, const char *role, const int *fds, size_t fd_count,
                   char *const *environment, struct error *err)
{
    char *argv[] = {"wireupd", (char *)role, nullptr};
    int copies[DAEMON_MOST_FDS];
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < fd_count; i++) {
        /* The copies lie above the targets, so that moving one cannot overwrite another. */
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, DAEMON_FIRST_FD + DAEMON_MOST_FDS);
        posix_spawn_file_actions_adddup2(&actions, copies[i], DAEMON_FIRST_FD + (int)i);
    }
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    pid_t pid = daemon_start(path, argv, environment, &actions, 0, err);
    for (size_t i = 0; i < fd_count; i++)
        close(copies[i]);
    return pid;
}
