/* The job's map, as the public wireup_map_t. */
#ifndef WIREUP_LIB_JOBMAP_H
#define WIREUP_LIB_JOBMAP_H

#include "common/lib/discovery.h"

void jobmap_destroy(struct wireup_map *map);

#endif
