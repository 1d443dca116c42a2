/* Direct modex: one rank's data, from its own node while that has a daemon, and afterwards from the
 * coordinator, to which the daemon has left it. */
#include "server/node/node.h"

#include "mapping/map.h"

#include <string.h>

struct fetch {
    struct node *node;
    GVariant *args;
    struct timer *deadline;
    outcome_fn *done; /* NULL once it has timed out */
    void *arg;
};

static void serve(struct node *node, GVariant *args, outcome_fn *done, void *arg)
{
    const struct step *step = &node->step;
    const char *protocol, *job, *key;
    uint32_t rank, timeout;

    g_variant_get(args, "(^&ay^&ayu^&ayu)", &protocol, &job, &rank, &key, &timeout);
    bool here = node->started && rank < step->size && map_node_of(step->map, rank) == step->node;
    for (const struct served *at = node->served; here && at < node->served + PROTOCOL_COUNT; at++) {
        if (strcmp(protocol, at->protocol->name) == 0) {
            at->protocol->serve(at->self, rank, *key ? key : nullptr, timeout, done, arg);
            return;
        }
    }
    outcome_empty(done, arg, STATUS_NOT_FOUND);
}

static void reply_with(void *request, const struct outcome *outcome)
{
    request_reply(request, outcome->status, nullptr, outcome->data);
}

void fetch_serve(struct node *node, struct link *link, const struct message *message)
{
    g_queue_push_tail(&node->fetches, request_create(link, message));
    fetch_start(node);
}

void fetch_start(struct node *node)
{
    for (struct request *request; node->started && (request = g_queue_pop_head(&node->fetches));)
        serve(node, request_args(request), reply_with, request);
}

static void on_outcome(void *arg, const struct outcome *outcome)
{
    struct fetch *fetch = arg;

    if (fetch->done)
        fetch->done(fetch->arg, outcome);
    timer_free(fetch->deadline);
    g_variant_unref(fetch->args);
    g_free(fetch);
}

static void on_last_reply(void *fetch, const struct message *reply)
{
    on_outcome(fetch, &(struct outcome){reply->status, reply->data, 0});
}

static void ask_coordinator(struct fetch *fetch)
{
    link_call(fetch->node->coordinator, MESSAGE_FETCH, fetch->args, nullptr, on_last_reply, fetch);
}

static void on_peer_reply(void *fetch, const struct message *reply)
{
    if (reply->status == STATUS_UNREACHABLE)
        ask_coordinator(fetch);
    else
        on_last_reply(fetch, reply);
}

static void ask_peer(void *arg, struct link *link)
{
    const struct fetch *fetch = arg;

    link_call(link, MESSAGE_FETCH, fetch->args, nullptr, on_peer_reply, arg);
}

static void on_deadline(void *arg)
{
    struct fetch *fetch = arg;
    outcome_fn *done = fetch->done;

    fetch->done = nullptr;
    outcome_empty(done, fetch->arg, STATUS_TIMEOUT);
}

void fetch_begin(struct host *host, const char *protocol, struct member owner, const char *key,
                 unsigned timeout, outcome_fn *done, void *arg)
{
    struct node *node = node_of(host);
    const struct step *step = &node->step;
    struct fetch *fetch = g_new(struct fetch, 1);
    GVariant *args =
        g_variant_new("(^ay^ayu^ayu)", protocol, owner.job, owner.rank, key ? key : "", timeout);

    *fetch = (struct fetch){node, g_variant_ref_sink(args), nullptr, done, arg};
    if (timeout) {
        fetch->deadline = timer_new(node->loop, on_deadline, fetch);
        timer_start(fetch->deadline, timeout * 1000ULL);
    }
    if (strcmp(owner.job, step->name) != 0) {
        node->social = true;
        ask_coordinator(fetch);
    } else if (owner.rank >= step->size || map_node_of(step->map, owner.rank) == step->node) {
        serve(node, fetch->args, on_outcome, fetch);
    } else {
        peers_reach(node, map_node_of(step->map, owner.rank), ask_peer, fetch);
    }
}
