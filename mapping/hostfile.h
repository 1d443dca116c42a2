/* Hosts as users list them, in Open MPI's or Hydra's syntax. Each function returns a new
 * allocation with at least one host, or NULL.
 *
 * A host that is named once without a count is not `counted` and has one slot as a stand-in.
 * Repeats add up, and there each bare name counts as one. Names may be compressed: "n[1-4]:8". */
#ifndef WIREUP_HOSTFILE_H
#define WIREUP_HOSTFILE_H

#include "mapping/allocation.h"

/* "a:4,b,user@c" */
struct allocation *hostfile_parse_list(const char *list, struct error *err);

/* Lines of "[USER@]HOST[:N] [slots=N] [max_slots=N] [user=USER]". `name` is for messages. */
struct allocation *hostfile_parse(const char *name, const char *text, struct error *err);
struct allocation *hostfile_read(const char *path, struct error *err);

/* The reverse, with a line for each run of hosts that are alike. Free it with g_free(). */
char *hostfile_write(const struct allocation *hosts);

#endif
