#include "mapping/place.h"

#include "mapping/bind.h"

#include <inttypes.h>

/* Nodes with as many ranks get the same CPUs, so that is worked out once for each number. */
static int bind_nodes(struct map *map, const struct machine *machine, const struct policy *policy,
                      struct error *err)
{
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);

    for (uint32_t node = 0; node < map_node_count(map); node++) {
        uint32_t count = map_node_size(map, node);
        GArray *bindings = g_hash_table_lookup(known, GUINT_TO_POINTER(count));
        struct error why;

        if (!bindings) {
            bindings = bind_ranks(machine, policy, count, &why);
            if (!bindings)
                return errorf(err, "%s: %s", map_node_name(map, node), why.text);
            g_hash_table_insert(known, GUINT_TO_POINTER(count), bindings);
        }
        for (guint i = 0; i < bindings->len; i++)
            map_set_cpus(map, map_node_rank(map, node, i),
                         g_array_index(bindings, struct binding, i).cpus);
    }
    return 0;
}

static struct dealing dealing_for(const struct policy *policy, const struct bind_room *room)
{
    bool by_node = policy->map_by == POLICY_NODE && !policy->ppr;
    struct dealing dealing = {policy->oversubscribe, by_node || policy->span, 0, room->most};

    if (policy->rank_by == POLICY_NODE || (!policy->rank_by && by_node))
        dealing.turn = 1;
    else if (policy->rank_by == POLICY_SPAN || (!policy->rank_by && policy->span))
        dealing.turn = room->objects;
    return dealing;
}

static void count_slots(struct allocation *allocation, uint32_t slots)
{
    for (uint32_t i = 0; i < allocation_size(allocation); i++)
        if (!allocation_host(allocation, i)->counted)
            allocation_host(allocation, i)->slots = slots;
}

static struct map *place_by_policy(struct allocation *allocation, const struct machine *machine,
                                   const struct policy *policy, const struct program *programs,
                                   size_t count, struct error *err)
{
    struct bind_room room;
    bool open_ended = false;

    if (bind_measure(machine, policy, &room, err) < 0)
        return nullptr;
    struct dealing dealing = dealing_for(policy, &room);
    uint32_t cpus = hwloc_bitmap_weight(machine->usable);

    for (size_t i = 0; i < count; i++)
        open_ended |= !programs[i].count;
    /* Unasked, a host gets a rank for each core. It takes up to one for each hardware thread. */
    count_slots(allocation, open_ended ? MAX(room.ranks, 1) : MAX(room.ranks, cpus));
    g_autoptr(Map) map = slots_place(allocation, programs, count, dealing, err);

    /* If only the hardware is short, binding can say in what way. */
    if (!map && dealing.per_host) {
        dealing.per_host = 0;
        dealing.spread = true;
        map = slots_place(allocation, programs, count, dealing, err);
    }
    return map && bind_nodes(map, machine, policy, err) == 0 ? g_steal_pointer(&map) : nullptr;
}

struct map *place_respell(const struct allocation *allocation, const struct map *spelt,
                          struct error *err)
{
    g_autofree const char **names = g_new(const char *, map_node_count(spelt));
    g_autoptr(Allocation) nodes = allocation_create();
    g_autoptr(Map) map = map_create();

    for (uint32_t node = 0; node < map_node_count(spelt); node++) {
        const char *name = map_node_name(spelt, node);
        const struct allocation_host *host = allocation_find(allocation, name, nullptr);

        names[node] = host ? host->name : name;
    }
    for (uint32_t app = 0; app < map_app_count(spelt); app++)
        map_add_app(map, map_app_argv(spelt, app));
    for (uint32_t rank = 0; rank < map_size(spelt); rank++)
        if (allocation_assign(nodes, map, names[map_node_of(spelt, rank)], map_app_of(spelt, rank),
                              1, err) < 0)
            return nullptr;
    for (uint32_t rank = 0; rank < map_size(spelt); rank++) {
        map_set_cpus(map, rank, map_cpus(spelt, rank));
        map_set_pid(map, rank, map_pid(spelt, rank));
    }
    return g_steal_pointer(&map);
}

