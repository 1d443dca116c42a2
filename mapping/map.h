/* A map says where a job's ranks run: which node and which program each has.
 *
 * This part needs GLib alone, since every node daemon holds a map. Its size and the cost of
 * packing follow the number of nodes and the irregularity of the layout, not the number of ranks.
 * Indexes that are passed in must be in range; results belong to the map unless stated. */
#ifndef WIREUP_MAP_H
#define WIREUP_MAP_H

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* The most ranks that a map may hold. Whoever reads a count from outside checks it. */
constexpr uint32_t MAP_MAX_RANKS = 1U << 24;

struct map;

struct map *map_create(void);
void map_destroy(struct map *map);

typedef struct map Map; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Map, map_destroy)

/* Each returns the new index. Node names may repeat, and must suit a host list. argv may be NULL if
 * it is not known. */
uint32_t map_add_node(struct map *map, const char *name);
uint32_t map_add_app(struct map *map, char *const *argv);

/* Gives the next `count` ranks to a node and a program. A program's ranks need not be adjacent. */
void map_append(struct map *map, uint32_t node, uint32_t app, uint32_t count);

uint32_t map_size(const struct map *map);
uint32_t map_node_count(const struct map *map);
uint32_t map_app_count(const struct map *map);

uint32_t map_node_of(const struct map *map, uint32_t rank);
uint32_t map_app_of(const struct map *map, uint32_t rank);
uint32_t map_local_rank(const struct map *map, uint32_t rank); /* its place on its node */
uint32_t map_app_rank(const struct map *map, uint32_t rank);   /* its place in its program */

const char *map_node_name(const struct map *map, uint32_t node);
uint32_t map_node_size(const struct map *map, uint32_t node);
uint32_t map_node_rank(const struct map *map, uint32_t node, uint32_t local_rank);

char *const *map_app_argv(const struct map *map, uint32_t app); /* never NULL; may be empty */
uint32_t map_app_size(const struct map *map, uint32_t app);
uint32_t map_app_member(const struct map *map, uint32_t app, uint32_t app_rank);

/* A rank's CPUs, as the kernel numbers and lists them ("0-3,8"), or NULL if it is not bound; and
 * its pid, or 0. Both are optional, and once used they cost four bytes a rank, packed too. */
void map_set_cpus(struct map *map, uint32_t rank, const char *cpus);
const char *map_cpus(const struct map *map, uint32_t rank);
void map_set_pid(struct map *map, uint32_t rank, pid_t pid);
pid_t map_pid(const struct map *map, uint32_t rank);

/* PMI's "(vector,(0,2,4))" in at most `limit` characters: in full if that fits, else one period of
 * a layout that repeats, else NULL. It is never cut short. Free it with g_free(). */
char *map_to_vector(const struct map *map, size_t limit);

/* The form that daemons exchange. map_pack() returns a floating reference; map_unpack() checks
 * everything that it reads. */
GVariant *map_pack(const struct map *map);
struct map *map_unpack(GVariant *packed, struct error *err);

#endif
