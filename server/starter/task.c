#include "server/starter/starter.h"

#include "mapping/ranges.h"
#include "server/roles.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int bind_to(const char *list, struct error *err)
{
    g_autoptr(GArray) numbers = ranges_parse(list, ATTACH_MOST_CPUS, err);
    cpu_set_t cpus[ATTACH_MOST_CPUS / CPU_SETSIZE] = {}, got[G_N_ELEMENTS(cpus)] = {};

    for (guint i = 0; numbers && i < numbers->len; i++)
        CPU_SET_S(g_array_index(numbers, uint32_t, i), sizeof cpus, cpus);
    /* The kernel leaves out CPUs that are not to be had. */
    if (sched_setaffinity(0, sizeof cpus, cpus) < 0 || sched_getaffinity(0, sizeof got, got) < 0 ||
        !CPU_EQUAL_S(sizeof cpus, cpus, got))
        return errorf(err, "the map has the CPUs %.100s, which are not all usable here", list);
    return 0;
}

/* Unpacked before the fork: a child pays for each page of GLib that it touches. */
struct app {
    char **variables;
    const char *directory, *path;
};

/* Returns only on failure, with the exit status. */
static int become_rank(const struct starter *starter, uint32_t local, const struct app *app,
                       struct error *err)
{
    const struct orders *orders = &starter->orders;
    uint32_t rank = map_node_rank(orders->map, starter->node, local);
    const char *cpus = map_cpus(orders->map, rank), *directory = app->directory;
    char *const *argv = map_app_argv(orders->map, map_app_of(orders->map, rank));

    for (char **variable = app->variables; *variable; variable++)
        putenv(*variable);
    if ((cpus && bind_to(cpus, err) < 0) || attach_task(&starter->channel, &starter->handoff, local,
                                                        rank, &attach_own_environment, err) < 0)
        return EXIT_FAILURE;
    if (chdir(directory) < 0) {
        errorf(err, "cannot change to the directory %s: %s", directory, strerror(errno));
        return EXIT_FAILURE;
    }
    setenv("PWD", directory, 1);
    setrlimit(RLIMIT_NOFILE, &starter->files);
    search_exec(argv, app->path, orders->directory);
    errorf(err, "cannot run %s: %s", argv[0], strerror(errno));
    return errno == ENOENT ? EXIT_CANNOT_RUN : EXIT_CANNOT_RUN - 1;
}

pid_t task_start(const struct starter *starter, uint32_t local, const int fds[3])
{
    const struct orders *orders = &starter->orders;
    uint32_t rank = map_node_rank(orders->map, starter->node, local);
    pid_t parent = getpid(), pid;
    sigset_t signals, before;
    struct app app;

    g_variant_get_child(orders->apps, map_app_of(orders->map, rank), "(^aay^&ay^&ay)",
                        &app.variables, &app.directory, &app.path);

    /* A signal that is sent at once must find the task's dispositions, not ours. */
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, &before);
    if ((pid = fork()) != 0) {
        if (pid > 0)
            setpgid(pid, pid);
        sigprocmask(SIG_SETMASK, &before, nullptr);
        g_strfreev(app.variables);
        return pid;
    }
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&starter->altered, number))
            signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    for (int fd = 0; fd < 3; fd++)
        dup2(fds[fd], fd);

    struct complaint complaint = {EXIT_FAILURE, {""}};
    if (getppid() == parent)
        complaint.code = become_rank(starter, local, &app, &complaint.reason);
    if (*complaint.reason.text && write(starter->complaints[1], &complaint, sizeof complaint) < 0)
        say("%s", complaint.reason.text);
    _exit(complaint.code);
}
