#include "client/run/run.h"

#include "common/base/daemon.h"
#include "common/loop.h"
#include "plugins/allocation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct nodes {
    struct event_base *loop;
    nodes_fn *ended;
    void *arg;
    GQueue running;
    int orders;
    char *orders_file; /* NULL unless a remote starter passes on no input */
};

/* One command, for some nodes. */
struct errand {
    struct nodes *nodes;
    GPtrArray *hosts;
    GArray *served;
    bool beside; /* on this machine, and started directly */
    char *command;
    pid_t pid;
    struct watch *watch;
};

static void errand_destroy(void *arg)
{
    struct errand *errand = arg;

    g_ptr_array_unref(errand->hosts);
    g_array_unref(errand->served);
    g_free(errand->command);
    watch_destroy(errand->watch);
    g_free(errand);
}

struct nodes *nodes_create(struct event_base *loop, nodes_fn *ended, void *arg)
{
    struct nodes *nodes = g_new(struct nodes, 1);

    *nodes = (struct nodes){.loop = loop, .ended = ended, .arg = arg, .orders = -1};
    return nodes;
}

static void on_ended(void *arg, int status)
{
    struct errand *errand = arg;
    struct nodes *nodes = errand->nodes;

    g_queue_remove(&nodes->running, errand);
    nodes->ended(nodes->arg, errand->command, errand->served, status);
    errand_destroy(errand);
}

/* Ctrl-C must reach the ranks, and not end the commands that hold them. What a login script
 * prints is no part of the ranks' output. */
static void leave_terminal(void *)
{
    sigset_t none;

    setsid();
    dup2(STDERR_FILENO, STDOUT_FILENO);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

static void add_word(GPtrArray *words, const char *start, const char *value, bool quote)
{
    g_autofree char *word = g_strconcat(start, value, nullptr);

    g_ptr_array_add(words, quote ? g_shell_quote(word) : g_steal_pointer(&word));
}

static int send_out(struct errand *errand, const struct run_plan *plan, char *const *environment,
                    struct error *err)
{
    struct nodes *nodes = errand->nodes;
    const struct remote *remote = errand->beside ? nullptr : plan->remote;
    const char *name = map_node_name(plan->map, g_array_index(errand->served, uint32_t, 0));
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) adapted = g_strdupv((char **)environment);
    bool quote = remote && remote->uses_shell;
    g_autoptr(GError) error = nullptr;

    if (remote)
        remote->command(words, errand->hosts, &adapted);
    add_word(words, DAEMON_PATH, nullptr, quote);
    add_word(words, "starter", nullptr, false);
    if (!remote)
        add_word(words, "--beside", nullptr, false);
    if (!remote || !remote->name_variable)
        add_word(words, "--node=", name, quote);
    if (remote && !remote->passes_input)
        add_word(words, "--orders=", nodes->orders_file, quote);
    g_ptr_array_add(words, nullptr);

    /* Opened anew, so that each command reads from the start. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", nodes->orders);
    int input = open(path, O_RDONLY | O_CLOEXEC);

    if (input < 0)
        return errorf(err, "cannot start %s: %s", name, strerror(errno));
    g_spawn_async_with_fds(nullptr, (char **)words->pdata, adapted,
                           G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_SEARCH_PATH |
                               G_SPAWN_DO_NOT_REAP_CHILD,
                           leave_terminal, nullptr, &errand->pid, input, -1, -1, &error);
    close(input);
    if (error)
        return errorf(err, "cannot start %s: %s", name, error->message);
    errand->command = g_path_get_basename(words->pdata[0]);
    errand->watch = watch_create(nodes->loop, errand->pid, on_ended, errand);
    g_queue_push_tail(&nodes->running, errand);
    return 0;
}

static bool is_this_machine(const struct allocation_host *host, const struct allocation *here)
{
    return here && allocation_find(here, host->name, nullptr) &&
           (!host->user || strcmp(host->user, g_get_user_name()) == 0);
}

static GQueue share_out(struct nodes *nodes, const struct run_plan *plan)
{
    g_autoptr(Allocation) here = allocation_read(environ, "local", nullptr, nullptr);
    g_autoptr(GHashTable) by_key = g_hash_table_new(nullptr, nullptr);
    bool together = plan->remote->name_variable;
    GQueue errands = G_QUEUE_INIT;

    for (uint32_t node = 0; node < map_node_count(plan->map); node++) {
        struct allocation_host *host =
            allocation_find(plan->hosts, map_node_name(plan->map, node), nullptr);
        void *key = GUINT_TO_POINTER(together ? host->component : node);
        struct errand *errand = g_hash_table_lookup(by_key, key);

        if (!errand) {
            errand = g_new(struct errand, 1);
            *errand = (struct errand){.nodes = nodes,
                                      .hosts = g_ptr_array_new(),
                                      .served = g_array_new(FALSE, FALSE, sizeof node),
                                      .beside = !together && is_this_machine(host, here)};
            g_hash_table_insert(by_key, key, errand);
            g_queue_push_tail(&errands, errand);
        }
        g_ptr_array_add(errand->hosts, host);
        g_array_append_val(errand->served, node);
    }
    return errands;
}

static int open_orders(struct nodes *nodes, const GQueue *errands, const struct remote *remote,
                       struct error *err)
{
    bool in_file = false;

    for (const GList *at = errands->head; at; at = at->next)
        in_file |= !remote->passes_input && !((const struct errand *)at->data)->beside;
    if (in_file)
        nodes->orders_file = g_build_filename(g_get_home_dir(), ".wireup-run.XXXXXX", nullptr);
    nodes->orders = in_file ? g_mkstemp_full(nodes->orders_file, O_RDWR | O_CLOEXEC, 0600)
                            : memfd_create("wireup-orders", MFD_CLOEXEC);
    if (nodes->orders < 0)
        return errorf(err, "cannot write the nodes' orders%s: %s",
                      in_file ? " in the home directory" : "", strerror(errno));
    return 0;
}

int nodes_start(struct nodes *nodes, const struct run_plan *plan, const struct orders *orders,
                char *const *environment, struct error *err)
{
    GQueue errands = share_out(nodes, plan);
    int status = open_orders(nodes, &errands, plan->remote, err) < 0
                     ? -1
                     : orders_write(orders, nodes->orders, err);

    if (status == 0 && nodes->orders_file)
        fsync(nodes->orders);
    for (struct errand *errand; (errand = g_queue_pop_head(&errands));)
        if (status < 0 || (status = send_out(errand, plan, environment, err)) < 0)
            errand_destroy(errand);
    if (nodes->orders >= 0)
        close(nodes->orders);
    return status;
}

void nodes_retract_orders(struct nodes *nodes)
{
    if (nodes->orders_file)
        unlink(nodes->orders_file);
    g_clear_pointer(&nodes->orders_file, g_free);
}

void nodes_signal(const struct nodes *nodes, int signal)
{
    for (const GList *at = nodes->running.head; at; at = at->next)
        killpg(((const struct errand *)at->data)->pid, signal);
}

bool nodes_any_running(const struct nodes *nodes)
{
    return nodes->running.length;
}
