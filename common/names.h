/* The store behind publish, lookup and unpublish, for one user. It has no sockets or timers. */
#ifndef WIREUP_NAMES_H
#define WIREUP_NAMES_H

#include "common/terms.h"

enum {
    NAMES_MOST_KEY = 4096,
    NAMES_MOST_VALUE = 1024 * 1024,
    NAMES_MOST_BYTES = 64 * 1024 * 1024, /* in the whole store */
};

/* Who publishes or asks. */
struct name_user {
    const char *session; /* the allocation */
    const char *job;
    const char *node;
    uint32_t rank;
};

struct names;
struct name_lookup;

struct names *names_create(void);
void names_destroy(struct names *names);

/* All or nothing. STATUS_EXISTS: the publisher can already see a key with the same range.
 * STATUS_INVALID: past a limit. */
enum status names_publish(struct names *names, const struct name_user *user,
                          const struct name *list, size_t count, enum name_range range,
                          enum name_life life);

/* Removes the keys that this rank has published, or all of them if `keys` is NULL. */
enum status names_unpublish(struct names *names, const struct name_user *user, char *const *keys);

/* Answers with the keys that the user can see, the narrowest range first, once `wait` of them
 * exist. Returns NULL if it has answered already. */
struct name_lookup *names_lookup(struct names *names, const struct name_user *user,
                                 char *const *keys, uint32_t wait, names_fn *answer, void *arg);

/* Answers a waiting lookup with a failure. */
void names_cancel(struct name_lookup *lookup, enum status status);

/* A rank, a job (RANK_ALL) or a session has ended: drops the names that were to last that long.
 * The end of a rank or job also cancels its lookups. */
void names_end_rank(struct names *names, const char *job, uint32_t rank);
void names_end_session(struct names *names, const char *session);

/* Returns the sessions that hold names, in an array to free with g_strfreev(). */
char **names_sessions(const struct names *names);

#endif
