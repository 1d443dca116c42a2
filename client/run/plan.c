/* This decides each rank's host. A policy's CPUs are worked out again by each node, whose hardware
 * and share of it may differ from this machine's. */
#include "client/run/run.h"

#include "mapping/forms.h"
#include "mapping/hostfile.h"
#include "mapping/hostlist.h"
#include "mapping/place.h"
#include "plugins/allocation.h"
#include "plugins/launcher.h"

#include <unistd.h>

/* More than this many ranks in a slot that nobody has stated is more likely a slip than a wish. */
enum {
    MOST_STRETCH = 64
};

/* Adds a host with what is known of it. One without a count takes that of `known`, if any. */
static int add_host(struct allocation *hosts, const struct allocation_host *named,
                    const struct allocation_host *known, struct error *err)
{
    const struct allocation_host *source = known && !named->counted ? known : named;
    uint32_t before = allocation_size(hosts);
    struct allocation_host *host =
        allocation_add(hosts, known ? known->name : named->name, source->slots, err);

    if (!host)
        return -1;
    host->counted = source->counted && (host->index == before || host->counted);
    host->max_slots = named->max_slots;
    host->component = known ? known->component : 0;
    if (!host->user)
        host->user = g_strdup(named->user);
    return 0;
}

/* With `within`, the hosts must be among those. */
static int add_hosts(struct allocation *hosts, const struct allocation *named,
                     const struct allocation *within, struct error *err)
{
    for (uint32_t i = 0; named && i < allocation_size(named); i++) {
        const struct allocation_host *host = allocation_host(named, i);
        const struct allocation_host *known =
            within ? allocation_find(within, host->name, err) : NULL;

        if ((within && !known) || add_host(hosts, host, known, err) < 0)
            return -1;
    }
    return 0;
}

/* Sets *anywhere if neither the user nor a scheduler has named any. */
static struct allocation *find_hosts(const struct wishes *wishes, const struct remote *remote,
                                     bool *anywhere, struct error *err)
{
    const struct allocation_reader *reader;
    g_autoptr(Allocation) found = allocation_read(environ, NULL, &reader, err);
    g_autoptr(Allocation) hosts = allocation_create(), named = NULL;

    if (!found || (wishes->spawned && !(named = run_launcher.allocation(environ, err))) ||
        (wishes->hosts && !(named = hostfile_parse_list(wishes->hosts, err))) ||
        (wishes->hostfile && !(named = hostfile_read(wishes->hostfile, err))))
        return NULL;
    bool scheduled = reader != &allocation_local;

    if (add_hosts(hosts, named, scheduled && remote != &remote_ssh ? found : NULL, err) < 0)
        return NULL;
    for (guint i = 0; !named && !scheduled && i < wishes->programs->len; i++)
        if (add_hosts(hosts, programs_at(wishes->programs, i)->hosts, NULL, err) < 0)
            return NULL;
    *anywhere = !scheduled && !allocation_size(hosts);
    if (!allocation_size(hosts))
        return g_steal_pointer(&found);
    g_autoptr(Allocation) here = allocation_read(environ, "local", NULL, err);

    for (uint32_t i = 0; here && i < allocation_size(hosts); i++)
        if (!allocation_host(hosts, i)->counted)
            allocation_host(hosts, i)->slots = allocation_host(here, 0)->slots;
    return here ? g_steal_pointer(&hosts) : NULL;
}

static void describe_hosts(struct run_plan *plan)
{
    GString *list = g_string_new(NULL);

    plan->elastic = true;
    for (uint32_t i = 0; i < allocation_size(plan->hosts); i++) {
        const struct allocation_host *host = allocation_host(plan->hosts, i);

        plan->elastic &= !host->counted;
        g_string_append_printf(list, "%s%s%s slots=%u", host->user ? host->user : "",
                               host->user ? "@" : "", host->name, host->slots);
        if (host->max_slots)
            g_string_append_printf(list, " max_slots=%u", host->max_slots);
        g_string_append_c(list, '\n');
    }
    plan->slots = g_string_free(list, FALSE);
}

static int limit_slots(struct allocation *hosts, uint32_t each, bool oversubscribe,
                       struct error *err)
{
    for (uint32_t i = 0; each && i < allocation_size(hosts); i++) {
        struct allocation_host *host = allocation_host(hosts, i);

        if (host->counted && host->slots && each > host->slots && !oversubscribe)
            return errorf(err,
                          "--ppn is %u, but %s has %u slot%s; lower it, or add --oversubscribe",
                          each, host->name, host->slots, host->slots == 1 ? "" : "s");
        host->slots = host->slots ? each : 0;
        host->counted = true;
    }
    return 0;
}

