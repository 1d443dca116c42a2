/* Whole-step fences travel a tree of node daemons. All other collectives go to the coordinator,
 * which knows where their members are, and so does every collective of a step that is to survive
 * failures, since a tree does not survive the loss of a node. */
#include "server/node/node.h"

#include "common/key.h"
#include "mapping/map.h"
#include "server/relay.h"

#include <string.h>

/* This node's own part in one collective. */
struct entry {
    struct node *node;
    GBytes *key;
    GByteArray *partial;
    uint32_t *rounds; /* the counter for its route, if any */
    struct timer *deadline;
    outcome_fn *done; /* NULL once it has timed out */
    void *arg;
    void (*take_part)(void *arg, GBytes *part);
    uint32_t turn; /* if it is timed */
    uint64_t bytes;
};

static void on_answer(void *arg, const struct fence_answer *answer)
{
    struct entry *entry = arg;

    entry->bytes += g_bytes_get_size(answer->data);
    if (answer->remaining && entry->take_part) {
        if (entry->done)
            entry->take_part(entry->arg, answer->data);
        return;
    }
    g_autoptr(GBytes) data = fence_assemble(&entry->partial, answer);
    if (!data)
        return;
    if (entry->turn)
        timing_mark(entry->node, MILESTONE_FENCE_OUT, entry->turn, entry->key, entry->bytes);
    if (entry->rounds)
        ++*entry->rounds;
    if (entry->done) {
        waits_conclude(entry->node, entry->key);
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
    outcome_fn *done = entry->done;

    entry->done = nullptr;
    waits_expire(entry->node, entry->key);
    outcome_empty(done, entry->arg, STATUS_TIMEOUT);
}

static void on_coordinator_reply(void *arg, const struct message *reply)
{
    const struct entry *entry = arg;
    struct fence_answer answer = relay_answer(reply);
    g_autoptr(GBytes) spread =
        reply->remaining ? nullptr : spread_claim(entry->node, answer.context);

    if (spread && !g_bytes_get_size(answer.data))
        answer.data = spread;
    if (entry->node->cut_off)
        node_fail(entry->node, "%s", entry->node->cut_off);
    on_answer(arg, &answer);
}

GBytes *collect_key(const struct node *node, const struct collective *collective)
{
    return key_create(collective, node->step.name, node->step.size);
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

    *entry = (struct entry){node, collect_key(node, collective), .done = done, .arg = arg,
                            .take_part = collective->take_part};
    entry->turn = timing_enter(node, entry->key);
    node->social |= foreign;
    if (collective->timeout) {
        entry->deadline = timer_new(node->loop, on_deadline, entry);
        timer_start(entry->deadline, collective->timeout * 1000ULL);
    }
    if (plain && is_local(&node->step, collective)) {
        g_autoptr(GBytes) own = data ? g_bytes_ref(data) : g_bytes_new(nullptr, 0);
        on_answer(entry, &(struct fence_answer){STATUS_OK, own, 0, 0});
    } else if (plain && !node->step.survive &&
               (!collective->member_count || key_is_whole_step(entry->key))) {
        entry->rounds = &node->tree_rounds;
        tree_join(node, entry->key, data, on_answer, entry);
    } else {
        entry->rounds = &node->other_rounds;
        spread_expect(node);
        link_call(node->coordinator, MESSAGE_COLLECT, relay_args(entry->key, collective->collects),
                  data, on_coordinator_reply, entry);
    }
}
