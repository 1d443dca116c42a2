/* The coordinator judges what the ranks do. This ends the job only for what the coordinator cannot
 * see: a signal, a node that does not start or is lost, a program that cannot run, lost output. */
#include "client/run/run.h"

#include "client/command.h"
#include "common/loop.h"
#include "common/process.h"
#include "server/door.h"
#include "server/roles.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_SECONDS = 120,             /* since the last node has reported */
    CHECKPOINT_MILLISECONDS = 30000, /* from the user's signal to SIGKILL */
    REPEAT_MICROSECONDS = 200000,    /* a signal to us and then to our group is one */
};

struct site {
    struct job *job;
    uint32_t index;
    struct link *link; /* NULL until it has joined */
    bool ended;
};

struct job {
    struct event_base *loop;
    const struct orders *orders;
    struct launch *launch;
    pid_t coordinator;
    struct nodes *nodes;
    struct console *console;
    struct door *door;
    struct site *sites;
    uint32_t site_count, joined, running;
    struct timer *patience, *grace, *dismissal;

    bool ending, killed;
    int failure; /* the exit status, if we have ended the job for a reason; else 0 */
    int signal;  /* the first that has asked us to end */
    gint64 signalled;
    uint32_t worst_rank;
    int worst_status;

    GThread *judge; /* waits for the verdict, which may take as long as spawned jobs do */
    int judged;     /* an eventfd */
    int verdict;
    bool has_verdict;
};

static void *await_verdict(void *arg)
{
    struct job *job = arg;

    job->verdict = launch_finish(job->launch);
    eventfd_write(job->judged, 1);
    return nullptr;
}

static void advance(void *arg)
{
    struct job *job = arg;

    if (job->running || (job->joined < job->site_count && !job->ending))
        return;
    if (!job->judge) {
        job->judge = g_thread_new("verdict", await_verdict, job);
        timer_stop(job->patience);
        if (job->joined < job->site_count)
            nodes_signal(job->nodes, SIGTERM);
        timer_start(job->dismissal, GRACE_MILLISECONDS);
    }
    if (job->has_verdict && !nodes_any_running(job->nodes) && console_is_idle(job->console))
        event_base_loopbreak(job->loop);
}

static void explain_status(const struct job *job)
{
    if (job->verdict >= 0 || job->ending || !WIFSIGNALED(job->worst_status))
        return;
    const struct map *map = job->orders->map;
    g_autofree char *how = process_describe_end(job->worst_status);
    g_autofree char *text =
        g_strdup_printf("rank %u on %s %s", job->worst_rank,
                        map_node_name(map, map_node_of(map, job->worst_rank)), how);

    console_say(job->console, text);
}

static void on_verdict(evutil_socket_t, short, void *arg)
{
    struct job *job = arg;

    g_thread_join(job->judge);
    job->has_verdict = true;
    explain_status(job);
    advance(job);
}

static void dismiss(void *arg)
{
    const struct job *job = arg;

    nodes_signal(job->nodes, SIGKILL);
}

static void signal_ranks(const struct job *job, int signal)
{
    for (uint32_t i = 0; i < job->site_count; i++)
        if (job->sites[i].link && !job->sites[i].ended)
            link_send(job->sites[i].link, MESSAGE_SIGNAL, g_variant_new_int32(signal));
}

/* The coordinator's children are the runs that have been spawned. */
static void signal_spawned(const struct job *job, int signal)
{
    if (!job->has_verdict && job->coordinator > 0)
        process_signal_children(job->coordinator, signal);
}

/* First the ranks are killed. Then we go without the nodes that still keep us, and if the user has
 * asked us to end, without waiting for the reader of our output. */
static void escalate(void *arg)
{
    struct job *job = arg;

    if (job->killed) {
        dismiss(job);
        if (job->signal || job->running)
            event_base_loopbreak(job->loop);
        return;
    }
    job->killed = true;
    signal_ranks(job, SIGKILL);
    signal_spawned(job, SIGKILL);
    timer_start(job->grace, GRACE_MILLISECONDS);
}

