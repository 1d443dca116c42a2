/* Slurm's compressed forms: "n[01-04,07],login" for names and "2(x3),1" for counts. */
#ifndef WIREUP_HOSTLIST_H
#define WIREUP_HOSTLIST_H

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

constexpr unsigned HOSTLIST_MAX_HOSTS = 1U << 20;
#define HOSTLIST_MAX_NAME 255

/* Returns the names in the order written, repeats included, in a new array that owns them; or NULL
 * if the text is malformed or past a limit. Commas and white space separate names, and a name may
 * have several bracketed parts. */
GPtrArray *hostlist_expand(const char *text, struct error *err);

/* The reverse, keeping order and repeats. Free the result with g_free(). */
char *hostlist_fold(const char *const *names, size_t count);

/* The same for each rank's node. */
struct map;
char *hostlist_fold_ranks(const struct map *map);

/* Returns a new array of at most HOSTLIST_MAX_HOSTS uint32_t, or NULL. */
GArray *hostlist_expand_counts(const char *text, struct error *err);

#endif
