/* An allocation is an ordered set of hosts, each with slots: room for one rank apiece. It comes
 * from a scheduler (plugins/allocation.h) or from the user (mapping/hostfile.h). */
#ifndef WIREUP_ALLOCATION_H
#define WIREUP_ALLOCATION_H

#include "common/base/error.h"
#include "mapping/map.h"

struct allocation_host {
    char *name;
    char *user;     /* who to log in as, or NULL */
    uint32_t index; /* its place in the allocation */
    uint32_t slots; /* a stand-in unless `counted` */
    bool counted;   /* someone stated the slots; if not, whoever knows the hardware may set them */
    uint32_t max_slots; /* a bound on oversubscription, or 0 */
    uint32_t used;      /* ranks that run there now */
    uint32_t component; /* of a heterogeneous job */
};

struct allocation;

struct allocation *allocation_create(void);
void allocation_destroy(struct allocation *allocation);

typedef struct allocation Allocation; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Allocation, allocation_destroy)

/* Adds slots to a host, which is new unless the same name, in any case, was added before. Returns
 * it, or NULL if the name cannot be a host's or a limit is passed. */
struct allocation_host *allocation_add(struct allocation *allocation, const char *name,
                                       uint32_t slots, struct error *err);

/* Names end up on the command lines of ssh and srun, so this is strict: no leading '-', no shell.
 */
bool allocation_is_host_name(const char *name);

/* map_append() to a node by name. `nodes` starts empty with the map, and keeps track of its nodes.
 */
int allocation_assign(struct allocation *nodes, struct map *map, const char *name, uint32_t app,
                      uint32_t count, struct error *err);

uint32_t allocation_size(const struct allocation *allocation);
struct allocation_host *allocation_host(const struct allocation *allocation, uint32_t index);
uint64_t allocation_slots(const struct allocation *allocation);

/* The names as a compressed host list. Free it with g_free(). */
char *allocation_names(const struct allocation *allocation);

/* The same for the host at *index and those after it that differ from it only in name. It moves
 * *index past them. */
char *allocation_fold_alike(const struct allocation *allocation, uint32_t *index);

/* Finds a host as a user may name it: in any case, with or without its domain, as "localhost", or
 * as "+n2" for the third. Returns NULL if there is none. */
struct allocation_host *allocation_find(const struct allocation *allocation, const char *name,
                                        struct error *err);

/* Counts a map's ranks as using slots. Nodes that are not here are passed over. */
void allocation_claim(struct allocation *allocation, const struct map *map);

#endif