int place_check(const struct allocation *allocation, const struct map *map, bool oversubscribe,
                struct error *err)
{
    g_autofree uint32_t *ranks = g_new0(uint32_t, allocation_size(allocation));

    for (uint32_t node = 0; node < map_node_count(map); node++) {
        const struct allocation_host *host =
            allocation_find(allocation, map_node_name(map, node), err);

        if (!host)
            return -1;
        uint32_t busy = host->used + (ranks[host->index] += map_node_size(map, node));

        if (host->max_slots && busy > host->max_slots)
            return errorf(err, "%s would have %u ranks, but has max_slots=%u", host->name, busy,
                          host->max_slots);
        if (host->counted && busy > host->slots && !oversubscribe)
            return errorf(err,
                          "%s would have %u ranks, but has slots for %u; ask for more slots, or "
                          "allow oversubscription",
                          host->name, busy, host->slots);
    }
    return 0;
}

static int assign_listed(struct map *map, struct allocation *nodes, const struct rankfile *rankfile,
                         const struct allocation *allocation, uint32_t app, struct error *err)
{
    uint32_t rank = map_size(map);
    const char *name = rankfile_host(rankfile, rank);
    struct error why;

    if (allocation) {
        const struct allocation_host *host = allocation_find(allocation, name, &why);

        name = host ? host->name : nullptr;
    }
    if (!name || allocation_assign(nodes, map, name, app, 1, &why) < 0)
        return rankfile_blame(rankfile, rank, why.text, err);
    return 0;
}

static int bind_listed(struct map *map, uint32_t node, struct rankfile *rankfile, struct error *err)
{
    uint32_t count = map_node_size(map, node);
    g_autofree uint32_t *ranks = g_new(uint32_t, count);

    for (uint32_t i = 0; i < count; i++)
        ranks[i] = map_node_rank(map, node, i);
    g_autoptr(GPtrArray) lists = rankfile_bind(rankfile, ranks, count, err);

    for (uint32_t i = 0; lists && i < count; i++)
        map_set_cpus(map, ranks[i], lists->pdata[i]);
    return lists ? 0 : -1;
}

struct map *place_rankfile(struct rankfile *rankfile, const struct allocation *allocation,
                           bool oversubscribe, const struct program *programs, size_t count,
                           struct error *err)
{
    g_autoptr(Allocation) nodes = allocation_create();
    g_autoptr(Map) map = map_create();

    for (size_t i = 0; i < count; i++) {
        uint32_t app = map_add_app(map, programs[i].argv);
        uint32_t left = rankfile_size(rankfile) - map_size(map);
        uint32_t ranks = programs[i].count ? programs[i].count : MAX(left, 1);

        if (programs[i].hosts) {
            errorf(err, "a rankfile gives each rank its node; leave out the program's own hosts");
            return nullptr;
        }
        if (ranks > left) {
            errorf(err, "the job has at least %" PRIu64 " ranks, but the rankfile has %u",
                   (uint64_t)map_size(map) + ranks, rankfile_size(rankfile));
            return nullptr;
        }
        while (ranks--)
            if (assign_listed(map, nodes, rankfile, allocation, app, err) < 0)
                return nullptr;
    }
    if (allocation && place_check(allocation, map, oversubscribe, err) < 0)
        return nullptr;
    for (uint32_t node = 0; node < map_node_count(map); node++)
        if (bind_listed(map, node, rankfile, err) < 0)
            return nullptr;
    return g_steal_pointer(&map);
}

struct map *place_job(struct allocation *allocation, const struct machine *machine,
                      const struct policy *policy, const struct program *programs, size_t count,
                      struct error *err)
{
    if (!policy->rankfile)
        return place_by_policy(allocation, machine, policy, programs, count, err);
    g_autoptr(Rankfile) rankfile = rankfile_read(machine, policy, err);

    return rankfile
               ? place_rankfile(rankfile, allocation, policy->oversubscribe, programs, count, err)
               : nullptr;
}
