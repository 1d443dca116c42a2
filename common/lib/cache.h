/* Every value that this process holds: its own, those that it has stored under other names, and
 * copies of what others have published. It is thread-safe, and knows nothing of servers.
 *
 * Copies belong to an epoch, which a fence ends. A process's values are "current" once they have
 * been read in this epoch; my own always are. In every name here the job is filled in. */
#ifndef WIREUP_LIB_CACHE_H
#define WIREUP_LIB_CACHE_H

#include "common/wireup.h"

/* A value of type WIREUP_ANY stands for a removal. It runs with the cache locked. */
typedef void cache_fn(void *arg, const char *key, const wireup_value_t *, enum wireup_scope);

struct query {
    wireup_proc_t proc;
    const char *key;
    bool pattern; /* key is a shell pattern */
    cache_fn *found;
    void *arg;
};

struct cache *cache_create(wireup_proc_t self);
void cache_destroy(struct cache *cache);

/* The caller's changes. Those that others must hear of become pending. A NULL job in a removal
 * means every job. */
void cache_store(struct cache *, wireup_proc_t, const char *key, const wireup_value_t *,
                 enum wireup_scope, bool borrow);
void cache_remove(struct cache *, wireup_proc_t, const char *key);

/* Shows each pending change, and counts it as sent. If sending fails, cache_retry() takes that
 * back. */
void cache_drain(struct cache *, cache_fn *, void *arg);
void cache_retry(struct cache *);

/* Applies a change that a process has published. It yields to an internal value. */
void cache_learn(struct cache *, wireup_proc_t, const char *key, const wireup_value_t *,
                 enum wireup_scope);

/* How far a process's published changes have been read, and in which epoch. */
struct bookmark {
    uint32_t next;
    uint64_t epoch;
};

/* Returns false if the process's values are current. Else gives where to read on from, and this
 * epoch, to be passed to cache_caught_up(). */
bool cache_behind(struct cache *, wireup_proc_t, struct bookmark *);
void cache_caught_up(struct cache *, wireup_proc_t, struct bookmark);
void cache_end_epoch(struct cache *);

/* Shows what matches, and returns whether that answers the query. Unless `stale` is set, it shows
 * only what cannot have changed since it was read. */
bool cache_query(struct cache *, const struct query *, bool stale);

#endif
