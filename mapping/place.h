/* Carries out a placement policy, for a whole job. mapping/step.h does so for one node. */
#ifndef WIREUP_PLACE_H
#define WIREUP_PLACE_H

#include "mapping/rankfile.h"
#include "mapping/slots.h"

/* Returns a map of the programs, with each rank's CPUs, taking every host to be like `machine`; or
 * NULL with what was asked and what there is. Hosts that are not `counted` get their slots from the
 * machine and the policy. With a rankfile the allocation may be NULL, to accept any host. */
struct map *place_job(struct allocation *allocation, const struct machine *machine,
                      const struct policy *policy, const struct program *programs, size_t count,
                      struct error *err);

/* The same for a rankfile that has been read already. */
struct map *place_rankfile(struct rankfile *rankfile, const struct allocation *allocation,
                           bool oversubscribe, const struct program *programs, size_t count,
                           struct error *err);

/* A file may spell a host in any way, and in several. Returns a copy of its map with the
 * allocation's names, where that has them. */
struct map *place_respell(const struct allocation *allocation, const struct map *spelt,
                          struct error *err);

/* Checks that a map that was made elsewhere fits the hosts and free slots of an allocation. */
int place_check(const struct allocation *allocation, const struct map *map, bool oversubscribe,
                struct error *err);

#endif
