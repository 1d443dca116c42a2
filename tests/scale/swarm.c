/* Starts one real daemon for each of many pretended nodes, all on this host's loopback and with a
 * soft limit of 1,024 open files. Their ranks exchange PMI data and check it. It prints the time
 * and the daemons' peak memory, and exits with 1 if a rank fails or a daemon holds too much. */
#include "common/base/attach.h"
#include "common/base/launch.h"
#include "plugins/pmi/client.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPEN_FILES = 1024,
    PEERS = 4, /* whose values each rank reads */
    MEMORY_ALLOWANCE = 32 * 1000 * 1000,
    PATIENCE_SECONDS = 600,
};

/* A sanitizer keeps freed memory. */
#ifdef __SANITIZE_ADDRESS__
constexpr double MEMORY_FACTOR = 100;
#else
constexpr double MEMORY_FACTOR = 1.3;
#endif

static int nodes = 1000, ranks = 4, keys = 1, bytes = 256;
static char **words;
static struct error err;

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "swarm: %s\n", err.text);
    _exit(1);
}

static void make_entry(int rank, int index, char key[32], char *value)
{
    int length = snprintf(key, 32, "key-%d-%d", rank, index);

    for (int i = 0; i < bytes; i++)
        value[i] = key[i % length];
    value[bytes] = '\0';
}

static void exchange(int rank)
{
    struct pmi_client *client = pmi_client_open(1, &err);
    char key[32], value[PMI_VALUE_MAX + 1], seen[sizeof value];

    require(client);
    for (int i = 0; i < keys; i++) {
        make_entry(rank, i, key, value);
        require(pmi_client_put(client, key, value, &err) == 0);
    }
    require(pmi_client_fence(client, &err) == 0);
    for (int i = 0; i < PEERS * keys; i++) {
        int owner = (rank + 1 + i % PEERS * nodes * ranks / PEERS) % (nodes * ranks);

        make_entry(owner, i / PEERS, key, value);
        errorf(&err, "rank %d has no good value for %s", rank, key);
        require(pmi_client_get(client, nullptr, owner, key, seen, sizeof seen, &err) == bytes &&
                strcmp(seen, value) == 0);
    }
    require(pmi_client_close(client, &err) == 0);
}

static void start_node(struct handoff *handoff, int node, GHashTable *tasks)
{
    struct attach_channel channel;

    require(attach_open(&channel, &err) == 0);
    handoff_set(handoff, HANDOFF_NODE, "n%d", node);
    for (int local = 0; local < ranks; local++) {
        int rank = node * ranks + local;
        pid_t pid = fork();

        errorf(&err, "cannot start rank %d: %s", rank, strerror(errno));
        require(pid >= 0);
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            require(attach_task(&channel, handoff, local, rank, &attach_own_environment, &err) ==
                    0);
            attach_close(&channel);
            exchange(rank);
            _exit(0);
        }
        g_hash_table_add(tasks, GINT_TO_POINTER(pid));
    }
    attach_close(&channel);
}

static void start_step(struct launch *launch)
{
    g_autofree char *hosts = g_strdup_printf("n[0-%d]", nodes - 1),
                    *step = g_strdup_printf("swarm%d.0", getpid());
    const size_t size = (size_t)nodes * ranks;
    g_autofree uint32_t *node_of = g_new(uint32_t, size);
    struct settings none = {}, given = {}, settings;

    for (char **word = words; word && *word; word++)
        require(settings_assign(&given, *word, &err) == 0);
    require(settings_resolve(&settings, &given, &none, &err) == 0);
    for (int rank = 0; rank < nodes * ranks; rank++)
        node_of[rank] = rank / ranks;
    struct launch_plan plan = {.name = "swarm",
                               .launcher = "slurm",
                               .step = step,
                               .settings = &settings,
                               .hosts = hosts,
                               .size = nodes * ranks,
                               .node_of = node_of,
                               .words = ""};
    require(launch_start(launch, &plan, &err) == 0);
    handoff_set(&launch->handoff, HANDOFF_HOST, "127.0.0.1");
    handoff_set(&launch->handoff, HANDOFF_SIZE, "%d", nodes * ranks);
    handoff_set(&launch->handoff, HANDOFF_TASKS, "%d", ranks);
}

/* Waits for the tasks and their daemons, and returns the most memory that a daemon has held. */
static double reap(GHashTable *tasks)
{
    long most = 0;

    for (int left = nodes * (ranks + 1); left; left--) {
        struct rusage usage;
        int status = -1;
        pid_t pid = wait4(-1, &status, 0, &usage);
        bool is_task = g_hash_table_remove(tasks, GINT_TO_POINTER(pid));

        errorf(&err, "a %s ended with wait status %d", is_task ? "task" : "daemon", status);
        require(status == 0);
        if (!is_task)
            most = MAX(most, usage.ru_maxrss);
    }
    return (double)most * 1024;
}

static void read_options(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"nodes", 0, 0, G_OPTION_ARG_INT, &nodes, "Daemons (1000)", "N"},
        {"ranks", 0, 0, G_OPTION_ARG_INT, &ranks, "Ranks of each (4)", "N"},
        {"keys", 0, 0, G_OPTION_ARG_INT, &keys, "Keys that each rank puts (1)", "N"},
        {"bytes", 0, 0, G_OPTION_ARG_INT, &bytes, "Length of a value (256)", "N"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &words, nullptr,
         "[SETTING=VALUE...]"},
        {}};
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);

    g_option_context_add_main_entries(context, entries, nullptr);
    errorf(&err, "give positive numbers, at most 100000 ranks and %d bytes, and see --help",
           PMI_VALUE_MAX);
    require(g_option_context_parse(context, &argc, &argv, nullptr) && nodes > 0 && ranks > 0 &&
            keys > 0 && bytes > 0 && bytes <= PMI_VALUE_MAX && (double)nodes * ranks <= 1e5);
}

int main(int argc, char **argv)
{
    g_autoptr(GHashTable) tasks = g_hash_table_new(nullptr, nullptr);
    static struct launch launch;
    struct rlimit files;

    read_options(argc, argv);
    alarm(PATIENCE_SECONDS);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(OPEN_FILES, files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);

    gint64 began = g_get_monotonic_time();
    start_step(&launch);
    for (int node = 0; node < nodes; node++)
        start_node(&launch.handoff, node, tasks);
    double peak = reap(tasks), data = (double)nodes * ranks * keys * bytes;
    double goal = MEMORY_FACTOR * data + MEMORY_ALLOWANCE;
    errorf(&err, "the coordinator has ended the step");
    require(launch_finish(&launch) < 0);

    printf("%d daemons and %d ranks exchanged %.1f MB in %.2f s; the largest daemon's peak was "
           "%.1f MB, and the goal is %.1f MB\n",
           nodes, nodes * ranks, data / 1e6, (double)(g_get_monotonic_time() - began) / 1e6,
           peak / 1e6, goal / 1e6);
    return peak > goal;
}
