/* Steps are connected from a spawn or a connect until they disconnect, and while they are, the
 * failure of one ends the other. */
#include "server/broker/broker.h"

#include "common/key.h"
#include "server/greeting.h"
#include "server/relay.h"

struct tie {
    unsigned connects;
    bool by_birth;
};

static struct tie *tie_to(struct guest *guest, struct guest *other)
{
    struct tie *tie = g_hash_table_lookup(guest->ties, other);

    if (!tie)
        g_hash_table_insert(guest->ties, other, tie = g_new0(struct tie, 1));
    return tie;
}

void ties_adopt(struct guest *parent, struct guest *child)
{
    /* A quick child may have connected and disconnected already. */
    if (!g_hash_table_contains(parent->ties, child))
        tie_to(parent, child)->by_birth = tie_to(child, parent)->by_birth = true;
}

static void update_ties(struct broker *broker, GBytes *key, bool collects)
{
    g_auto(GStrv) jobs = key_jobs(key);
    enum collective_kind kind = key_kind(key);

    for (char **one = jobs; *one; one++) {
        for (char **another = jobs; *another; another++) {
            struct guest *guest = g_hash_table_lookup(broker->guests, *one);
            struct guest *other = g_hash_table_lookup(broker->guests, *another);

            if (!guest || !other || guest == other)
                continue;
            /* Open MPI disconnects with a plain fence. */
            bool parting =
                kind == COLLECTIVE_DISCONNECT || (kind == COLLECTIVE_PMIX_FENCE && !collects &&
                                                  (guest->open_mpi || other->open_mpi));
            if (kind == COLLECTIVE_CONNECT)
                tie_to(guest, other)->connects++;
            else if (parting)
                *tie_to(guest, other) =
                    (struct tie){MAX(tie_to(guest, other)->connects, 1) - 1, false};
        }
    }
}

static int64_t count_missing(void *arg, const struct fence_round *round)
{
    const struct broker *broker = arg;
    g_auto(GStrv) jobs = key_jobs(fence_round_key(round));
    int64_t missing = 0;

    for (char **job = jobs; *job; job++) {
        const struct guest *guest = g_hash_table_lookup(broker->guests, *job);

        if (guest && fence_round_has(round, (uintptr_t)guest))
            continue;
        if (guest && !guest->ended)
            missing++;
        else if (key_kind(fence_round_key(round)) != COLLECTIVE_DISCONNECT)
            return -1;
    }
    return missing;
}

static void on_full(void *arg, struct fence_round *round)
{
    struct broker *broker = arg;
    GBytes *key = fence_round_key(round);

    update_ties(broker, key, g_hash_table_remove(broker->collecting, key));
    fence_round_conclude(round, ++broker->last_context);
}

void ties_start(struct broker *broker)
{
    static const struct fence_ops ops = {count_missing, on_full};
    g_autofree char *unique = secret_create();

    broker->fence = fence_create(&ops, broker);
    broker->collecting =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    broker->last_context = fence_first_context(unique);
}

void ties_collect(struct guest *guest, struct request *request, GBytes *data)
{
    const struct message collect = {.args = request_args(request)};
    g_autoptr(GBytes) key = relay_key(&collect);

    if (relay_collects(&collect))
        g_hash_table_add(guest->broker->collecting, g_bytes_ref(key));
    fence_join(guest->broker->fence, key, (uintptr_t)guest, data, relay_reply, request);
}

void ties_collapse(struct guest *guest)
{
    GHashTableIter ties;
    void *other, *value;

    g_hash_table_iter_init(&ties, guest->ties);
    while (g_hash_table_iter_next(&ties, &other, &value)) {
        const struct tie *tie = value;

        if (tie->connects || tie->by_birth)
            link_send(((struct guest *)other)->link, MESSAGE_COLLAPSED,
                      g_variant_new_bytestring(guest->step));
    }
}

void ties_leave(struct guest *guest)
{
    GHashTableIter ties;
    void *other;

    g_hash_table_iter_init(&ties, guest->ties);
    while (g_hash_table_iter_next(&ties, &other, nullptr))
        g_hash_table_remove(((struct guest *)other)->ties, guest);
    g_hash_table_unref(guest->ties);
    fence_recount(guest->broker->fence);
}
