/* Open MPI's rankfiles: "rank 0=HOST slot=1:0-2". Packages, cores and threads are numbered from 0
 * among the usable ones. */
#ifndef WIREUP_RANKFILE_H
#define WIREUP_RANKFILE_H

#include "mapping/machine.h"
#include "mapping/map.h"

struct rankfile;

/* Returns NULL unless each rank from 0 up has exactly one good line. `name` is for messages. The
 * machine and the policy are borrowed, for rankfile_bind(). */
struct rankfile *rankfile_parse(const char *name, const char *text, const struct machine *machine,
                                const struct policy *policy, struct error *err);

/* The same for the file that the policy names. */
struct rankfile *rankfile_read(const struct machine *machine, const struct policy *policy,
                               struct error *err);
void rankfile_destroy(struct rankfile *rankfile);

typedef struct rankfile Rankfile; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rankfile, rankfile_destroy)

uint32_t rankfile_size(const struct rankfile *rankfile);
const char *rankfile_host(const struct rankfile *rankfile, uint32_t rank);

/* Prefixes `why` with the file and line of a rank, and returns -1. */
int rankfile_blame(const struct rankfile *rankfile, uint32_t rank, const char *why,
                   struct error *err);

/* Returns the CPU lists of some ranks that share a node, in a new array that borrows them, with
 * NULL for a rank that has no slot. Fails if the machine lacks a slot or, unless the policy allows
 * that, more ranks have the same slot than it has cores. */
GPtrArray *rankfile_bind(struct rankfile *rankfile, const uint32_t *ranks, uint32_t count,
                         struct error *err);

/* Appends a map as a rankfile. Fails if it has CPUs that are not usable on the machine. */
int rankfile_write(GString *out, const struct map *map, const struct machine *machine,
                   struct error *err);

#endif
