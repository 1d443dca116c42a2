/* The job's map, as the public wireup_map_t. */
#ifndef WIREUP_LIB_JOBMAP_H
#define WIREUP_LIB_JOBMAP_H

#include "client/lib/discovery.h"
#include "mapping/map.h"

/* A node whose name the launcher does not tell is named "". */
struct wireup_map {
    struct map *map;
    bool apps_known;
    const struct identity *me;
};

void jobmap_destroy(struct wireup_map *map);

/* Sets me->node and me->local_rank from a map. */
void jobmap_locate(const struct map *map, struct identity *me);

#endif
