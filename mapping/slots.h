/* Decides which host each rank runs on, from slots alone. mapping/place.h adds the hardware. */
#ifndef WIREUP_SLOTS_H
#define WIREUP_SLOTS_H

#include "mapping/allocation.h"

struct program {
    char *const *argv; /* may be NULL */
    uint32_t count;    /* its ranks, or 0 for one in every free slot */
    /* NULL, or the part of the allocation that it may use, in order. A count there limits its
     * ranks on that host; a list with no counts at all shares them evenly. */
    const struct allocation *hosts;
};

/* All zeros fills each host in turn with adjacent ranks, and refuses to oversubscribe. */
struct dealing {
    bool oversubscribe; /* when the free slots run out, overload the hosts evenly */
    bool spread;        /* share ranks evenly among the hosts */
    uint32_t turn;      /* number this many ranks on a host, then move on, round and round */
    uint32_t per_host;  /* place no more than this on a host, oversubscribed or not */
};

/* Returns a map of the programs on the allocation's free slots, or NULL with what was asked and
 * what there is. Ranks are numbered program by program. The map has only the hosts that got ranks,
 * in the order of their first. The allocation is not changed: see allocation_claim(). */
struct map *slots_place(const struct allocation *allocation, const struct program *programs,
                        size_t count, struct dealing dealing, struct error *err);

#endif
