#include "server/node/node.h"

#include "common/base/attach.h"
#include "common/base/net.h"
#include "mapping/map.h"
#include "server/door.h"
#include "server/greeting.h"
#include "server/node/files.h"
#include "server/rendezvous.h"
#include "server/roles.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Slurm waits a little longer than this for the daemon, and then kills it. */
enum {
    LINGER_MILLISECONDS = 1500,
    LINGER_STEP = 2
};

void node_fail(struct node *node, const char *format, ...)
{
    va_list args;

    if (node->failed)
        return;
    node->failed = true;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (!node->cut_off) {
        link_send(node->coordinator, MESSAGE_FAIL, g_variant_new_bytestring(text));
        return;
    }
    say("%s", text);
    signals_end_step(node);
}

/* A step that uses no PMI does not care whether the daemon could start serving. */
static void check_need(struct node *node)
{
    placement_try(node);
    if (node->needed && !node->step.map && node->cut_off)
        node_fail(node, "%s", node->cut_off);
}

void node_need(struct host *host)
{
    node_of(host)->needed = true;
    check_need(node_of(host));
}

void node_try_start(struct node *node)
{
    placement_try(node);
    if (node->started || !node->step.map || !tasks_accounted(node))
        return;
    node->started = true;
    timing_mark(node, MILESTONE_READY, 0, nullptr, 0);
    tasks_start(node);
    fetch_start(node);
}

static void on_welcome(void *arg, const struct message *reply)
{
    struct node *node = arg;
    struct step *step = &node->step;
    const char *salt;
    char **preput;

    if (reply->status != STATUS_OK) {
        if (!node->cut_off)
            node->cut_off = g_strdup_printf("the coordinator did not admit %s", step->hostname);
        check_need(node);
        return;
    }
    g_variant_get(reply->args, "(vu^&ay^aay)", nullptr, &step->universe, &salt, &preput);
    step->preput = preput;
    step->map = variant_map(reply->args, 0);
    g_assert(step->map && map_size(step->map) == step->size);
    step->node = map_node_of(step->map, step->node);
    node->secret = secret_derive(handoff_get(HANDOFF_TICKET), salt);
    peers_listen(node);
    node_try_start(node);
}

static void on_order(void *arg, struct link *link, const struct message *message)
{
    struct node *node = arg;

    if (message->type == MESSAGE_SIGNAL) {
        signals_send(node, g_variant_get_int32(message->args));
    } else if (message->type == MESSAGE_FETCH) {
        node->social = true;
        fetch_serve(node, link, message);
    } else if (message->type == MESSAGE_SURVEY) {
        g_autoptr(GBytes) key = g_variant_get_data_as_bytes(message->args);
        request_reply(request_create(link, message), STATUS_OK, tasks_survey(node, key), nullptr);
    } else if (message->type == MESSAGE_SPREAD) {
        spread_receive(node, link, message);
    } else if (message->type == MESSAGE_DEAD) {
        tasks_announce_death(node, g_variant_get_uint32(message->args));
    }
}

static void on_cut_off(void *arg, struct link *, enum link_end end, const char *reason)
{
    struct node *node = arg;

    node->cut_off = g_strdup_printf("%s %s the coordinator at %s port %s: %s", node->step.hostname,
                                    end == LINK_UNREACHED ? "cannot reach" : "has lost",
                                    handoff_get(HANDOFF_HOST), handoff_get(HANDOFF_PORT), reason);
    check_need(node);
}

void node_join(struct node *node, uint32_t rank)
{
    static const struct link_ops ops = {on_order, on_cut_off};
    unsigned port = 0;

    if (node->coordinator || node->cut_off)
        return;
    if (node->step.task_count < node->step.size)
        node->listener = net_listen(handoff_setting(SETTING_PORTS), &port, nullptr);
    node->step.node = rank; /* until the map tells which node has it */
    node->coordinator =
        link_dial(node->loop, handoff_get(HANDOFF_HOST), setting_number(handoff_get(HANDOFF_PORT)),
                  handoff_get(HANDOFF_TICKET), 0, &ops, node);
    link_call(node->coordinator, MESSAGE_JOIN,
              g_variant_new("(uuq)", rank, setting_number(handoff_get(HANDOFF_PART)), port),
              nullptr, on_welcome, node);
}

static void leave_when_heard(void *arg)
{
    struct node *node = arg;
    bool heard = link_is_closed(node->coordinator) ||
                 (node->step.map && link_is_flushed(node->coordinator) && !node->bequests);

    if ((!heard || signals_pending(node) || tasks_are_held(node)) &&
        node->leaving_for < LINGER_MILLISECONDS) {
        node->leaving_for += LINGER_STEP;
        timer_start(node->leaving, LINGER_STEP);
        return;
    }
    if (signals_pending(node))
        signals_send(node, SIGKILL);
    for (struct served *served = node->served; served < node->served + PROTOCOL_COUNT; served++)
        served->protocol->destroy(served->self);
    files_destroy(node->files);
    shutdown(ATTACH_CHANNEL_FD, SHUT_RDWR);
    _exit(0);
}

