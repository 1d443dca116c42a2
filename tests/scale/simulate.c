/* Runs the real coordinator, and the real collectives of every node daemon, on a simulated network.
 * This file stands in for the tasks and the rest of each daemon. It prints a Markdown table, and
 * exits with 1 if a result is wrong or a goal is missed. */
#include "common/base/launch.h"
#include "mapping/map.h"
#include "server/node/node.h"
#include "server/roles.h"
#include "tests/scale/network.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define JOB "simulation"

enum {
    /* The goals' allowances, in bytes, for what is not data. */
    FRAMING = 1024,       /* for each child */
    FRAMING_SHARE = 1000, /* and one in so many of the payload */
    CONTROL_PER_NODE = 1024,
    CONTROL_PER_RANK = 16,
    MESSAGES_PER_NODE = 10,
    SMALL_RESULT = 1024 * 1024, /* all copies of a result that the coordinator sends itself */
};

static struct {
    int nodes, ranks, bytes, fanout, refusing;
    double latency, overhead, bandwidth;
    gboolean notify;
} options = {16384, 64, 256, 16, 0, 50, 5, 10, FALSE};

struct daemon {
    struct node node;
    struct collective collective;
    uint64_t got; /* of the present result */
};

static struct daemon *daemons;
static struct process *coordinator;
static struct map *map; /* one copy for all nodes */
static bool missed;

static struct {
    double began, ended;
    unsigned depth;
    int done;
    uint64_t payload;
} phase;

static void require(bool holds, const char *goal)
{
    if (!holds)
        fprintf(stderr, "missed: %s\n", goal);
    missed |= !holds;
}

/* One heap serves all nodes here, and each of them would walk it. */
int malloc_trim(size_t)
{
    return 0;
}

void node_fail(struct node *node, const char *format, ...)
{
    g_error("node %u has failed: %s", node->step.node, format);
}

bool tasks_is_gone(const struct node *node, uint32_t local)
{
    g_error("node %u has lost its coordinator, and asks about task %u", node->step.node, local);
}

void fetch_serve(struct node *node, struct link *, const struct message *)
{
    g_error("node %u is asked for data that no task has asked for", node->step.node);
}

static struct node *become(int index)
{
    network.running = &network.processes[index];
    network.depth = 0;
    return &daemons[index].node;
}

static void note_done(void)
{
    phase.done++;
    phase.ended = network.now;
    phase.depth = MAX(phase.depth, network.depth);
}

static void print_size(uint64_t bytes)
{
    g_autofree char *text = g_format_size(bytes);

    printf(" %s |", text);
}

static void print_traffic(const struct traffic *traffic)
{
    printf(" %" G_GUINT64_FORMAT " |", traffic->messages);
    print_size(traffic->sent);
    print_size(traffic->received);
}

static void check_goals(const struct traffic *busiest, bool by_tree)
{
    const struct traffic *own = &coordinator->traffic;
    uint64_t nodes = options.nodes, payload = phase.payload;
    uint64_t copies = options.fanout * (payload + payload / FRAMING_SHARE + FRAMING);
    uint64_t control = nodes * (CONTROL_PER_NODE + CONTROL_PER_RANK * options.ranks);

    require(phase.done == options.nodes, "every node finishes");
    if (options.refusing)
        return;
    /* A node's share of the way up, or the list of a spread, comes on top. */
    require(busiest->sent <= copies + (by_tree ? payload : payload / nodes + 4 * nodes),
            "no node sends more than the fan-out times the payload, and its part on the way up");
    require(own->sent <= copies + SMALL_RESULT + control, "nor does the coordinator");
    require(own->messages <= nodes * MESSAGES_PER_NODE &&
                own->sent + own->received - own->data <= control,
            "the coordinator's work is linear in nodes");
    require(!by_tree || !own->data, "the coordinator carries no whole-step fence data");
}

static void run_phase(const char *name, void (*begin)(struct node *), uint64_t payload,
                      bool by_tree)
{
    struct traffic busiest = {};

    for (int i = 0; i <= options.nodes; i++)
        network.processes[i].traffic = (struct traffic){};
    phase.began = network.now;
    phase.depth = phase.done = 0;
    phase.payload = payload;
    for (int i = 0; i < options.nodes; i++)
        begin(become(i));
    network_run(1);
    for (const struct process *at = network.processes; at < coordinator; at++)
        busiest = (struct traffic){.messages = MAX(busiest.messages, at->traffic.messages),
                                   .sent = MAX(busiest.sent, at->traffic.sent),
                                   .received = MAX(busiest.received, at->traffic.received)};
    printf("| %s |", name);
    print_size(payload);
    printf(" %.1f | %u |", (phase.ended - phase.began) * 1e3, phase.depth);
    print_traffic(&busiest);
    print_traffic(&coordinator->traffic);
    printf(" %.0f |\n", coordinator->traffic.cpu * 1e3);
    fflush(stdout);
    check_goals(&busiest, by_tree);
}

