/* Contributions climb the tree of daemons, and the result comes down it, both in parts.
 *
 * The result descends only as fast as the children take it, and each part is freed once they and
 * this node have it. So a node that stores the parts as they come never holds the data twice. */
#include "server/node/node.h"

#include "common/base/handoff.h"
#include "mapping/map.h"

#include <malloc.h>

enum {
    /* A parent that has just ended refuses connections too, and then the coordinator knows better.
     */
    BLAME_MILLISECONDS = 2000,
    MOST_BACKLOG = 4 * 1024 * 1024,
    TRIM_AFTER = 8 * 1024 * 1024,
};

/* This node's own seat in a round. */
struct seat {
    struct node *node;
    fence_answer_fn *answer;
    void *arg;
};

/* Some of a round's result, which waits its turn. */
struct descent {
    struct fence_round *round;
    struct fence_load load;
    uint64_t later; /* bytes that have yet to come from the parent */
};

struct tree {
    struct fence *fence;
    uint32_t fanout;
    GHashTable *children; /* link -> the pieces that it has sent ahead of its next contribution */
    struct link *parent;
    struct timer *blame;
    GQueue descents;
    struct seat *finishing; /* it waits for the children's last parts to be sent */
    GBytes *last_part;
    GBytes *key; /* of the latest climb, and the same as arguments */
    GVariant *args;
    uint64_t untrimmed;
    bool prepared, descending, paused;
};

struct climb {
    struct node *node;
    struct fence_round *round;
};

uint32_t tree_parent(const struct node *node)
{
    return node->step.node ? fence_tree_parent(node->step.node, node->tree->fanout) : UINT32_MAX;
}

static void descend(void *arg);

static bool children_lag(struct node *node, size_t limit)
{
    GHashTableIter children;
    void *link;

    g_hash_table_iter_init(&children, node->tree->children);
    while (g_hash_table_iter_next(&children, &link, nullptr))
        if (link_is_behind(link, limit, descend, node))
            return true;
    return false;
}

/* The daemon ends with its tasks, so they must not go on while it still owes its children data. */
static void on_own_answer(void *arg, const struct fence_answer *answer)
{
    struct seat *seat = arg;

    if (answer->remaining) {
        seat->answer(seat->arg, answer);
        return;
    }
    seat->node->tree->finishing = seat;
    seat->node->tree->last_part = g_bytes_ref(answer->data);
}

static void finish(struct tree *tree)
{
    g_autofree struct seat *seat = g_steal_pointer(&tree->finishing);
    g_autoptr(GBytes) part = g_steal_pointer(&tree->last_part);

    seat->answer(seat->arg, &(struct fence_answer){STATUS_OK, part, 0, 0});
}

static void pass_part(struct tree *tree)
{
    struct descent *descent = g_queue_peek_head(&tree->descents);
    g_autoptr(GBytes) part = fence_load_cut(&descent->load);

    fence_round_answer(
        descent->round,
        &(struct fence_answer){STATUS_OK, part, descent->load.size + descent->later, 0});
    if (!descent->load.size)
        g_free(g_queue_pop_head(&tree->descents));
    /* The data moves from the heap to shared memory, so the heap would not use its space again. */
    tree->untrimmed += g_bytes_get_size(part);
    if (tree->untrimmed > TRIM_AFTER) {
        tree->untrimmed = 0;
        malloc_trim(0);
    }
}

static void descend(void *arg)
{
    struct node *node = arg;
    struct tree *tree = node->tree;

    if (tree->descending)
        return;
    tree->descending = true;
    while ((tree->finishing || tree->descents.head) &&
           !children_lag(node, tree->finishing ? 0 : MOST_BACKLOG))
        (tree->finishing ? finish : pass_part)(tree);
    tree->descending = false;
    if (tree->paused != (tree->descents.length > 0))
        link_set_paused(tree->parent, tree->paused = !tree->paused);
}

static void add_descent(struct node *node, struct descent descent)
{
    struct descent *kept = g_new(struct descent, 1);

    *kept = descent;
    g_queue_push_tail(&node->tree->descents, kept);
    descend(node);
}

static void blame_parent(void *arg)
{
    struct node *node = arg;
    const char *trouble = peers_trouble(node, tree_parent(node));

    if (trouble)
        node_fail(node, "%s", trouble);
}