void node_leave(struct node *node)
{
    will_make(node, nullptr, nullptr);
    tasks_flush(node);
    node->leaving = timer_new(node->loop, leave_when_heard, node);
    timer_start(node->leaving, 0);
}

static void host_say(struct host *host, const char *text)
{
    struct node *node = node_of(host);

    if (node->cut_off)
        say("%s", text);
    else
        link_send(node->coordinator, MESSAGE_SAY, g_variant_new_bytestring(text));
}

static void host_fail(struct host *host, const char *text)
{
    node_fail(node_of(host), "%s: %s", host->step->hostname, text);
}

static const char *host_directory(struct host *host)
{
    struct error err;
    const char *directory = files_directory(node_of(host)->files, &err);

    if (!directory)
        mention("%s: %s", host->step->hostname, err.text);
    return directory;
}

static void host_clean_up(struct host *host, const struct cleanup *cleanup)
{
    files_register(node_of(host)->files, cleanup);
}

static int create_protocols(struct node *node, struct error *err)
{
    const struct host host = {
        .loop = node->loop,
        .step = &node->step,
        .send = tasks_send,
        .say = host_say,
        .topology = hardware_xml,
        .hardware = hardware_load,
        .locate = hardware_locate,
        .directory = host_directory,
        .clean_up = host_clean_up,
        .need = node_need,
        .fail = host_fail,
        .begin = tasks_begin,
        .finish = tasks_finish,
        .vanish = tasks_vanish,
        .abort = tasks_abort,
        .enter = waits_enter,
        .leave = waits_leave,
        .collect = collect_begin,
        .fetch = fetch_begin,
        .publish = services_publish,
        .lookup = services_lookup,
        .unpublish = services_unpublish,
        .spawn = services_spawn,
        .describe = services_describe,
    };

    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        node->served[i] = (struct served){host, node, node_protocols[i], nullptr};
        if (!(node->served[i].self = node_protocols[i]->create(&node->served[i].host, err)))
            return -1;
    }
    return 0;
}

static void read_step(struct step *step)
{
    const char *parent = handoff_get(HANDOFF_PARENT);

    *step = (struct step){
        .name = handoff_get(HANDOFF_NAME),
        .hostname = handoff_get(HANDOFF_NODE),
        .size = setting_number(handoff_get(HANDOFF_SIZE)),
        .task_count = setting_number(handoff_get(HANDOFF_TASKS)),
        .offer = setting_dialects(handoff_setting(SETTING_PROTOCOLS)),
        .survive = setting_survives(handoff_setting(SETTING_ON_FAILURE)),
    };
    if (strchr(parent, ':'))
        step->parent = (struct member){strchr(parent, ':') + 1, setting_number(parent)};
}

static void on_question(void *arg, struct link *link, const struct message *message)
{
    const struct node *node = arg;

    if (message->type == MESSAGE_STATUS)
        link_forward(link, message, node->coordinator);
}

/* It inherits task 0's CPUs and working directory, and should hold on to neither. */
static void leave_task_behind(void)
{
    cpu_set_t all[ATTACH_MOST_CPUS / CPU_SETSIZE];

    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all);
    if (chdir("/") < 0)
        mention("cannot change to /");
}

int node_main(struct event_base *loop)
{
    static const struct link_ops question_ops = {on_question, nullptr};
    static struct node node;
    struct error err;

    node = (struct node){.loop = loop, .listener = -1, .hardware = hardware_create()};
    leave_task_behind();
    read_step(&node.step);
    node.unplaced = placement_is_wanted();
    if (*handoff_get(HANDOFF_TROUBLE))
        node.cut_off = g_strdup(handoff_get(HANDOFF_TROUBLE));
    node.files = files_create(handoff_setting(SETTING_TMPDIR));
    node.tree = tree_create(&node);
    node.spreads = spreads_create();
    node.timing = timing_create();
    node.waits = waits_create(&node);
    node.peers = peers_create();
    if (create_protocols(&node, &err) < 0) {
        say("%s: %s", node.step.hostname, err.text);
        return 1;
    }
    node.tasks = tasks_create(&node);

    int fd = rendezvous_listen(RENDEZVOUS_NODE, handoff_get(HANDOFF_STEP));
    if (fd >= 0)
        door_create(loop, fd, &(struct door_config){.ops = &question_ops, .arg = &node});
    return event_base_dispatch(loop);
}
