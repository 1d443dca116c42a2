/* It adopts every orphan of its tasks, so that it can end them all, and it does so too if `wireup
 * run` is lost. */
#include "server/starter/starter.h"

#include "common/base/net.h"
#include "common/process.h"
#include "plugins/allocation.h"
#include "server/roles.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void give_up(const struct starter *starter, int code, const char *reason)
{
    g_autofree char *text = g_strdup_printf("%s: %s", starter->name, reason);

    link_send(starter->link, MESSAGE_ABORT, g_variant_new("(ui^ay)", 0, code, text));
}

static void signal_tasks(const struct starter *starter, int signal)
{
    for (uint32_t i = 0; i < starter->count; i++)
        if (starter->pids[i] && killpg(starter->pids[i], signal) < 0)
            kill(starter->pids[i], signal);
}

static void end_orphans(void)
{
    while (waitpid(-1, nullptr, WNOHANG) >= 0 && process_signal_children(getpid(), SIGKILL))
        g_usleep(200);
}

static void on_dismissed(void *, const struct message *)
{
    _exit(0);
}

static void finish(struct starter *starter)
{
    attach_await_daemon(&starter->channel);
    end_orphans();
    pipes_drain(starter);
    link_call(starter->link, MESSAGE_ENDED,
              g_variant_new("(ui)", starter->worst_rank, starter->worst_status), nullptr,
              on_dismissed, nullptr);
}

static void note_exit(struct starter *starter, uint32_t local, int status)
{
    struct complaint complaint;

    while (status && read(starter->complaints[0], &complaint, sizeof complaint) == sizeof complaint)
        give_up(starter, complaint.code, complaint.reason.text);
    starter->pids[local] = 0;
    attach_report_exit(&starter->channel, local, status);
    if (process_exit_code(status) > process_exit_code(starter->worst_status)) {
        starter->worst_rank = map_node_rank(starter->orders.map, starter->node, local);
        starter->worst_status = status;
    }
    if (--starter->running == 0)
        finish(starter);
}

static void reap(struct starter *starter)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        for (uint32_t i = 0; i < starter->count; i++)
            if (starter->pids[i] == pid)
                note_exit(starter, i, status);
}

static void on_child(evutil_socket_t, short, void *arg)
{
    struct starter *starter = arg;

    /* The daemon ends after the last task, so this is asked first. */
    bool daemon_gone = net_wait(starter->channel.ours, POLLRDHUP, 0);

    reap(starter);
    if (daemon_gone && starter->running)
        give_up(starter, EXIT_FAILURE, "wireup's daemon has died");
}

static void caution(const struct starter *starter)
{
    g_autoptr(Allocation) here = allocation_read(environ, "local", nullptr, nullptr);
    uint32_t cpus = here ? allocation_host(here, 0)->slots : starter->count;

    if (starter->count > cpus)
        say("%u ranks share %u CPU%s on %s; --oversubscribe says that this is meant",
            starter->count, cpus, cpus == 1 ? "" : "s", starter->name);
}

static int prepare(struct starter *starter, struct error *err)
{
    g_autofree char *address = link_address(starter->link);
    struct handoff *handoff = &starter->handoff;

    for (char **variable = starter->orders.environment; *variable; variable++)
        putenv(*variable);
    for (char **variable = starter->orders.handoff; *variable; variable++)
        handoff_put(handoff, *variable);
    handoff_set(handoff, HANDOFF_HOST, "%s", address);
    handoff_set(handoff, HANDOFF_NODE, "%s", starter->name);
    handoff_set(handoff, HANDOFF_SIZE, "%u", map_size(starter->orders.map));
    handoff_set(handoff, HANDOFF_TASKS, "%u", starter->count);
    if (pipe2(starter->complaints, O_CLOEXEC | O_NONBLOCK) < 0)
        return errorf(err, "cannot make a pipe: %s", strerror(errno));
    if (attach_open(&starter->channel, err) < 0)
        return -1;
    attach_promise_exits(&starter->channel, 0);
    event_add(evsignal_new(starter->loop, SIGCHLD, on_child, starter), nullptr);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction now;

        if (sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_DFL)
            sigaddset(&starter->altered, number);
    }
    return 0;
}

