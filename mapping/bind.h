/* Gives the ranks of one node their CPUs, by any policy but a rankfile.
 *
 * The usable CPUs are cut into units, which are cores or hardware threads. Each object that is
 * mapped by is a pool of units, ranks draw on the pools in turn, and a rank's binding is its units
 * widened to the object that is bound to. */
#ifndef WIREUP_BIND_H
#define WIREUP_BIND_H

#include "mapping/machine.h"

struct binding {
    char *cpus;
    char *device; /* its name, or NULL unless ranks are mapped by device */
};

/* Returns a new array with a struct binding for each local rank, or an empty one if the ranks are
 * to stay unbound; or NULL, with what was asked and what there is. */
GArray *bind_ranks(const struct machine *machine, const struct policy *policy, uint32_t count,
                   struct error *err);

struct bind_room {
    uint32_t objects; /* of the kind that is mapped by */
    uint32_t ranks;   /* that fit with units of their own; for ppr, that it asks for */
    uint32_t most;    /* that bind_ranks() can take, or 0 if there is no such bound */
};

/* Fails if not even one rank can be bound as the policy demands. */
int bind_measure(const struct machine *machine, const struct policy *policy, struct bind_room *room,
                 struct error *err);

#endif
