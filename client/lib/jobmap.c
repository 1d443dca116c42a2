#include "client/lib/jobmap.h"

#include "client/lib/handle.h"
#include "common/lib/status.h"
#include "mapping/map.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void jobmap_destroy(struct wireup_map *map)
{
    if (map)
        map_destroy(map->map);
    g_free(map);
}

static int build(const struct discovery *d, struct wireup_map *map)
{
    map->me = &d->me;
    if (d->me.size == 1) {
        map->map = map_create();
        map_append(map->map, map_add_node(map->map, ""), map_add_app(map->map, nullptr), 1);
        return WIREUP_OK;
    }
    if (!d->plugin->map)
        return FAIL(WIREUP_ERR_NO_SERVER, "only a server knows the job's map, but %s",
                    d->no_server.text);
    return d->plugin->map(&d->me, map);
}

int wireup_map(wireup_t *w, const wireup_map_t **map)
{
    int status = WIREUP_OK;

    if (!w || !w->db || !map)
        return MISSING(map ? "the handle" : "the place for the map");
    pthread_mutex_lock(&lock);
    if (!w->map) {
        w->map = g_new0(struct wireup_map, 1);
        status = build(&w->discovery, w->map);
    }
    if (status == WIREUP_OK)
        *map = w->map;
    else
        g_clear_pointer(&w->map, jobmap_destroy);
    pthread_mutex_unlock(&lock);
    return status;
}

static int look_up(const wireup_map_t *map, uint32_t (*fact)(const struct map *, uint32_t),
                   int rank)
{
    if (rank < map->me->first_rank || rank - map->me->first_rank >= map->me->size)
        return WIREUP_UNKNOWN;
    return (int)fact(map->map, rank - map->me->first_rank);
}

static bool has_node(const wireup_map_t *map, int node)
{
    return node >= 0 && node < wireup_map_node_count(map);
}

int wireup_map_node_count(const wireup_map_t *map)
{
    return (int)map_node_count(map->map);
}

int wireup_map_node_of(const wireup_map_t *map, int rank)
{
    return look_up(map, map_node_of, rank);
}

int wireup_map_local_rank(const wireup_map_t *map, int rank)
{
    return look_up(map, map_local_rank, rank);
}

int wireup_map_app_of(const wireup_map_t *map, int rank)
{
    if (rank == map->me->rank)
        return map->me->app;
    return map->apps_known ? look_up(map, map_app_of, rank) : WIREUP_UNKNOWN;
}

const char *wireup_map_node_name(const wireup_map_t *map, int node)
{
    if (!has_node(map, node))
        return nullptr;
    const char *name = map_node_name(map->map, node);

    if (*name)
        return name;
    return node == map->me->node ? g_get_host_name() : nullptr;
}

int wireup_map_node_size(const wireup_map_t *map, int node)
{
    return has_node(map, node) ? (int)map_node_size(map->map, node) : WIREUP_UNKNOWN;
}

int wireup_map_node_rank(const wireup_map_t *map, int node, int local_rank)
{
    if (local_rank < 0 || local_rank >= wireup_map_node_size(map, node))
        return WIREUP_UNKNOWN;
    return map->me->first_rank + (int)map_node_rank(map->map, node, local_rank);
}
