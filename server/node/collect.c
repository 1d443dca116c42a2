/* Whole-step fences travel a tree of node daemons. All other collectives go to the coordinator,
 * which knows where their members are, and so does every collective of a step that is to survive
 * failures, since a tree does not survive the loss of a node. */
#include "server/node/node.h"

#include "common/base/handoff.h"
#include "common/key.h"
#include "mapping/map.h"
#include "server/relay.h"

#include <string.h>

/* A parent that has just ended refuses connections too, and then the coordinator knows better. */
enum {
    BLAME_MILLISECONDS = 2000
};

struct collects {
    struct fence *tree;
    uint32_t fanout;
    GBytes *whole_step[COLLECTIVE_KINDS]; /* the keys that nearly every collective has */
    struct timer *blame;
    bool prepared;
};

/* This node's own part in one collective. */
struct entry {
    struct node *node;
    GBytes *key;
    GByteArray *partial;
    uint32_t *rounds; /* the counter for its route, if any */
    struct timer *deadline;
    outcome_fn *done; /* NULL once it has timed out */
    void *arg;
};

struct climb {
    struct node *node;
    struct fence_round *round;
};

uint32_t collect_parent(const struct node *node)
{
    return node->step.node ? fence_tree_parent(node->step.node, node->collects->fanout)
                           : UINT32_MAX;
}

static void on_answer(void *arg, const struct fence_answer *answer)
{
    struct entry *entry = arg;
    g_autoptr(GBytes) data = fence_assemble(&entry->partial, answer);

    if (!data)
        return;
    if (entry->rounds)
        ++*entry->rounds;
    if (entry->done) {
        waits_release(entry->node, entry->key);
        entry->done(entry->arg, &(struct outcome){answer->status, data, answer->context});
    }
    timer_free(entry->deadline);
    g_bytes_unref(entry->key);
    g_free(entry);
}

/* The contribution stays where it is, so a rank that comes late still pairs up with it. */
static void on_deadline(void *arg)
{
    struct entry *entry = arg;
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    outcome_fn *done = entry->done;

    entry->done = NULL;
    waits_expire(entry->node, entry->key);
    done(entry->arg, &(struct outcome){STATUS_TIMEOUT, nothing, 0});
}

static void on_coordinator_reply(void *arg, const struct message *reply)
{
    const struct entry *entry = arg;
    struct fence_answer answer = relay_answer(reply);

    if (entry->node->cut_off)
        node_fail(entry->node, "%s", entry->node->cut_off);
    on_answer(arg, &answer);
}

static void blame_parent(void *arg)
{
    struct node *node = arg;
    const char *trouble = peers_trouble(node, collect_parent(node));

    if (trouble)
        node_fail(node, "%s", trouble);
}

/* The ranks are left waiting: an error from their fence would hide the cause. */
static void on_parent_reply(void *arg, const struct message *reply)
{
    struct climb *climb = arg;
    struct fence_answer answer = relay_answer(reply);

    if (reply->status == STATUS_OK)
        fence_round_answer(climb->round, &answer);
    else
        timer_start(climb->node->collects->blame, BLAME_MILLISECONDS);
    if (!reply->remaining)
        g_free(climb);
}

static void on_parent_reached(void *arg, struct link *link)
{
    const struct climb *climb = arg;

    link_call(link, MESSAGE_COLLECT, relay_args(fence_round_key(climb->round), true),
              fence_round_pieces(climb->round), on_parent_reply, arg);
}

static void on_full(void *arg, struct fence_round *round)
{
    struct node *node = arg;

    if (node->step.node == 0) {
        fence_round_conclude(round, 0);
        return;
    }
    struct climb *climb = g_new(struct climb, 1);
    *climb = (struct climb){node, round};
    peers_reach(node, collect_parent(node), on_parent_reached, climb);
}

static int64_t count_missing(void *arg, const struct fence_round *round)
{
    const struct node *node = arg;

    return 1 +
           (int64_t)fence_tree_children(node->step.node, map_node_count(node->step.map),
                                        node->collects->fanout) -
           fence_round_size(round);
}

struct collects *collects_create(struct node *node)
{
    static const struct fence_ops ops = {count_missing, on_full};
    struct collects *collects = g_new0(struct collects, 1);

    collects->tree = fence_create(&ops, node);
    collects->fanout = setting_number(handoff_setting(SETTING_FANOUT));
    collects->blame = timer_new(node->loop, blame_parent, node);
    return collects;
}

static void ignore_link(void *arg, struct link *link)
{
    (void)arg, (void)link;
}

/* The link to the parent comes up while the first rank is still busy with its init. */
void collect_prepare(struct node *node)
{
    if (node->collects->prepared)
        return;
    node->collects->prepared = true;
    if (node->step.node != 0 && !node->step.survive)
        peers_reach(node, collect_parent(node), ignore_link, NULL);
}

GBytes *collect_key(struct node *node, const struct collective *collective)
{
    GBytes **common = &node->collects->whole_step[collective->kind];

    if (collective->member_count || (collective->tag && *collective->tag))
        return key_create(collective, node->step.name, node->step.size);
    if (!*common)
        *common = key_create(collective, node->step.name, node->step.size);
    return g_bytes_ref(*common);
}

static bool is_foreign(const struct step *step, const struct collective *collective)
{
    for (size_t i = 0; i < collective->member_count; i++)
        if (strcmp(collective->members[i].job, step->name) != 0)
            return true;
    return false;
}

static bool is_local(const struct step *step, const struct collective *collective)
{
    for (size_t i = 0; i < collective->member_count; i++) {
        uint32_t rank = collective->members[i].rank;

        if (rank >= step->size || map_node_of(step->map, rank) != step->node)
            return false;
    }
    return collective->member_count || step->task_count == step->size;
}

void collect_begin(struct host *host, const struct collective *collective, GBytes *data,
                   outcome_fn *done, void *arg)
{
    struct node *node = node_of(host);
    struct entry *entry = g_new(struct entry, 1);
    bool foreign = is_foreign(&node->step, collective);
    bool plain = !foreign && collective->kind != COLLECTIVE_GROUP_CONSTRUCT;

    *entry = (struct entry){node, collect_key(node, collective), .done = done, .arg = arg};
    node->social |= foreign;
    if (collective->timeout) {
        entry->deadline = timer_new(node->loop, on_deadline, entry);
        timer_start(entry->deadline, collective->timeout * 1000ULL);
    }
    if (plain && is_local(&node->step, collective)) {
        g_autoptr(GBytes) own = data ? g_bytes_ref(data) : g_bytes_new(NULL, 0);
        on_answer(entry, &(struct fence_answer){STATUS_OK, own, 0, 0});
    } else if (plain && !node->step.survive &&
               (!collective->member_count || key_is_whole_step(entry->key))) {
        entry->rounds = &node->tree_rounds;
        fence_join(node->collects->tree, entry->key, FENCE_SELF, data, on_answer, entry);
    } else {
        g_autoptr(GPtrArray) pieces = g_ptr_array_new();
        if (data)
            g_ptr_array_add(pieces, data);
        entry->rounds = &node->other_rounds;
        link_call(node->coordinator, MESSAGE_COLLECT, relay_args(entry->key, collective->collects),
                  pieces, on_coordinator_reply, entry);
    }
}

void collect_from_child(struct node *node, struct link *link, const struct message *message)
{
    relay_join(node->collects->tree, (uintptr_t)link, link, message);
}