/* On failure the ranks are left waiting: an error from their fence would hide the cause. */
static void on_parent_reply(void *arg, const struct message *reply)
{
    struct climb *climb = arg;
    struct descent descent = {.round = climb->round, .later = reply->remaining};

    if (reply->status == STATUS_OK) {
        fence_load_add(&descent.load, reply->data);
        add_descent(climb->node, descent);
    } else {
        timer_start(climb->node->tree->blame, BLAME_MILLISECONDS);
    }
    if (!reply->remaining)
        g_free(climb);
}

static GVariant *args_for(struct tree *tree, GBytes *key)
{
    if (tree->key && g_bytes_equal(key, tree->key))
        return tree->args;
    g_bytes_unref(tree->key);
    g_clear_pointer(&tree->args, g_variant_unref);
    tree->key = g_bytes_ref(key);
    return tree->args = g_variant_ref_sink(variant_key(key));
}

static void on_parent_reached(void *arg, struct link *link)
{
    const struct climb *climb = arg;
    struct fence_load load = fence_round_unload(climb->round);

    climb->node->tree->parent = link;
    while (load.size > FENCE_PART_SIZE) {
        g_autoptr(GBytes) part = fence_load_cut(&load);

        link_send_data(link, MESSAGE_PIECE, part);
    }
    g_autoptr(GBytes) last = fence_load_cut(&load);
    link_call(link, MESSAGE_CLIMB, args_for(climb->node->tree, fence_round_key(climb->round)), last,
              on_parent_reply, arg);
}

static void on_full(void *arg, struct fence_round *round)
{
    struct node *node = arg;

    if (node->step.node == 0) {
        add_descent(node, (struct descent){round, fence_round_unload(round), 0});
        return;
    }
    struct climb *climb = g_new(struct climb, 1);
    *climb = (struct climb){node, round};
    peers_reach(node, tree_parent(node), on_parent_reached, climb);
}

static int64_t count_missing(void *arg, const struct fence_round *round)
{
    const struct node *node = arg;
    int64_t children =
        fence_tree_children(node->step.node, map_node_count(node->step.map), node->tree->fanout);

    return MAX(1 + children - fence_round_size(round), 0);
}

struct tree *tree_create(struct node *node)
{
    static const struct fence_ops ops = {count_missing, on_full};
    struct tree *tree = g_new0(struct tree, 1);

    tree->fence = fence_create(&ops, node);
    tree->fanout = setting_number(handoff_setting(SETTING_FANOUT));
    tree->children =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref);
    tree->blame = timer_new(node->loop, blame_parent, node);
    return tree;
}

static void ignore_link(void *, struct link *)
{
}

/* The link to the parent comes up while the first rank is still busy with its init. */
void tree_prepare(struct node *node)
{
    if (node->tree->prepared)
        return;
    node->tree->prepared = true;
    if (node->step.node != 0 && !node->step.survive)
        peers_reach(node, tree_parent(node), ignore_link, nullptr);
}

void tree_join(struct node *node, GBytes *key, GBytes *data, fence_answer_fn *answer, void *arg)
{
    struct seat *seat = g_new(struct seat, 1);

    *seat = (struct seat){node, answer, arg};
    fence_join(node->tree->fence, key, FENCE_SELF, data, on_own_answer, seat);
}

static void answer_child(void *request, const struct fence_answer *answer)
{
    request_reply_part(request, &(struct message){.status = answer->status,
                                                  .remaining = answer->remaining,
                                                  .data = answer->data});
}

void tree_receive(struct node *node, struct link *child, const struct message *message)
{
    GPtrArray *pieces = g_hash_table_lookup(node->tree->children, child);

    if (!pieces) {
        pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
        g_hash_table_insert(node->tree->children, child, pieces);
    }
    g_ptr_array_add(pieces, g_bytes_ref(message->data));
    if (message->type == MESSAGE_PIECE)
        return;
    /* Nothing descends until the round alone holds the pieces. */
    g_autoptr(GBytes) key = g_variant_get_data_as_bytes(message->args);
    node->tree->descending = true;
    fence_join_pieces(node->tree->fence, key, (uintptr_t)child, (GBytes *const *)pieces->pdata,
                      pieces->len, answer_child, request_create(child, message));
    g_ptr_array_set_size(pieces, 0);
    node->tree->descending = false;
    descend(node);
}

bool tree_forget(struct node *node, struct link *link)
{
    bool was_child = g_hash_table_remove(node->tree->children, link);

    descend(node);
    return was_child;
}