static void on_order(void *arg, struct link *link, const struct message *message)
{
    g_assert(message->type == MESSAGE_SPREAD);
    spread_receive(arg, link, message);
}

static void on_welcome(void *arg, const struct message *reply)
{
    struct node *node = arg;

    if (!map)
        map = variant_map(reply->args, 0);
    node->step.map = map;
    peers_listen(node);
    link_send(node->coordinator, MESSAGE_ACTIVE, g_variant_new_boolean(TRUE));
    tree_prepare(node);
    note_done();
}

static void start_node(struct node *node)
{
    static const struct link_ops ops = {on_order, nullptr};
    uint32_t index = network.running - network.processes;

    node->step = (struct step){.name = JOB,
                               .size = options.nodes * options.ranks,
                               .task_count = options.ranks,
                               .survive = options.notify,
                               .node = index};
    node->served->node = node;
    node->secret = "";
    node->tree = tree_create(node);
    node->spreads = spreads_create();
    node->waits = waits_create(node);
    node->peers = peers_create();
    node->coordinator = link_dial(nullptr, handoff_get(HANDOFF_HOST), 0, "", 0, &ops, node);
    link_call(node->coordinator, MESSAGE_JOIN, g_variant_new("(uuq)", index * options.ranks, 0, 1),
              nullptr, on_welcome, node);
}

static void take_part(void *daemon, GBytes *part)
{
    ((struct daemon *)daemon)->got += g_bytes_get_size(part);
}

static void on_outcome(void *arg, const struct outcome *outcome)
{
    struct daemon *daemon = arg;

    take_part(daemon, outcome->data);
    waits_leave(&daemon->node.served->host, 0, &daemon->collective, false);
    if (outcome->status == STATUS_OK && daemon->got == phase.payload)
        note_done();
    daemon->got = 0;
}

static void collect(struct node *node, const struct member *members, size_t count)
{
    struct collective collective = {
        .members = members, .member_count = count, .collects = true, .take_part = take_part};
    size_t share = phase.payload / options.nodes;
    g_autoptr(GBytes) data = g_bytes_new_take(g_malloc0(share), share);

    ((struct daemon *)node)->collective = collective;
    waits_enter(&node->served->host, 0, &collective);
    collect_begin(&node->served->host, &collective, data, on_outcome, node);
}

static void fence_all(struct node *node)
{
    collect(node, nullptr, 0);
}

static void fence_leaders(struct node *node)
{
    static struct member *leaders;

    if (!leaders) {
        leaders = g_new(struct member, options.nodes);
        for (int i = 0; i < options.nodes; i++)
            leaders[i] = (struct member){JOB, i * options.ranks};
    }
    collect(node, leaders, options.nodes);
}

static void on_heard(void *, const struct message *)
{
    note_done();
}

/* A real node asks nothing at its end. The question shows when the coordinator has heard it. */
static void end_node(struct node *node)
{
    GVariantBuilder fates;

    g_variant_builder_init(&fates, G_VARIANT_TYPE("a(uyi)"));
    for (int local = 0; local < options.ranks; local++)
        g_variant_builder_add(&fates, "(uyi)", local, FATE_FINALIZED, 0);
    link_send(node->coordinator, MESSAGE_ACTIVE, g_variant_new_boolean(FALSE));
    link_send(node->coordinator, MESSAGE_FATES,
              g_variant_new("(ua(uyi))", node->tree_rounds, &fates));
    link_call(node->coordinator, MESSAGE_LOCATE, g_variant_new_uint32(0), nullptr, on_heard,
              nullptr);
}

static void write_plan(void)
{
    g_autofree char *hosts = g_strdup_printf("node[00001-%05d]", options.nodes);
    struct launch_header header = {.size = options.nodes * options.ranks,
                                   .hosts_length = strlen(hosts) + 1};
    g_autoptr(GString) plan = g_string_new_len((char *)&header, sizeof header);

    for (uint32_t rank = 0; rank < header.size; rank++)
        g_string_append_len(plan, (char *)&(uint32_t){rank / options.ranks}, sizeof rank);
    g_string_append_len(plan, hosts, header.hosts_length);
    dup2(memfd_create("plan", 0), LAUNCH_PLAN_FD);
    if (write(LAUNCH_PLAN_FD, plan->str, plan->len) != (ssize_t)plan->len)
        g_error("cannot write the plan");
}

