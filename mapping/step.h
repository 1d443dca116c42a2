/* Carries out a placement policy on one node of a running step. */
#ifndef WIREUP_MAPPING_STEP_H
#define WIREUP_MAPPING_STEP_H

#include "mapping/machine.h"

/* One node's part of a step whose ranks have been put on nodes. */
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
    /* Set if place_job() has chosen the nodes by the same policy, which may then say anything. */
    bool dealt;
    const char *rank_by; /* these two only with `dealt` */
    bool oversubscribe;
};

/* Sets *cpus and *reports to new NULL-terminated arrays, for g_strfreev(), of each local task's CPU
 * list and of a line about it that has no newline. A task keeps its mask if there is no policy or
 * the policy leaves it alone; bind-to none gives it all of the step's CPUs. */
int place_step(const struct step_node *node, char ***cpus, char ***reports, struct error *err);

#endif
