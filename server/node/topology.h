/* The module that holds the node daemon's use of hwloc. */
#ifndef WIREUP_TOPOLOGY_H
#define WIREUP_TOPOLOGY_H

#include "common/base/error.h"

struct step_node;

struct topology_module {
    char *(*discover)(void); /* the whole machine, as to_xml() gives it */
    /* Returns an hwloc_topology_t, cut down to what the step may use. `whole` may be NULL. */
    void *(*load)(const char *whole, struct error *err);
    /* Returns version 2 XML, which every hwloc 2 reads, for g_free(); or NULL. */
    char *(*to_xml)(void *hwloc);
    /* As in struct host, for a topology that load() has returned. */
    char *(*locate)(void *hwloc, const char *cpus, const char *type);
    /* place_step() on the CPUs that the step has. It finds them from the tasks' masks and `cores`,
     * which is HANDOFF_CORES, and ignores node->cpus. */
    int (*place)(const struct step_node *node, const char *cores, char ***cpus, char ***reports,
                 struct error *err);
};

#endif