static void end(struct job *job, int signal, unsigned grace)
{
    signal_ranks(job, signal);
    signal_ranks(job, SIGCONT);
    if (!job->ending)
        timer_start(job->grace, grace);
    job->ending = true;
    advance(job);
}

/* Only the first reason is given. `format` may be NULL. */
[[gnu::format(printf, 3, 4)]]
static void fail(struct job *job, int status, const char *format, ...)
{
    va_list args;

    if (job->ending)
        return;
    va_start(args, format);
    g_autofree char *text = format ? g_strdup_vprintf(format, args) : nullptr;
    va_end(args);
    if (text)
        console_say(job->console, text);
    job->failure = status;
    signal_spawned(job, SIGTERM);
    end(job, SIGTERM, GRACE_MILLISECONDS);
}

static void suspend(const struct job *job)
{
    signal_ranks(job, SIGSTOP);
    raise(SIGSTOP);
    signal_ranks(job, SIGCONT);
}

static void on_signal(evutil_socket_t fd, short, void *arg)
{
    struct job *job = arg;
    struct signalfd_siginfo info;

    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    int signal = (int)info.ssi_signo;

    if (signal == SIGTSTP) {
        suspend(job);
        return;
    }
    /* What a terminal sends has reached them already. */
    if (info.ssi_code != SI_KERNEL)
        signal_spawned(job, signal);
    if (signal == SIGUSR1 || signal == SIGUSR2) {
        signal_ranks(job, signal);
    } else if (!job->signal) {
        job->signal = signal;
        job->signalled = g_get_monotonic_time();
        end(job, signal, CHECKPOINT_MILLISECONDS);
        if (job->killed)
            escalate(job);
    } else if (signal == SIGINT && g_get_monotonic_time() - job->signalled > REPEAT_MICROSECONDS) {
        escalate(job);
    }
}