int soft_choose(const char *list, uint32_t most, uint32_t *count, struct error *err)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);

    *count = 0;
    for (char **item = items; *item; item++) {
        g_auto(GStrv) fields = g_strsplit(*item, ":", 3);
        gint64 numbers[] = {0, 0, 1};
        guint given = 0;

        while (fields[given] && g_ascii_string_to_signed(fields[given], 10, -G_MAXINT32, G_MAXINT32,
                                                         &numbers[given], NULL))
            given++;
        gint64 first = numbers[0], last = given > 1 ? numbers[1] : first, step = numbers[2];

        if (!given || fields[given] || !step || (last - first) * step < 0)
            return errorf(err, "--soft: '%.80s' is not N, FIRST:LAST or FIRST:LAST:STEP", *item);
        last -= (last - first) % step;
        gint64 low = MIN(first, last), high = MIN(MAX(first, last), most);

        if (high >= low)
            *count = MAX(*count, high - (high - low) % step);
    }
    return 0;
}

static uint64_t slots_for(const struct program *program, const struct allocation *hosts)
{
    uint64_t slots = 0;

    for (uint32_t i = 0; program->hosts && i < allocation_size(program->hosts); i++) {
        const struct allocation_host *own = allocation_host(program->hosts, i);
        const struct allocation_host *host = allocation_find(hosts, own->name, NULL);

        slots += own->counted || !host ? own->slots : host->slots;
    }
    return program->hosts ? slots : allocation_slots(hosts);
}

/* Programs with --soft take, in order, from the slots that the others leave. */
static int settle_counts(const struct wishes *wishes, const struct allocation *hosts,
                         struct error *err)
{
    uint64_t slots = allocation_slots(hosts);
    for (guint i = 0; i < wishes->programs->len; i++)
        if (!wishes->softs->pdata[i])
            slots -= MIN(slots, programs_at(wishes->programs, i)->count);
    for (guint i = 0; i < wishes->programs->len; i++) {
        struct program *program = programs_at(wishes->programs, i);
        uint32_t most = MIN(MIN(slots, slots_for(program, hosts)),
                            program->count ? program->count : MAP_MAX_RANKS);
        const char *soft = wishes->softs->pdata[i];

        if (soft && (soft_choose(soft, most, &program->count, err) < 0 || !program->count))
            return errorf(err, "--soft '%.80s' has no number of ranks from 1 to %u", soft, most);
        slots -= soft ? program->count : 0;
    }
    return 0;
}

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
        return NULL;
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
            return NULL;
    return names ? g_steal_pointer(&map) : NULL;
}

/* A file may spell a host in any way, and in several. Returns the map with the allocation's names.
 */
static struct map *respell_hosts(const struct map *spelt, const struct allocation *hosts,
                                 struct error *err)
{
    g_autoptr(Allocation) nodes = allocation_create();
    g_autoptr(Map) map = map_create();

    for (uint32_t app = 0; app < map_app_count(spelt); app++)
        map_add_app(map, map_app_argv(spelt, app));
    for (uint32_t rank = 0; rank < map_size(spelt); rank++) {
        const char *name = map_node_name(spelt, map_node_of(spelt, rank));
        const struct allocation_host *host = allocation_find(hosts, name, NULL);

        if (allocation_assign(nodes, map, host ? host->name : name, map_app_of(spelt, rank), 1,
                              err) < 0)
            return NULL;
    }
    for (uint32_t rank = 0; rank < map_size(spelt); rank++)
        if (map_cpus(spelt, rank))
            map_set_cpus(map, rank, map_cpus(spelt, rank));
    return g_steal_pointer(&map);
}

static struct map *load(const struct wishes *wishes, const struct allocation *hosts, bool anywhere,
                        const struct machine *machine, bool oversubscribe, struct error *err)
{
    g_autoptr(Map) map = forms_load(wishes->load, hosts, machine, err);

    if (!map || (!anywhere && place_check(hosts, map, oversubscribe, err) < 0))
        return NULL;
    if (wishes->programs->len)
        return fill(map, wishes->programs, true, err);
    for (uint32_t app = 0; app < map_app_count(map); app++) {
        if (!*map_app_argv(map, app)) {
            errorf(err, "%s does not name its programs; name them after the options", wishes->load);
            return NULL;
        }
    }
    return g_steal_pointer(&map);
}

