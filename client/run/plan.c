/* This decides each rank's host. A policy's CPUs are worked out again by each node, whose hardware
 * and share of it may differ from this machine's. */
#include "client/run/run.h"

#include "mapping/forms.h"
#include "mapping/hostfile.h"
#include "mapping/hostlist.h"
#include "mapping/place.h"

#include <unistd.h>

/* More than this many ranks in a slot that nobody has stated is more likely a slip than a wish. */
enum {
    MOST_STRETCH = 64
};

/* Returns a map of the user's programs on the nodes that `shape` gives their ranks. */
static struct map *fill(const struct map *shape, const GArray *programs, bool with_cpus,
                        struct error *err)
{
    g_autoptr(Map) map = map_create();
    uint64_t asked = 0;

    for (uint32_t node = 0; node < map_node_count(shape); node++)
        map_add_node(map, map_node_name(shape, node));
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs_at(programs, i);
        uint32_t count = program->count;

        if (!count)
            count = map_app_count(shape) == programs->len ? map_app_size(shape, i)
                                                          : map_size(shape) - map_size(map);
        map_add_app(map, program->argv);
        for (asked += MAX(count, 1); map_size(map) < MIN(asked, map_size(shape));)
            map_append(map, map_node_of(shape, map_size(map)), i, 1);
    }
    if (asked != map_size(shape)) {
        errorf(err, "the map has %u ranks, but the programs have %" G_GUINT64_FORMAT,
               map_size(shape), asked);
        return nullptr;
    }
    for (uint32_t rank = 0; with_cpus && rank < map_size(map); rank++)
        if (map_cpus(shape, rank))
            map_set_cpus(map, rank, map_cpus(shape, rank));
    return g_steal_pointer(&map);
}

static struct map *place_spawned(const struct wishes *wishes, struct error *err)
{
    g_autoptr(GPtrArray) names = hostlist_expand(wishes->spawned, err);
    g_autoptr(Allocation) nodes = allocation_create();
    g_autoptr(Map) map = map_create();
    uint32_t app = map_add_app(map, programs_at(wishes->programs, 0)->argv);

    for (guint i = 0; names && i < names->len; i++)
        if (allocation_assign(nodes, map, names->pdata[i], app, 1, err) < 0)
            return nullptr;
    return names ? g_steal_pointer(&map) : nullptr;
}

/* What placing needs beside the programs. */
struct ground {
    const struct wishes *wishes;
    struct allocation *hosts;
    bool anywhere;
    struct policy policy;
    const struct machine *machine; /* NULL unless needs_hardware() */
};

static struct map *load(const struct ground *ground, struct error *err)
{
    const struct wishes *wishes = ground->wishes;
    g_autoptr(Map) spelt = forms_load(wishes->load, ground->hosts, ground->machine, err);

    if (!spelt || (!ground->anywhere &&
                   place_check(ground->hosts, spelt, ground->policy.oversubscribe, err) < 0))
        return nullptr;
    for (uint32_t app = 0; !wishes->programs->len && app < map_app_count(spelt); app++) {
        if (!*map_app_argv(spelt, app)) {
            errorf(err, "%s does not name its programs; name them after the options", wishes->load);
            return nullptr;
        }
    }

    g_autoptr(Map) map = place_respell(ground->hosts, spelt, err);

    return map && wishes->programs->len ? fill(map, wishes->programs, true, err)
                                        : g_steal_pointer(&map);
}

static struct map *deal(const struct ground *ground, const struct program *programs, size_t count,
                        struct error *err)
{
    return slots_place(ground->hosts, programs, count,
                       (struct dealing){.oversubscribe = ground->policy.oversubscribe}, err);
}

static struct map *follow_policy(const struct ground *ground, const struct program *programs,
                                 size_t count, struct error *err)
{
    const struct wishes *wishes = ground->wishes;
    bool own_hosts = ground->anywhere && ground->policy.rankfile; /* the file names them */
    g_autoptr(Map) map = place_job(own_hosts ? nullptr : ground->hosts, ground->machine,
                                   &ground->policy, programs, count, err);

    if (!map && !ground->anywhere && !wishes->topology &&
        settings_have_placement(&wishes->settings))
        errorf(err, "%s (hosts are taken to be like this machine; see --topology)", err->text);
    return map && own_hosts ? place_respell(ground->hosts, map, err) : g_steal_pointer(&map);
}

