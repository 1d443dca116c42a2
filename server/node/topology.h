/* The module that knows the node's hardware. */
#ifndef WIREUP_TOPOLOGY_H
#define WIREUP_TOPOLOGY_H

#include "common/base/error.h"

struct topology {
    void *hwloc;          /* an hwloc_topology_t, cut down to what the step may use */
    const char *xml_path; /* the same in a file, or NULL */
};

struct step_node;

struct topology_module {
    /* Puts the file in `directory`, unless that is NULL. The result lasts as long as the process.
     */
    const struct topology *(*load)(const char *directory, struct error *err);
    /* As in struct host, for a topology that load() has returned. */
    char *(*locate)(void *hwloc, const char *cpus, const char *type);
    /* place_step() on the CPUs that the step has. It finds them from the tasks' masks and `cores`,
     * which is HANDOFF_CORES, and ignores node->cpus. */
    int (*place)(const struct step_node *node, const char *cores, char ***cpus, char ***reports,
                 struct error *err);
};

#endif
