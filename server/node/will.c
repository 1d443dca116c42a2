/* Slurm kills a daemon with its tasks, so it leaves the coordinator whatever data other nodes may
 * still fetch. The ranks' data goes together, so that the coordinator's messages follow the nodes,
 * except for what a protocol does not have at hand. */
#include "server/node/node.h"

enum {
    ENOUGH_TO_SEND = 1024 * 1024
};

struct will {
    struct node *node;
    unsigned open;     /* answers that protocols and the coordinator owe */
    bool gathering;    /* an answer that comes later goes alone */
    GPtrArray *items;  /* what the next message is to say */
    GPtrArray *pieces; /* and their data */
    size_t size;
    status_fn *done;
    void *arg;
};

struct bequest {
    struct will *will;
    const char *protocol;
    uint32_t rank;
};

static void settle(struct will *will)
{
    if (--will->open)
        return;
    will->node->bequests--;
    if (will->done)
        will->done(will->arg, STATUS_OK);
    g_ptr_array_unref(will->items);
    g_ptr_array_unref(will->pieces);
    g_free(will);
}

static void on_received(void *will, const struct message *)
{
    settle(will);
}

static void send_items(struct will *will)
{
    if (!will->items->len)
        return;
    GVariant *items =
        g_variant_new_array(nullptr, (GVariant *const *)will->items->pdata, will->items->len);

    will->open++;
    link_call_pieces(will->node->coordinator, MESSAGE_LEGACY, items,
                     (GBytes *const *)will->pieces->pdata, will->pieces->len, on_received, will);
    g_ptr_array_set_size(will->items, 0);
    g_ptr_array_set_size(will->pieces, 0);
    will->size = 0;
}

static void on_bequest(void *arg, const struct outcome *outcome)
{
    g_autofree struct bequest *bequest = arg;
    struct will *will = bequest->will;

    if (outcome->status == STATUS_OK) {
        size_t length = g_bytes_get_size(outcome->data);

        g_ptr_array_add(will->items, g_variant_new("(^ayuu)", bequest->protocol, bequest->rank,
                                                   (uint32_t)length));
        g_ptr_array_add(will->pieces, g_bytes_ref(outcome->data));
        will->size += length;
    }
    if (!will->gathering || will->size >= ENOUGH_TO_SEND)
        send_items(will);
    settle(will);
}

void will_make(struct node *node, status_fn *done, void *arg)
{
    const struct step *step = &node->step;
    bool wanted = node->started && (node->social || step->task_count < step->size);
    struct will *will = g_new(struct will, 1);

    *will = (struct will){.node = node,
                          .open = 1,
                          .gathering = true,
                          .items = g_ptr_array_new(),
                          .pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                          .done = done,
                          .arg = arg};
    node->bequests++;
    for (const struct served *at = node->served; wanted && at < node->served + PROTOCOL_COUNT;
         at++) {
        for (uint32_t i = 0; at->protocol->bequeath && i < step->task_count; i++) {
            struct bequest *bequest = g_new(struct bequest, 1);

            *bequest = (struct bequest){will, at->protocol->name, step->tasks[i].rank};
            will->open++;
            at->protocol->bequeath(at->self, i, node->social, on_bequest, bequest);
        }
    }
    will->gathering = false;
    send_items(will);
    settle(will);
}