/* As many as a program without a count would get. */
static int measure_room(void *arg, const struct allocation *hosts, uint32_t *ranks,
                        struct error *err)
{
    const struct ground *ground = arg;
    bool by_policy = settings_have_placement(&ground->wishes->settings) || ground->wishes->topology;
    g_autoptr(Map) map =
        (by_policy ? follow_policy : deal)(ground, &(struct program){.hosts = hosts}, 1, err);

    *ranks = map ? map_size(map) : 0;
    return map ? 0 : -1;
}

/* Finding the hardware takes longer than all the rest of a small launch. */
static bool needs_hardware(const struct wishes *wishes, const struct allocation *hosts)
{
    bool open_ended = false, uncounted = false;

    for (guint i = 0; i < wishes->programs->len; i++)
        open_ended |= !programs_at(wishes->programs, i)->count && !wishes->softs->pdata[i];
    for (uint32_t i = 0; i < allocation_size(hosts); i++)
        uncounted |= !allocation_host(hosts, i)->counted;
    return settings_have_placement(&wishes->settings) || wishes->rank_by || wishes->load ||
           wishes->topology || (open_ended && uncounted);
}

static bool may_stretch(const struct wishes *wishes, const struct run_plan *plan)
{
    const char *const *values = wishes->settings.values;
    bool unbound = !*values[SETTING_MAP_BY] && !*values[SETTING_RANKFILE] &&
                   (!*values[SETTING_BIND_TO] || wishes->policy.bind_to == POLICY_NONE);
    uint64_t ranks = 0;

    for (guint i = 0; i < wishes->programs->len; i++)
        ranks += programs_at(wishes->programs, i)->count;
    return plan->elastic && !wishes->per_node && unbound &&
           ranks <= MOST_STRETCH * allocation_slots(plan->hosts);
}

static struct map *place(struct ground *ground, const struct run_plan *plan, struct error *err)
{
    const struct wishes *wishes = ground->wishes;
    const GArray *programs = wishes->programs;

    if (soft_settle(wishes, measure_room, ground, err) < 0)
        return nullptr;
    ground->policy.oversubscribe |= may_stretch(wishes, plan);
    if (!ground->machine)
        return deal(ground, programs_at(programs, 0), programs->len, err);
    if (wishes->load)
        return load(ground, err);

    g_autoptr(Map) map = follow_policy(ground, programs_at(programs, 0), programs->len, err);

    return map ? fill(map, programs, false, err) : nullptr;
}

static struct map *make_map(const struct wishes *wishes, const struct run_plan *plan, bool anywhere,
                            struct error *err)
{
    struct ground ground = {wishes, plan->hosts, anywhere, wishes->policy, nullptr};

    if (wishes->spawned)
        return place_spawned(wishes, err);
    if (!settings_have_placement(&wishes->settings))
        ground.policy.bind_to = POLICY_NONE;
    if (!needs_hardware(wishes, plan->hosts))
        return place(&ground, plan, err);

    g_auto(hwloc_topology_t) topology =
        machine_load_topology(wishes->topology, policy_needs_devices(&ground.policy), err);
    g_autoptr(Machine) machine = topology ? machine_create(topology, nullptr, err) : nullptr;

    ground.machine = machine;
    return machine ? place(&ground, plan, err) : nullptr;
}

int plan_make(struct run_plan *plan, const struct wishes *wishes, struct error *err)
{
    bool anywhere = false;

    if (!(plan->remote = remote_find(environ, err)) ||
        !(plan->hosts = hosts_find(wishes, plan->remote, &anywhere, err)))
        return -1;
    plan->slots = hostfile_write(plan->hosts);
    plan->elastic = true;
    for (uint32_t i = 0; i < allocation_size(plan->hosts); i++)
        plan->elastic &= !allocation_host(plan->hosts, i)->counted;
    if (hosts_limit(plan->hosts, wishes->per_node, wishes->policy.oversubscribe, err) < 0 ||
        !(plan->map = make_map(wishes, plan, anywhere, err)))
        return -1;
    for (uint32_t node = 0; anywhere && node < map_node_count(plan->map); node++) {
        const char *name = map_node_name(plan->map, node);

        if (!allocation_find(plan->hosts, name, nullptr) &&
            !allocation_add(plan->hosts, name, 1, err))
            return -1;
    }
    if (wishes->reader != ORDERS_NO_RANK && wishes->reader >= map_size(plan->map))
        return errorf(err, "--stdin is %u, but the last rank is %u", wishes->reader,
                      map_size(plan->map) - 1);
    return 0;
}
