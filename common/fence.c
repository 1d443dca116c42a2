#include "common/fence.h"

enum {
    FEW_PARTIES = 32 /* it is quicker to look through so many than to keep them in a set */
};

struct fence {
    const struct fence_ops *ops;
    void *arg;
    GHashTable *gathering;     /* key -> GQueue of the rounds that are not yet full, oldest first */
    GQueue rounds;             /* all of them */
    struct fence_round *spare; /* the last that ended, emptied for the next */
};

struct party {
    uintptr_t id;
    fence_answer_fn *answer;
    void *arg;
};

struct fence_round {
    struct fence *fence;
    GList in_fence;
    GBytes *key;
    GArray *parties;
    GHashTable *later; /* the ids of those past FEW_PARTIES, if there are any */
    GPtrArray *pieces;
    int64_t missing;
};

struct fence *fence_create(const struct fence_ops *ops, void *arg)
{
    struct fence *fence = g_new0(struct fence, 1);

    fence->ops = ops;
    fence->arg = arg;
    fence->gathering = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_queue_free);
    return fence;
}

static struct fence_round *round_create(struct fence *fence, GBytes *key)
{
    struct fence_round *round = g_steal_pointer(&fence->spare);

    if (!round) {
        round = g_new(struct fence_round, 1);
        *round = (struct fence_round){
            .fence = fence,
            .in_fence = {.data = round},
            .parties = g_array_new(FALSE, FALSE, sizeof(struct party)),
            .pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        };
    }
    round->key = g_bytes_ref(key);
    g_queue_push_tail_link(&fence->rounds, &round->in_fence);
    return round;
}

static void round_free(struct fence_round *round)
{
    g_array_unref(round->parties);
    g_ptr_array_unref(round->pieces);
    g_free(round);
}

static void round_destroy(struct fence_round *round)
{
    struct fence *fence = round->fence;

    g_queue_unlink(&fence->rounds, &round->in_fence);
    g_bytes_unref(round->key);
    g_clear_pointer(&round->later, g_hash_table_unref);
    g_array_set_size(round->parties, 0);
    g_clear_pointer(&fence->spare, round_free);
    fence->spare = round;
}

void fence_destroy(struct fence *fence)
{
    if (!fence)
        return;
    while (fence->rounds.head)
        round_destroy(fence->rounds.head->data);
    g_clear_pointer(&fence->spare, round_free);
    g_hash_table_unref(fence->gathering);
    g_free(fence);
}

static void stop_gathering(struct fence_round *round)
{
    GQueue *queue = g_hash_table_lookup(round->fence->gathering, round->key);

    g_queue_remove(queue, round);
    if (g_queue_is_empty(queue))
        g_hash_table_remove(round->fence->gathering, round->key);
}

static void hand_over(struct fence_round *round)
{
    if (round->missing == 0) {
        round->fence->ops->full(round->fence->arg, round);
        return;
    }
    g_autoptr(GBytes) nothing = g_bytes_new(nullptr, 0);
    fence_round_answer(round, &(struct fence_answer){STATUS_UNREACHABLE, nothing, 0, 0});
}

static const struct party *party_at(const struct fence_round *round, uint32_t index)
{
    return &g_array_index(round->parties, struct party, index);
}

static void add_party(struct fence_round *round, struct party party)
{
    g_array_append_val(round->parties, party);
    if (round->parties->len <= FEW_PARTIES)
        return;
    if (!round->later)
        round->later = g_hash_table_new(nullptr, nullptr);
    g_hash_table_add(round->later, GSIZE_TO_POINTER(party.id));
}

void fence_join(struct fence *fence, GBytes *key, uintptr_t party, GBytes *data,
                fence_answer_fn *answer, void *arg)
{
    fence_join_pieces(fence, key, party, &data, data != nullptr, answer, arg);
}

void fence_join_pieces(struct fence *fence, GBytes *key, uintptr_t party, GBytes *const *pieces,
                       size_t count, fence_answer_fn *answer, void *arg)
{
    GQueue *queue = fence->rounds.head ? g_hash_table_lookup(fence->gathering, key) : nullptr;
    GList *at = queue ? queue->head : nullptr;
    while (at && fence_round_has(at->data, party))
        at = at->next;
    struct fence_round *round = at ? at->data : round_create(fence, key);

    add_party(round, (struct party){party, answer, arg});
    for (size_t i = 0; i < count; i++)
        if (g_bytes_get_size(pieces[i]))
            g_ptr_array_add(round->pieces, g_bytes_ref(pieces[i]));
    /* Counting down is cheap, but the last word is the owner's. */
    if (!at || --round->missing <= 0)
        round->missing = fence->ops->missing(fence->arg, round);
    if (round->missing <= 0) {
        if (at)
            stop_gathering(round);
        hand_over(round);
    } else if (!at) {
        if (!queue)
            g_hash_table_insert(fence->gathering, g_bytes_ref(key), queue = g_queue_new());
        g_queue_push_tail(queue, round);
    }
}