/* Its own loop returns at once, and leaves it to the simulation's. */
static void start_coordinator(void)
{
    g_autofree char *fanout = g_strdup_printf("%d", options.fanout),
                    *address = g_strdup_printf("%d", options.nodes),
                    *step = g_strdup_printf("simulation%d.0", getpid());
    int control[2];

    g_setenv(HANDOFF_PREFIX HANDOFF_NAME, JOB, TRUE);
    g_setenv(HANDOFF_PREFIX HANDOFF_LAUNCHER, "slurm", TRUE);
    g_setenv(HANDOFF_PREFIX HANDOFF_STEP, step, TRUE);
    g_setenv(HANDOFF_PREFIX HANDOFF_HOST, address, TRUE);
    g_setenv(HANDOFF_PREFIX "FANOUT", fanout, TRUE);
    g_setenv(HANDOFF_PREFIX "ON_FAILURE", options.notify ? "notify" : "abort", TRUE);
    for (int fd = LAUNCH_CONTROL_FD; fd <= LAUNCH_PLAN_FD; fd++)
        dup2(STDERR_FILENO, fd);
    socketpair(AF_UNIX, SOCK_STREAM, 0, control);
    dup2(control[0], LAUNCH_CONTROL_FD);
    write_plan();

    struct event_base *loop = event_base_new();
    event_base_loopexit(loop, nullptr);
    network.running = coordinator;
    coordinator->timed = true;
    if (coordinator_main(loop) != 0)
        exit(1);
}

static void read_options(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"nodes", 0, 0, G_OPTION_ARG_INT, &options.nodes, "Nodes (16384)", "N"},
        {"ranks", 0, 0, G_OPTION_ARG_INT, &options.ranks, "Ranks on each (64)", "N"},
        {"bytes", 0, 0, G_OPTION_ARG_INT, &options.bytes, "Each rank's data (256)", "N"},
        {"fanout", 0, 0, G_OPTION_ARG_INT, &options.fanout, "The setting (16)", "N"},
        {"notify", 0, 0, G_OPTION_ARG_NONE, &options.notify, "Set on-failure=notify", nullptr},
        {"refusing", 0, 0, G_OPTION_ARG_INT, &options.refusing,
         "With --notify: every Nth node refuses connections", "N"},
        {"latency", 0, 0, G_OPTION_ARG_DOUBLE, &options.latency, "One way (50)", "MICROSECONDS"},
        {"overhead", 0, 0, G_OPTION_ARG_DOUBLE, &options.overhead, "For each message (5)",
         "MICROSECONDS"},
        {"bandwidth", 0, 0, G_OPTION_ARG_DOUBLE, &options.bandwidth, "Of a port (10)", "GBIT/S"},
        {}};
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    GError *error = nullptr;

    g_option_context_add_main_entries(context, entries, nullptr);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || options.nodes < 2 ||
        options.ranks < 2 || options.bytes < 0 || options.fanout < 2 || options.bandwidth <= 0 ||
        options.latency < 0 || options.overhead < 0 ||
        (double)options.nodes * options.ranks * MAX(options.bytes, 64) > MESSAGE_MOST_DATA) {
        fprintf(
            stderr, "simulate: %s\n",
            error
                ? error->message
                : "give at least 2 nodes, ranks and children, at most 1 GB in all, and see --help");
        exit(2);
    }
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    network =
        (struct network){options.latency / 1e6, options.overhead / 1e6, options.bandwidth * 1e9 / 8,
                         .processes = g_new0(struct process, options.nodes + 1)};
    coordinator = &network.processes[options.nodes];
    daemons = g_new0(struct daemon, options.nodes);
    for (int i = options.refusing; i > 0 && i < options.nodes; i += options.refusing)
        network.processes[i].refuses = true;
    start_coordinator();

    uint64_t leaders_data = (uint64_t)options.nodes * options.bytes;
    printf("Simulated: %d nodes of %d ranks, %d bytes a rank, fanout=%d, on-failure=%s; %g us of "
           "latency, %g us for each message, %g Gbit/s. Only the last column is measured.\n\n"
           "| Phase | Payload | ms | Depth | Busiest node: messages | sent | received | "
           "Coordinator: messages | sent | received | CPU ms |\n"
           "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
           options.nodes, options.ranks, options.bytes, options.fanout,
           handoff_setting(SETTING_ON_FAILURE), options.latency, options.overhead,
           options.bandwidth);
    run_phase("start", start_node, 0, false);
    run_phase("fence with data", fence_all, leaders_data * options.ranks, !options.notify);
    run_phase("fence without data", fence_all, 0, !options.notify);
    run_phase("fence of one rank a node", fence_leaders, leaders_data, false);
    run_phase("end", end_node, 0, false);
    /* Daemons free nothing at their end, which is no leak for a checker to report. */
    _exit(missed);
}