static int start_tasks(struct starter *starter, struct error *err)
{
    if (prepare(starter, err) < 0)
        return -1;
    for (uint32_t local = 0; local < starter->count; local++) {
        uint32_t rank = map_node_rank(starter->orders.map, starter->node, local);
        int fds[3];
        pid_t pid = pipes_open(starter, rank, fds) < 0 ? -1 : task_start(starter, local, fds);

        if (pid < 0)
            return errorf(err, "cannot start rank %u: %s", rank, strerror(errno));
        starter->pids[local] = pid;
        starter->running++;
        for (int i = 0; i < 3; i++)
            close(fds[i]);
    }
    close(starter->channel.daemons);
    return 0;
}

static void dial(struct starter *starter);

static void on_admitted(void *arg, const struct message *reply)
{
    struct starter *starter = arg;
    struct error err;

    if (reply->status == STATUS_UNREACHABLE && starter->addresses[starter->tried]) {
        dial(starter);
        return;
    }
    if (reply->status != STATUS_OK)
        _exit(reply->status == STATUS_UNREACHABLE);
    if (starter->node == starter->orders.cautioner)
        caution(starter);
    if (start_tasks(starter, &err) == 0)
        return;
    give_up(starter, EXIT_FAILURE, err.text);
    /* The daemon must not wait for tasks that will never be. */
    for (uint32_t local = starter->running; local < starter->count; local++)
        attach_report_exit(&starter->channel, local, W_EXITCODE(EXIT_FAILURE, 0));
    if (!starter->running)
        finish(starter);
}

static void on_order(void *arg, struct link *link, const struct message *message)
{
    if (message->type == MESSAGE_SIGNAL)
        signal_tasks(arg, g_variant_get_int32(message->args));
    else if (message->type == MESSAGE_INPUT)
        pipes_feed(arg, request_create(link, message), message->data);
}

static void on_closed(void *arg, struct link *link, enum link_end end, const char *reason)
{
    struct starter *starter = arg;

    if (end == LINK_UNREACHED && !starter->addresses[starter->tried])
        say("%s cannot reach wireup run at %s port %u: %s", starter->name,
            starter->addresses[starter->tried - 1], starter->orders.port, reason);
    signal_tasks(starter, SIGKILL);
    starter->link = nullptr;
    link_destroy(link);
}

static void dial(struct starter *starter)
{
    static const struct link_ops ops = {on_order, on_closed};

    starter->link = link_dial(starter->loop, starter->addresses[starter->tried++],
                              starter->orders.port, starter->orders.key, 0, &ops, starter);
    link_call(starter->link, MESSAGE_READY, g_variant_new_uint32(starter->node), nullptr,
              on_admitted, starter);
}

static int find_self(struct starter *starter, const char *name, bool beside, struct error *err)
{
    const struct orders *orders = &starter->orders;
    const char *caller = beside ? "127.0.0.1" : getenv(orders->address_variable);

    starter->name = name ? name : getenv(orders->name_variable);
    while (starter->node < map_node_count(orders->map) &&
           g_strcmp0(map_node_name(orders->map, starter->node), starter->name) != 0)
        starter->node++;
    if (starter->node == map_node_count(orders->map))
        return errorf(err, "this is not one of the job's nodes");
    starter->count = map_node_size(orders->map, starter->node);
    starter->pids = g_new0(pid_t, starter->count);
    /* The caller may have been a jump host. */
    starter->addresses[0] = caller ? g_strndup(caller, strcspn(caller, " ")) : nullptr;
    starter->addresses[caller != nullptr] = g_strdup(orders->host);
    return 0;
}

int starter_main(char **arguments)
{
    static struct starter starter = {.channel = {-1, -1}};
    g_autofree char *name = nullptr, *file = nullptr;
    gboolean beside = FALSE;
    const GOptionEntry entries[] = {
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &name, nullptr, nullptr},
        {"orders", 0, 0, G_OPTION_ARG_FILENAME, &file, nullptr, nullptr},
        {"beside", 0, 0, G_OPTION_ARG_NONE, &beside, nullptr, nullptr},
        {}};
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    struct error err = {"the starter is for wireup run to start"};

    g_option_context_add_main_entries(context, entries, nullptr);
    if (!g_option_context_parse(context, &(int){(int)g_strv_length(arguments)}, &arguments,
                                nullptr) ||
        orders_read(&starter.orders, file, &err) < 0 ||
        find_self(&starter, name, beside, &err) < 0) {
        say("%s: %s", g_get_host_name(), err.text);
        return EXIT_FAILURE;
    }
    getrlimit(RLIMIT_NOFILE, &starter.files);
    become_daemon(0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    starter.loop = event_base_new();
    dial(&starter);
    return event_base_dispatch(starter.loop);
}
