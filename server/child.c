#include "server/child.h"

#include "common/base/daemon.h"
#include "common/base/handoff.h"
#include "common/loop.h"
#include "plugins/launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SIGNAL_SECONDS = 60
};

static pid_t spawn(char *const *argv, char *const *environment, int output, struct error *err)
{
    g_autofree char *beside = g_build_filename(handoff_get(HANDOFF_TOOLS), argv[0], nullptr);
    const char *path = !strchr(argv[0], '/') && access(beside, X_OK) == 0 ? beside : argv[0];
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    if (output >= 0) {
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    return daemon_start(path, argv, environment ? environment : environ, &actions,
                        output < 0 ? getpgid(getppid()) : getpgrp(), err);
}

pid_t child_start(char *const *argv, char *const *environment, struct error *err)
{
    return spawn(argv, environment, -1, err);
}

struct run {
    pid_t pid;
    int output;
    struct watch *watch;
    struct timer *deadline;
    child_fn *done;
    void *arg;
};

static void on_ended(void *arg, int status)
{
    struct run *run = arg;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", run->output), *output = nullptr;

    if (!g_file_get_contents(path, &output, nullptr, nullptr) || !timer_running(run->deadline))
        status = -1;
    if (run->done)
        run->done(run->arg, status, output ? output : "");
    watch_destroy(run->watch);
    timer_free(run->deadline);
    close(run->output);
    g_free(run);
}

static void on_deadline(void *arg)
{
    struct run *run = arg;

    if (run->pid > 0)
        kill(run->pid, SIGKILL);
    else
        on_ended(run, -1);
}

void child_run(struct event_base *loop, char *const *argv, unsigned seconds, child_fn *done,
               void *arg)
{
    struct run *run = g_new(struct run, 1);
    int output = memfd_create("wireup-output", MFD_CLOEXEC);
    pid_t pid = output < 0 ? -1 : spawn(argv, nullptr, output, nullptr);

    *run = (struct run){pid,
                        output,
                        pid > 0 ? watch_create(loop, pid, on_ended, run) : nullptr,
                        timer_new(loop, on_deadline, run),
                        done,
                        arg};
    timer_start(run->deadline, pid > 0 ? seconds * 1000ULL : 0);
}

bool child_signal_step(struct event_base *loop, int signal)
{
    const struct launcher *launcher = launcher_find(handoff_get(HANDOFF_LAUNCHER), nullptr);

    if (!launcher || !launcher->signal_command)
        return false;
    g_auto(GStrv) command = launcher->signal_command(handoff_get(HANDOFF_STEP), signal);
    child_run(loop, command, SIGNAL_SECONDS, nullptr, nullptr);
    return true;
}