void fence_recount(struct fence *fence)
{
    g_autoptr(GPtrArray) settled = g_ptr_array_new();

    for (GList *at = fence->rounds.head; at; at = at->next) {
        struct fence_round *round = at->data;

        if (round->missing > 0 && (round->missing = fence->ops->missing(fence->arg, round)) <= 0) {
            stop_gathering(round);
            g_ptr_array_add(settled, round);
        }
    }
    for (guint i = 0; i < settled->len; i++)
        hand_over(settled->pdata[i]);
}

GBytes *fence_round_key(const struct fence_round *round)
{
    return round->key;
}

void *fence_round_first(const struct fence_round *round)
{
    return party_at(round, 0)->arg;
}

bool fence_round_has(const struct fence_round *round, uintptr_t party)
{
    for (guint i = 0; i < MIN(round->parties->len, FEW_PARTIES); i++)
        if (party_at(round, i)->id == party)
            return true;
    return round->later && g_hash_table_contains(round->later, GSIZE_TO_POINTER(party));
}

uint32_t fence_round_size(const struct fence_round *round)
{
    return round->parties->len;
}

const GPtrArray *fence_round_pieces(const struct fence_round *round)
{
    return round->pieces;
}

uintptr_t fence_round_party(const struct fence_round *round, uint32_t index)
{
    return party_at(round, index)->id;
}

void fence_round_answer(struct fence_round *round, const struct fence_answer *answer)
{
    const struct party *self = nullptr;

    g_ptr_array_set_size(round->pieces, 0);
    for (guint i = 0; i < round->parties->len; i++) {
        const struct party *party = party_at(round, i);

        if (party->id == FENCE_SELF)
            self = party;
        else
            party->answer(party->arg, answer);
    }
    if (self)
        self->answer(self->arg, answer);
    if (!answer->remaining)
        round_destroy(round);
}

void fence_load_add(struct fence_load *load, GBytes *piece)
{
    g_queue_push_tail(&load->pieces, g_bytes_ref(piece));
    load->size += g_bytes_get_size(piece);
}

/* Takes up to `most` bytes of the first piece, without copying them. */
static GBytes *take_front(struct fence_load *load, size_t most)
{
    g_autoptr(GBytes) piece = g_queue_pop_head(&load->pieces);
    size_t length = g_bytes_get_size(piece);

    load->size -= MIN(length, most);
    if (length <= most)
        return g_steal_pointer(&piece);
    g_queue_push_head(&load->pieces, g_bytes_new_from_bytes(piece, most, length - most));
    return g_bytes_new_from_bytes(piece, 0, most);
}

GBytes *fence_load_cut(struct fence_load *load)
{
    guint length = (guint)MIN(load->size, FENCE_PART_SIZE);

    if (load->pieces.head && g_bytes_get_size(load->pieces.head->data) >= length)
        return take_front(load, length);
    GByteArray *part = g_byte_array_sized_new(length);
    while (part->len < length) {
        g_autoptr(GBytes) piece = take_front(load, length - part->len);

        g_byte_array_append(part, g_bytes_get_data(piece, nullptr), (guint)g_bytes_get_size(piece));
    }
    return g_byte_array_free_to_bytes(part);
}

struct fence_load fence_round_unload(struct fence_round *round)
{
    struct fence_load load = {};

    for (guint i = 0; i < round->pieces->len; i++)
        fence_load_add(&load, round->pieces->pdata[i]);
    g_ptr_array_set_size(round->pieces, 0);
    return load;
}

void fence_round_conclude(struct fence_round *round, uint64_t context)
{
    struct fence_load load = fence_round_unload(round);

    do {
        g_autoptr(GBytes) part = fence_load_cut(&load);

        fence_round_answer(round, &(struct fence_answer){STATUS_OK, part, load.size, context});
    } while (load.size);
}

GBytes *fence_assemble(GByteArray **partial, const struct fence_answer *answer)
{
    size_t length;
    const guint8 *bytes = g_bytes_get_data(answer->data, &length);

    if (!*partial && !answer->remaining)
        return g_bytes_ref(answer->data);
    if (!*partial)
        *partial = g_byte_array_sized_new((guint)(length + answer->remaining));
    g_byte_array_append(*partial, bytes, (guint)length);
    return answer->remaining ? nullptr : g_byte_array_free_to_bytes(g_steal_pointer(partial));
}

uint32_t fence_tree_parent(uint32_t node, uint32_t fanout)
{
    return (node - 1) / fanout;
}

uint32_t fence_tree_children(uint32_t node, uint32_t node_count, uint32_t fanout)
{
    uint64_t first = (uint64_t)node * fanout + 1;

    return first >= node_count ? 0 : (uint32_t)MIN(fanout, node_count - first);
}

uint64_t fence_first_context(const char *owner)
{
    return (uint64_t)(g_str_hash(owner) & G_MAXINT32) << 32;
}
