#include "server/coordinator/coordinator.h"

#include "common/base/handoff.h"
#include "common/key.h"
#include "server/relay.h"

#include <string.h>

enum {
    RECOUNT_MILLISECONDS = 20,
    SPREAD_ABOVE = 1024 * 1024, /* bytes that it saves, which must be worth new connections */
    SPREAD_MILLISECONDS = 5000, /* and one more for each KiB */
};

struct exchange {
    struct fence *fence;
    GHashTable *legacy;     /* "RANK PROTOCOL" -> GBytes */
    GHashTable *collecting; /* keys of rounds with other steps that are meant to carry data */
    uint64_t last_context;
    struct timer *recount;
};

struct party {
    struct site *site;
    struct request *request;
};

static bool can_join(const struct coordinator *coordinator, uint32_t rank)
{
    return !coordinator->survive || judge_fate(coordinator, rank) < FATE_NEVER_BEGAN;
}

static int64_t count_missing(void *arg, const struct fence_round *round)
{
    const struct coordinator *coordinator = arg;
    g_autoptr(GArray) members =
        key_ranks(fence_round_key(round), coordinator->name, coordinator->plan.size);
    g_autoptr(GHashTable) absent = g_hash_table_new(nullptr, nullptr);

    for (uint32_t i = 0; !members && i < coordinator->site_count; i++)
        if (!fence_round_has(round, i) &&
            (!coordinator->survive ||
             coordinator->sites[i].ended < map_node_size(coordinator->map, i)))
            g_hash_table_add(absent, &coordinator->sites[i]);
    for (guint i = 0; members && i < members->len; i++) {
        uint32_t rank = g_array_index(members, uint32_t, i);

        if (can_join(coordinator, rank) &&
            !fence_round_has(round, site_of(coordinator, rank)->index))
            g_hash_table_add(absent, site_of(coordinator, rank));
    }
    return g_hash_table_size(absent);
}

struct errand {
    struct fence_round *round;
    bool collects;
};

static void on_broker_reply(void *round, const struct message *reply)
{
    struct fence_answer answer = relay_answer(reply);

    fence_round_answer(round, &answer);
}

static void on_broker(void *arg, struct link *broker)
{
    g_autofree struct errand *errand = arg;
    const GPtrArray *pieces = fence_round_pieces(errand->round);

    link_call_pieces(broker, MESSAGE_COLLECT,
                     relay_args(fence_round_key(errand->round), errand->collects),
                     (GBytes *const *)pieces->pdata, pieces->len, on_broker_reply, errand->round);
}

/* A long result goes to one node, and from there to the others. They keep it until their calls are
 * answered, and the answer carries it only to those that it has missed. */
struct spread {
    struct coordinator *coordinator;
    struct fence_round *round; /* NULL once it is answered */
    uint64_t context;
    struct timer *deadline;
};

static void end_spread(void *arg)
{
    struct spread *spread = arg;

    g_clear_pointer(&spread->deadline, timer_free);
    if (spread->round)
        fence_round_conclude(g_steal_pointer(&spread->round), spread->context);
}

static void on_spread(void *arg, const struct message *reply)
{
    g_autofree struct spread *spread = arg;
    const struct coordinator *coordinator = spread->coordinator;
    size_t count;
    const uint32_t *missed = g_variant_get_fixed_array(reply->args, &count, sizeof *missed);

    if (spread->round && reply->status == STATUS_OK) {
        for (uint32_t i = 0; i < fence_round_size(spread->round); i++)
            coordinator->sites[fence_round_party(spread->round, i)].has_result = spread->context;
        for (size_t i = 0; i < count; i++)
            if (missed[i] < coordinator->site_count)
                coordinator->sites[missed[i]].has_result = 0;
    }
    end_spread(spread);
}

static void conclude(struct coordinator *coordinator, struct fence_round *round)
{
    const GPtrArray *pieces = fence_round_pieces(round);
    uint32_t fanout = setting_number(handoff_setting(SETTING_FANOUT)), count = 0;
    g_autofree uint32_t *nodes = g_new(uint32_t, fence_round_size(round));
    uint64_t size = 0, context = ++coordinator->exchange->last_context;

    for (guint i = 0; i < pieces->len; i++)
        size += g_bytes_get_size(pieces->pdata[i]);
    for (uint32_t i = 0; size && i < coordinator->site_count; i++)
        if (fence_round_has(round, i) && !coordinator->sites[i].lost)
            nodes[count++] = i;
    if (count <= fanout || (count - fanout) * size <= SPREAD_ABOVE || size > MESSAGE_MOST_DATA) {
        fence_round_conclude(round, context);
        return;
    }
    struct spread *spread = g_new(struct spread, 1);
    *spread = (struct spread){coordinator, round, context,
                              timer_new(coordinator->loop, end_spread, spread)};
    timer_start(spread->deadline, SPREAD_MILLISECONDS + size / 1024);
    link_call_pieces(coordinator->sites[*nodes].link, MESSAGE_SPREAD,
                     g_variant_new("(t@au)", context, variant_numbers(nodes + 1, count - 1)),
                     (GBytes *const *)pieces->pdata, pieces->len, on_spread, spread);
}

