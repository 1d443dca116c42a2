/* Carries out a placement policy, for a whole job or for one node of a Slurm step. */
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

/* Checks that a map that was made elsewhere fits the hosts and free slots of an allocation. */
int place_check(const struct allocation *allocation, const struct map *map, bool oversubscribe,
                struct error *err);

/* One node's part of a step whose ranks Slurm has put on nodes. */
struct step_node {
    /* NULL for this machine. If one is given, see policy_needs_devices(). */
    hwloc_topology_t topology;
    const char *name;
    uint32_t index;   /* in the step, for "+n2" in a rankfile */
    const char *cpus; /* that the step has here: "0-3,8" */
    const char *gpus; /* that it has here, as in SLURM_STEP_GPUS, or NULL for all */
    uint32_t count;
    const uint32_t *ranks;    /* of the local tasks */
    const char *const *masks; /* NULL, or the CPU list that Slurm gave each of them */
    const char *map_by;       /* each of these three may be NULL or empty */
    const char *bind_to;
    const char *rankfile;
};

/* Sets *cpus and *reports to new NULL-terminated arrays, for g_strfreev(), of each local task's CPU
 * list and of a line about it that has no newline. A task keeps its mask if there is no policy or
 * the policy leaves it alone; bind-to none gives it all of the step's CPUs. */
int place_step(const struct step_node *node, char ***cpus, char ***reports, struct error *err);

#endif
