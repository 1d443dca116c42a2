/* wireupd: everything in wireup that is more than a guest in Slurm. It always runs as the user. */
#include "common/base/daemon.h"
#include "common/base/handoff.h"
#include "common/process.h"
#include "server/roles.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct role {
    const char *name;
    int descriptors;
    int (*run)(struct event_base *loop);
} roles[] = {
    {"node", 1, node_main},
    {"coordinator", 3, coordinator_main},
    {"broker", 1, broker_main},
    {"serve", 0, serve_main},
};

/* Its parent's other descriptors include pipes whose closing somebody waits for. */
static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, nullptr);
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(int));

    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_array_append_val(open, (int){(int)setting_number(name)});
    g_clear_pointer(&listing, g_dir_close);
    for (guint i = 0; i < open->len; i++)
        if (g_array_index(open, int, i) >= first)
            close(g_array_index(open, int, i));
}

void become_daemon(int descriptors)
{
    /* Meant for the tasks. A daemon ends when they have, and must be there until then. */
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGTTOU};

    close_from(DAEMON_FIRST_FD + descriptors);
    for (int i = 0; i < descriptors; i++)
        fcntl(DAEMON_FIRST_FD + i, F_SETFD, FD_CLOEXEC);
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    process_raise_file_limit();
}

static bool differs(const char *version, const char *whose)
{
    if (!*version || strcmp(version, PACKAGE_VERSION) == 0)
        return false;
    say("%s on %s is version " PACKAGE_VERSION
        ", but %s version %s; install one version on all hosts",
        DAEMON_PATH, g_get_host_name(), whose, version);
    return true;
}

/* It then reads the clock only while a timer runs. */
static struct event_base *create_loop(void)
{
    struct event_config *config = event_config_new();

    event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "", *version = handoff_get(HANDOFF_VERSION);

    if (strcmp(name, "--version") == 0)
        return puts("wireupd " PACKAGE_VERSION) < 0;
    if (strcmp(name, "task") == 0)
        return stub_main();
    if (argc > 1 && strcmp(argv[1], "starter") == 0)
        return starter_main(argv + 1);
    for (const struct role *role = roles; *version && role < roles + G_N_ELEMENTS(roles); role++) {
        if (strcmp(name, role->name) != 0)
            continue;
        if (differs(version, "the step was launched by") ||
            differs(handoff_get(HANDOFF_STARTER), "that host's Slurm plugin is"))
            return 1;
        become_daemon(role->descriptors);
        return role->run(create_loop());
    }
    say("wireupd is started by srun --mpi=wireup and by the wireup command; see 'wireup help'");
    return 2;
}