static struct map *place_on_hardware(const struct wishes *wishes, struct allocation *hosts,
                                     bool anywhere, bool oversubscribe, struct error *err)
{
    const char *const *values = wishes->settings.values;
    const char *bind_to =
        settings_have_placement(&wishes->settings) ? values[SETTING_BIND_TO] : "none";
    struct policy policy;

    if (policy_parse(&policy, values[SETTING_MAP_BY], wishes->rank_by, bind_to,
                     values[SETTING_RANKFILE], err) < 0)
        return NULL;
    policy.oversubscribe = oversubscribe;
    g_auto(hwloc_topology_t) topology =
        machine_load_topology(wishes->topology, policy_needs_devices(&policy), err);
    g_autoptr(Machine) machine = topology ? machine_create(topology, NULL, err) : NULL;

    if (!machine)
        return NULL;
    /* A file names its own hosts. */
    if (wishes->load)
        return load(wishes, hosts, anywhere, machine, oversubscribe, err);
    g_autoptr(Map) map = place_job(anywhere && policy.rankfile ? NULL : hosts, machine, &policy,
                                   programs_at(wishes->programs, 0), wishes->programs->len, err);

    if (!map && !anywhere && !wishes->topology && settings_have_placement(&wishes->settings))
        errorf(err, "%s (hosts are taken to be like this machine; see --topology)", err->text);
    return map ? fill(map, wishes->programs, false, err) : NULL;
}

/* Finding the hardware takes longer than all the rest of a small launch. */
static bool needs_hardware(const struct wishes *wishes, const struct allocation *hosts)
{
    bool open_ended = false, uncounted = false;

    for (guint i = 0; i < wishes->programs->len; i++)
        open_ended |= !programs_at(wishes->programs, i)->count;
    for (uint32_t i = 0; i < allocation_size(hosts); i++)
        uncounted |= !allocation_host(hosts, i)->counted;
    return settings_have_placement(&wishes->settings) || wishes->rank_by || wishes->load ||
           wishes->topology || (open_ended && uncounted);
}

static bool may_stretch(const struct wishes *wishes, const struct run_plan *plan)
{
    uint64_t ranks = 0;

    for (guint i = 0; i < wishes->programs->len; i++)
        ranks += programs_at(wishes->programs, i)->count;
    struct settings others = wishes->settings;

    if (g_strcmp0(others.values[SETTING_BIND_TO], "none") == 0)
        others.values[SETTING_BIND_TO] = others.values[SETTING_MAP_BY];
    return plan->elastic && !wishes->per_node && !settings_have_placement(&others) &&
           ranks <= MOST_STRETCH * allocation_slots(plan->hosts);
}

int plan_make(struct run_plan *plan, const struct wishes *wishes, struct error *err)
{
    bool oversubscribe = setting_is_on(wishes->settings.values[SETTING_OVERSUBSCRIBE]);
    bool anywhere = false;

    if (!(plan->remote = remote_find(environ, err)) ||
        !(plan->hosts = find_hosts(wishes, plan->remote, &anywhere, err)))
        return -1;
    describe_hosts(plan);
    if (limit_slots(plan->hosts, wishes->per_node, oversubscribe, err) < 0 ||
        settle_counts(wishes, plan->hosts, err) < 0)
        return -1;
    oversubscribe |= may_stretch(wishes, plan);
    if (wishes->spawned)
        plan->map = place_spawned(wishes, err);
    else if (needs_hardware(wishes, plan->hosts))
        plan->map = place_on_hardware(wishes, plan->hosts, anywhere, oversubscribe, err);
    else
        plan->map =
            slots_place(plan->hosts, programs_at(wishes->programs, 0), wishes->programs->len,
                        (struct dealing){.oversubscribe = oversubscribe}, err);
    if (plan->map && (wishes->load || settings_have_placement(&wishes->settings))) {
        g_autoptr(Map) spelt = plan->map;

        plan->map = respell_hosts(spelt, plan->hosts, err);
    }
    if (!plan->map)
        return -1;
    for (uint32_t node = 0; anywhere && node < map_node_count(plan->map); node++) {
        const char *name = map_node_name(plan->map, node);

        if (!allocation_find(plan->hosts, name, NULL) && !allocation_add(plan->hosts, name, 1, err))
            return -1;
    }
    if (wishes->reader != ORDERS_NO_RANK && wishes->reader >= map_size(plan->map))
        return errorf(err, "--stdin is %u, but the last rank is %u", wishes->reader,
                      map_size(plan->map) - 1);
    return 0;
}
