/* A collective's key: its kind, tag and members in one canonical spelling, so that every daemon
 * that takes part derives the same bytes. Use g_bytes_hash() and g_bytes_equal() on keys. */
#ifndef WIREUP_KEY_H
#define WIREUP_KEY_H

#include "common/terms.h"

/* `job` and `size` describe the caller's own step. It is for the loop's thread alone. */
GBytes *key_create(const struct collective *collective, const char *job, uint32_t size);

/* These accept any bytes. A key for a whole step names no job. */
enum collective_kind key_kind(GBytes *key);
bool key_is_whole_step(GBytes *key);
char **key_jobs(GBytes *key); /* free it with g_strfreev() */

/* Returns the members that belong to `job`, whose size is `size`, as a new sorted array of
 * uint32_t; or NULL if all its ranks are members. */
GArray *key_ranks(GBytes *key, const char *job, uint32_t size);

/* Whether such a result includes the rank. */
bool key_ranks_have(const GArray *ranks, uint32_t rank);
int key_compare_ranks(const void *a, const void *b); /* the order of such a result */

#endif
