/* The name and the map from a PMIx server. */
#include "common/lib/discovery.h"

#include "common/lib/status.h"
#include "mapping/vector.h"
#include "plugins/library.h"
#include "plugins/pmix/link.h"

static int pmix_priority(const void *context, struct error *err)
{
    return discovery_needs(context, "PMIX_NAMESPACE", PRIORITY_SERVER, err);
}

/* Returns NULL if the server has none, as mpirun has not. */
static struct map *vector_map(int size)
{
    g_autofree char *vector = pmix_link_string(PMIX_RANK_WILDCARD, PMIX_ANL_MAP);

    return vector ? map_from_vector(vector, size, nullptr) : nullptr;
}

static char **node_names(void)
{
    g_autofree char *list = pmix_link_string(PMIX_RANK_WILDCARD, PMIX_NODE_LIST);

    return g_strsplit(list ? list : "", ",", -1);
}

/* mpirun's PMIX_NODEID counts its daemons, not the job's nodes, so go by name. */
static int node_by_name(char **names, int rank)
{
    g_autofree char *host = pmix_link_string(rank, PMIX_HOSTNAME);

    for (int node = 0; names[node]; node++)
        if (g_strcmp0(names[node], host) == 0)
            return node;
    return WIREUP_UNKNOWN;
}

/* The map counts a node's ranks in order, which Open MPI 5's PMIX_LOCAL_RANK does not. */
static int local_rank(const struct identity *me)
{
    g_autoptr(GArray) peers = pmix_link_local_peers();
    int lower = 0;

    if (!peers)
        return pmix_link_number(me->rank, PMIX_LOCAL_RANK);
    for (guint i = 0; i < peers->len; i++)
        lower += g_array_index(peers, uint32_t, i) < (uint32_t)me->rank;
    return lower;
}

static void locate(struct identity *me)
{
    struct map *layout = vector_map(me->size);
    g_auto(GStrv) names = layout ? nullptr : node_names();

    if (layout) {
        library_locate(layout, me);
    } else {
        me->local_rank = local_rank(me);
        me->node = *names ? node_by_name(names, me->rank) : pmix_link_number(me->rank, PMIX_NODEID);
    }
    map_destroy(layout);
}

static int pmix_identify(struct discovery *d)
{
    struct identity *me = &d->me;

    if (discovery_number(d, "PMIX_RANK", true, &me->rank))
        return WIREUP_ERR_INVALID;
    if (pmix_link_open(d->repeats))
        /* Ranks that changed protocols on their own would not meet the others in a fence. */
        return discovery_get(d, "PMI_FD")
                   ? FAIL(WIREUP_ERR_NO_SERVER,
                          "%s; to use PMI on all ranks, set WIREUP_DISCOVERY=pmi1", wireup_error())
                   : WIREUP_ERR_NO_SERVER;
    g_strlcpy(me->job, pmix_link.self.nspace, sizeof me->job);
    me->rank = (int)pmix_link.self.rank;
    me->size = pmix_link_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (me->rank < 0 || me->rank >= me->size) {
        pmix_link_close();
        return FAIL(WIREUP_ERR_NO_SERVER, "no PMIx server knows rank %d of %s", me->rank, me->job);
    }
    me->app = pmix_link_number(me->rank, PMIX_APPNUM);
    locate(me);
    return WIREUP_OK;
}

/* Returns the number of nodes. */
static int add_nodes(struct map *map, const struct map *layout, char **names)
{
    uint32_t count = layout ? map_node_count(layout) : g_strv_length(names);

    for (uint32_t node = 0; node < count; node++) {
        g_autofree char *host = nullptr;

        if (layout && map_node_size(layout, node) > 0)
            host = pmix_link_string(map_node_rank(layout, node, 0), PMIX_HOSTNAME);
        map_add_node(map, layout ? (host ? host : "") : names[node]);
    }
    return (int)count;
}

/* A server may tell the app of local ranks alone. But if each app starts where the last one ends,
 * their sizes tell all. Returns the rank after each app's last, or NULL. */
static int *app_ends(int size)
{
    int count = pmix_link_number(PMIX_RANK_WILDCARD, PMIX_JOB_NUM_APPS);
    g_autofree int *ends = g_new0(int, CLAMP(count, 1, size));
    int end = 0;

    for (int app = 0; app < count && end < size; app++) {
        int ranks = count == 1 ? size : pmix_link_app_number(app, PMIX_APP_SIZE);

        if (ranks < 1 || ranks > size - end ||
            (app > 0 && pmix_link_app_number(app, PMIX_APPLDR) != end))
            return nullptr;
        ends[app] = end += ranks;
    }
    return end == size ? g_steal_pointer(&ends) : nullptr;
}

static int pmix_map(const struct identity *me, struct wireup_map *result)
{
    struct map *map = result->map = map_create();
    struct map *layout = vector_map(me->size);
    g_auto(GStrv) names = node_names();
    g_autofree int *ends = app_ends(me->size);
    int app = 0;
    int node = add_nodes(map, layout, names) - 1;

    result->apps_known = true;
    for (int rank = 0; rank < me->size && node >= 0; rank++) {
        app = ends ? app + (rank == ends[app]) : pmix_link_number(rank, PMIX_APPNUM);
        if (app < 0 || app >= me->size) {
            result->apps_known = false;
            app = 0;
        }
        while (map_app_count(map) <= (uint32_t)app)
            map_add_app(map, nullptr);
        node = layout ? (int)map_node_of(layout, rank) : node_by_name(names, rank);
        if (node >= 0)
            map_append(map, node, app, 1);
    }
    map_destroy(layout);
    if (node < 0)
        return FAIL(WIREUP_ERR_UNSUPPORTED, "the PMIx server does not tell where each rank runs");
    return WIREUP_OK;
}

const struct discovery_plugin discovery_pmix = {
    .choice = {"pmix", pmix_priority},
    .identify = pmix_identify,
    .map = pmix_map,
    .leave = pmix_link_close,
};