static void catch_signals(struct job *job)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
    struct sigaction now;
    sigset_t signals;

    sigemptyset(&signals);
    /* One that is ignored, as under nohup, stays so. */
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
        if (sigaction(passed_on[i], nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaddset(&signals, passed_on[i]);
    event_add(event_new(job->loop, signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                        EV_READ | EV_PERSIST, on_signal, job),
              nullptr);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
}

static const char *site_name(const struct site *site)
{
    return map_node_name(site->job->orders->map, site->index);
}

static bool has_reader(const struct site *site)
{
    const struct orders *orders = site->job->orders;

    return orders->reader != ORDERS_NO_RANK &&
           map_node_of(orders->map, orders->reader) == site->index;
}

static void site_end(struct site *site)
{
    site->ended = true;
    site->job->running--;
    if (has_reader(site))
        console_feed(site->job->console, nullptr);
    advance(site->job);
}

static void on_site_message(void *arg, struct link *link, const struct message *message)
{
    struct site *site = arg;
    struct job *job = site->job;
    const char *text;
    uint32_t rank;
    int status;

    if (message->type == MESSAGE_OUTPUT) {
        console_show(job->console, link, message);
    } else if (message->type == MESSAGE_ABORT) {
        g_variant_get(message->args, "(ui^&ay)", nullptr, &status, &text);
        fail(job, status, "%s", text);
    } else if (message->type == MESSAGE_ENDED && !site->ended) {
        g_variant_get(message->args, "(ui)", &rank, &status);
        if (process_exit_code(status) > process_exit_code(job->worst_status)) {
            job->worst_rank = rank;
            job->worst_status = status;
        }
        request_reply(request_create(link, message), STATUS_OK, nullptr, nullptr);
        site_end(site);
    }
}

static void on_site_closed(void *arg, struct link *, enum link_end, const char *reason)
{
    struct site *site = arg;

    if (site->ended)
        return;
    fail(site->job, EXIT_FAILURE, "lost the node %s: %s", site_name(site), reason);
    site_end(site);
}

static void on_newcomer(void *arg, struct link *link, const struct message *message)
{
    static const struct link_ops ops = {on_site_message, on_site_closed};
    struct job *job = arg;
    uint32_t index =
        message->type == MESSAGE_READY ? g_variant_get_uint32(message->args) : UINT32_MAX;
    struct site *site = index < job->site_count ? &job->sites[index] : nullptr;
    bool welcome = site && !site->link && !job->ending;

    request_reply(request_create(link, message), welcome ? STATUS_OK : STATUS_INVALID, nullptr,
                  nullptr);
    if (!welcome)
        return;
    door_release(job->door, link, &ops, site);
    site->link = link;
    job->running++;
    if (has_reader(site))
        console_feed(job->console, link);
    timer_start(job->patience, START_SECONDS * 1000ULL);
    if (++job->joined == job->site_count) {
        timer_stop(job->patience);
        nodes_retract_orders(job->nodes);
    }
}

static void on_impatience(void *arg)
{
    struct job *job = arg;

    for (const struct site *site = job->sites; site < job->sites + job->site_count; site++)
        if (!site->link)
            fail(job, EXIT_FAILURE, "%s has not started within %d s", site_name(site),
                 START_SECONDS);
}

static void on_command_ended(void *arg, const char *command, const GArray *served, int status)
{
    struct job *job = arg;
    g_autofree char *how = process_describe_end(status);

    for (guint i = 0; i < served->len; i++) {
        const struct site *site = &job->sites[g_array_index(served, uint32_t, i)];

        if (!site->link)
            fail(job, EXIT_FAILURE, "cannot start %s: %s %s", site_name(site), command, how);
    }
    advance(job);
}

static void on_broken(void *job, int error)
{
    if (error == EPIPE)
        fail(job, 128 + SIGPIPE, nullptr);
    else
        fail(job, EXIT_FAILURE, "cannot write the ranks' output: %s", strerror(error));
}

static int exit_status(const struct job *job)
{
    int own = process_exit_code(job->worst_status);

    if (job->failure)
        return job->failure;
    /* Ranks that handle a signal, and end in time, choose the status themselves. */
    if (job->signal &&
        (job->killed || job->joined < job->site_count || WIFSIGNALED(job->worst_status)))
        return 128 + job->signal;
    return job->has_verdict && job->verdict >= 0 ? job->verdict : own;
}

/* epoll refuses files and /dev/null, which the standard descriptors often are. */
static struct event_base *create_loop(void)
{
    struct event_config *config = event_config_new();

    event_config_require_features(config, EV_FEATURE_FDS);
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *loop = event_base_new_with_config(config);

    event_config_free(config);
    return loop;
}

int job_run(const struct run_plan *plan, const struct orders *orders, struct launch *launch,
            char *const *environment, int listener, bool label)
{
    static const struct console_ops console_ops = {advance, on_broken};
    static const struct link_ops newcomer_ops = {on_newcomer, nullptr};
    static struct job job;
    struct event_base *loop = create_loop();
    uint32_t count = map_node_count(plan->map);
    struct error err;

    job = (struct job){
        .loop = loop,
        .orders = orders,
        .launch = launch,
        .coordinator = launch->coordinator,
        .nodes = nodes_create(loop, on_command_ended, &job),
        .console = console_create(loop, label, &console_ops, &job),
        .door =
            door_create(loop, listener,
                        &(struct door_config){orders->key, 0, count, &newcomer_ops, &job, nullptr}),
        .sites = g_new(struct site, count),
        .site_count = count,
        .patience = timer_new(loop, on_impatience, &job),
        .grace = timer_new(loop, escalate, &job),
        .dismissal = timer_new(loop, dismiss, &job),
        .judged = eventfd(0, EFD_CLOEXEC),
    };
    for (uint32_t i = 0; i < count; i++)
        job.sites[i] = (struct site){.job = &job, .index = i};
    event_base_once(loop, job.judged, EV_READ, on_verdict, &job, nullptr);
    timer_start(job.patience, START_SECONDS * 1000ULL);
    catch_signals(&job);
    if (nodes_start(job.nodes, plan, orders, environment, &err) < 0)
        fail(&job, EXIT_FAILURE, "%s", err.text);
    process_raise_file_limit();
    event_base_dispatch(loop);
    nodes_retract_orders(job.nodes);
    return exit_status(&job);
}
