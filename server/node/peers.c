#include "server/node/node.h"

#include "common/base/handoff.h"
#include "mapping/map.h"
#include "server/door.h"

#include <string.h>

struct peers {
    struct door *door;
    GHashTable *others; /* node -> struct peer, for those that this node has called */
    bool lost_tree;
};

struct peer {
    struct node *node;
    uint32_t index;
    GArray *waiting; /* struct caller, until its address is known */
    struct link *link;
    char *address, *trouble;
};

struct caller {
    peer_fn *reached;
    void *arg;
};

struct peers *peers_create(void)
{
    struct peers *peers = g_new0(struct peers, 1);

    peers->others = g_hash_table_new(nullptr, nullptr);
    return peers;
}

static void on_message(void *arg, struct link *link, const struct message *message)
{
    struct node *node = arg;

    if (message->type == MESSAGE_FETCH)
        fetch_serve(node, link, message);
    else if (message->type == MESSAGE_CLIMB || message->type == MESSAGE_PIECE)
        tree_receive(node, link, message);
    else if (message->type == MESSAGE_SPREAD)
        spread_receive(node, link, message);
}

static void on_caller_closed(void *arg, struct link *link, enum link_end, const char *)
{
    struct node *node = arg;

    node->peers->lost_tree |= tree_forget(node, link);
}

void peers_listen(struct node *node)
{
    static const struct link_ops ops = {on_message, on_caller_closed};

    if (node->listener >= 0)
        node->peers->door =
            door_create(node->loop, node->listener,
                        &(struct door_config){node->secret, node->step.node,
                                              map_node_count(node->step.map), &ops, node, nullptr});
}

static void on_callee_message(void *arg, struct link *link, const struct message *message)
{
    const struct peer *peer = arg;

    on_message(peer->node, link, message);
}

static void on_callee_closed(void *arg, struct link *, enum link_end end, const char *reason)
{
    struct peer *peer = arg;
    struct node *node = peer->node;

    node->peers->lost_tree |= peer->index == tree_parent(node);
    if (end != LINK_CLOSED)
        peer->trouble =
            g_strdup_printf("%s cannot reach %s at %s: %s", node->step.hostname,
                            map_node_name(node->step.map, peer->index), peer->address, reason);
}

static bool is_loopback(const char *address)
{
    return g_str_has_prefix(address, "127.") || strcmp(address, "::1") == 0;
}

static void on_located(void *arg, const struct message *reply)
{
    static const struct link_ops ops = {on_callee_message, on_callee_closed};
    struct peer *peer = arg;
    struct node *node = peer->node;
    const char *host, *name = map_node_name(node->step.map, peer->index);
    uint16_t port;

    g_variant_get(reply->args, "(^&ayq)", &host, &port);
    /* That node shares the coordinator's host, which this one knows by a better address. */
    if (is_loopback(host))
        host = handoff_get(HANDOFF_HOST);
    if (node->cut_off) {
        peer->trouble = g_strdup(node->cut_off);
    } else if (reply->status == STATUS_OK && !port) {
        peer->trouble = g_strdup_printf("the daemon on %s found no free port%s%s", name,
                                        *handoff_setting(SETTING_PORTS) ? " in " : "",
                                        handoff_setting(SETTING_PORTS));
    } else if (reply->status == STATUS_OK) {
        peer->address = g_strdup_printf("%s port %u", host, port);
        peer->link = link_dial(node->loop, host, port, node->secret, peer->index, &ops, peer);
    }
    g_autoptr(GArray) waiting = g_steal_pointer(&peer->waiting);
    for (guint i = 0; i < waiting->len; i++) {
        const struct caller *caller = &g_array_index(waiting, struct caller, i);
        caller->reached(caller->arg, peer->link);
    }
}

void peers_reach(struct node *node, uint32_t other, peer_fn *reached, void *arg)
{
    struct peer *peer = g_hash_table_lookup(node->peers->others, GUINT_TO_POINTER(other));
    struct caller caller = {reached, arg};

    if (peer && peer->waiting) {
        g_array_append_val(peer->waiting, caller);
    } else if (peer) {
        reached(arg, peer->link);
    } else {
        peer = g_new(struct peer, 1);
        *peer = (struct peer){node, other, .waiting = g_array_new(FALSE, FALSE, sizeof caller)};
        g_array_append_val(peer->waiting, caller);
        g_hash_table_insert(node->peers->others, GUINT_TO_POINTER(other), peer);
        link_call(node->coordinator, MESSAGE_LOCATE, g_variant_new_uint32(other), nullptr,
                  on_located, peer);
    }
}

const char *peers_trouble(const struct node *node, uint32_t other)
{
    const struct peer *peer = g_hash_table_lookup(node->peers->others, GUINT_TO_POINTER(other));

    return peer ? peer->trouble : nullptr;
}

bool peers_lost_tree(const struct node *node)
{
    return node->peers->lost_tree;
}

void peers_set_urgent(struct node *node, bool urgent)
{
    const struct peer *parent =
        g_hash_table_lookup(node->peers->others, GUINT_TO_POINTER(tree_parent(node)));

    link_set_urgent(node->coordinator, urgent);
    if (parent)
        link_set_urgent(parent->link, urgent);
}
