/* Rather than send a long result to every member's node, the coordinator sends it to one, with a
 * list of the others. Each node splits its list among the next, and answers when they have. Nothing
 * depends on its success: the coordinator itself serves the nodes that were missed. */
#include "server/node/node.h"

#include "common/base/handoff.h"

struct spreads {
    GHashTable *results; /* context -> GBytes */
    unsigned expected;
};

struct errand {
    struct request *request;
    uint64_t context;
    GBytes *data;
    GArray *missed;
    unsigned open;
};

/* Part of an errand's list. Its first node serves the others. */
struct branch {
    struct errand *errand;
    const uint32_t *nodes;
    size_t count;
};

struct spreads *spreads_create(void)
{
    struct spreads *spreads = g_new0(struct spreads, 1);

    spreads->results =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_bytes_unref);
    return spreads;
}

void spread_expect(struct node *node)
{
    node->spreads->expected++;
}

GBytes *spread_claim(struct node *node, uint64_t context)
{
    GBytes *result = g_hash_table_lookup(node->spreads->results, &context);

    if (result)
        g_bytes_ref(result);
    g_hash_table_remove(node->spreads->results, &context);
    /* Any that are left came after the coordinator had given up on them. */
    if (--node->spreads->expected == 0)
        g_hash_table_remove_all(node->spreads->results);
    return result;
}

static void settle(struct errand *errand)
{
    if (--errand->open)
        return;
    request_reply(
        errand->request, STATUS_OK,
        variant_numbers((const uint32_t *)(void *)errand->missed->data, errand->missed->len),
        nullptr);
    g_array_unref(errand->missed);
    g_bytes_unref(errand->data);
    g_free(errand);
}

static void on_reply(void *arg, const struct message *reply)
{
    g_autofree struct branch *branch = arg;
    const uint32_t *missed = branch->nodes;
    size_t count = branch->count;

    if (reply->status == STATUS_OK)
        missed = g_variant_get_fixed_array(reply->args, &count, sizeof *missed);
    g_array_append_vals(branch->errand->missed, missed, (guint)count);
    settle(branch->errand);
}

static void on_reached(void *arg, struct link *link)
{
    const struct branch *branch = arg;

    link_call(link, MESSAGE_SPREAD,
              g_variant_new("(t@au)", branch->errand->context,
                            variant_numbers(branch->nodes + 1, branch->count - 1)),
              branch->errand->data, on_reply, arg);
}

void spread_receive(struct node *node, struct link *link, const struct message *message)
{
    size_t count, fanout = setting_number(handoff_setting(SETTING_FANOUT));
    struct errand *errand = g_new(struct errand, 1);
    g_autoptr(GVariant) list = nullptr;

    *errand = (struct errand){.request = request_create(link, message),
                              .data = g_bytes_ref(message->data),
                              .missed = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                              .open = 1};
    g_variant_get(message->args, "(t@au)", &errand->context, &list);
    if (node->spreads->expected) {
        uint64_t *context = g_new(uint64_t, 1);

        *context = errand->context;
        g_hash_table_replace(node->spreads->results, context, g_bytes_ref(message->data));
    }
    /* The request keeps the list alive. */
    const uint32_t *nodes = g_variant_get_fixed_array(list, &count, sizeof *nodes);
    for (size_t ways = MIN(fanout, count); ways; ways--) {
        struct branch *branch = g_new(struct branch, 1);

        *branch = (struct branch){errand, nodes, count / ways};
        nodes += branch->count;
        count -= branch->count;
        errand->open++;
        peers_reach(node, *branch->nodes, on_reached, branch);
    }
    settle(errand);
}