static void on_full(void *arg, struct fence_round *round)
{
    struct coordinator *coordinator = arg;
    g_auto(GStrv) jobs = key_jobs(fence_round_key(round));
    bool collects = g_hash_table_remove(coordinator->exchange->collecting, fence_round_key(round));

    if (g_strv_length(jobs) < 2) {
        conclude(coordinator, round);
        return;
    }
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){round, collects};
    outside_reach(coordinator, on_broker, errand);
}

static void recount(void *arg)
{
    const struct exchange *exchange = arg;

    fence_recount(exchange->fence);
}

struct exchange *exchange_create(struct coordinator *coordinator)
{
    static const struct fence_ops ops = {count_missing, on_full};
    struct exchange *exchange = g_new(struct exchange, 1);

    *exchange = (struct exchange){
        fence_create(&ops, coordinator),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr),
        fence_first_context(coordinator->name), timer_new(coordinator->loop, recount, exchange)};
    return exchange;
}

static void answer_site(void *arg, const struct fence_answer *answer)
{
    struct party *party = arg;

    if (!answer->context || answer->context != party->site->has_result)
        relay_reply(party->request, answer);
    else if (!answer->remaining)
        request_reply(party->request, STATUS_OK, g_variant_new_uint64(answer->context), nullptr);
    if (answer->remaining)
        return;
    party->site->answers++;
    g_free(party);
}

void exchange_collect(struct site *site, const struct message *message)
{
    struct exchange *exchange = site->coordinator->exchange;
    g_autoptr(GBytes) key = relay_key(message);
    struct party *party = g_new(struct party, 1);

    *party = (struct party){site, request_create(site->link, message)};
    if (relay_collects(message))
        g_hash_table_add(exchange->collecting, g_bytes_ref(key));
    fence_join(exchange->fence, key, site->index, message->data, answer_site, party);
}

/* Counting visits every node, so it is not done for each that reports. */
void exchange_recount(struct coordinator *coordinator)
{
    if (!timer_running(coordinator->exchange->recount))
        timer_start(coordinator->exchange->recount, RECOUNT_MILLISECONDS);
}

static char *legacy_name(const char *protocol, uint32_t rank)
{
    return g_strdup_printf("%u %s", rank, protocol);
}

void exchange_inherit(struct site *site, const struct message *message)
{
    size_t at = 0, size;
    const char *protocol, *data = g_bytes_get_data(message->data, &size);
    uint32_t rank, length;
    GVariantIter items;

    g_variant_iter_init(&items, message->args);
    for (;
         g_variant_iter_next(&items, "(^&ayuu)", &protocol, &rank, &length) && length <= size - at;
         at += length)
        g_hash_table_replace(site->coordinator->exchange->legacy, legacy_name(protocol, rank),
                             g_bytes_new(length ? data + at : nullptr, length));
    request_reply(request_create(site->link, message), STATUS_OK, nullptr, nullptr);
}

struct fetch {
    struct coordinator *coordinator;
    struct request *request;
};

static void on_fetched(void *arg, const struct message *reply)
{
    g_autofree struct fetch *fetch = arg;
    const char *protocol;
    uint32_t rank;

    if (reply->status != STATUS_UNREACHABLE) {
        request_reply_part(fetch->request, reply);
        return;
    }
    g_variant_get(request_args(fetch->request), "(^&ay@ayu@ayu)", &protocol, nullptr, &rank,
                  nullptr, nullptr);
    g_autofree char *name = legacy_name(protocol, rank);
    GBytes *data = g_hash_table_lookup(fetch->coordinator->exchange->legacy, name);
    request_reply(fetch->request, data ? STATUS_OK : STATUS_NOT_FOUND, nullptr, data);
}

void exchange_fetch(struct coordinator *coordinator, struct request *request)
{
    const char *job;
    uint32_t rank;

    g_variant_get(request_args(request), "(@ay^&ayu@ayu)", nullptr, &job, &rank, nullptr, nullptr);
    if (strcmp(job, coordinator->name) != 0) {
        outside_forward(coordinator, request);
        return;
    }
    struct site *site = rank < coordinator->plan.size ? site_of(coordinator, rank) : nullptr;
    if (site && !site->link && !site->lost) {
        g_queue_push_tail(&site->waiting, request);
        return;
    }
    struct fetch *fetch = g_new(struct fetch, 1);
    *fetch = (struct fetch){coordinator, request};
    link_call(site ? site->link : nullptr, MESSAGE_FETCH, request_args(request), nullptr,
              on_fetched, fetch);
}
