/* The database: a cache in this process, and a backend that carries commits between processes. */
#ifndef WIREUP_COMMON_DB_H
#define WIREUP_COMMON_DB_H

#include "common/lib/cache.h"
#include "common/lib/discovery.h"

#include <glib.h>
#include <pthread.h>

#define DB_RESERVED "wireup."

struct db {
    const struct discovery *discovery;
    const struct db_plugin *plugin;
    const struct db_plugin *readers[3]; /* by falling fetch priority, up to a NULL */
    struct cache *cache;
    struct fences *fences;

    /* Held while changes travel, so never by a fetch that the cache can answer. Guards the rest. */
    pthread_mutex_t transfer;
    uint32_t pages;        /* how many this rank has written */
    GHashTable *connected; /* job -> size */
};

/* Commits go to the usable backend with the highest store priority. A fetch asks that one and hash,
 * in order of fetch priority. */
struct db_plugin {
    struct choice choice; /* the store priority */
    int fetch_priority;
    /* WIREUP_ERR_NOT_FOUND passes the query on, and needs no reason. */
    int (*fetch)(struct db *, const struct query *);

    /* The rest is NULL in a backend without a server. */
    int (*open)(const struct discovery *);
    void (*close)(void);
    int (*fence)(void);

    /* A server keeps each rank's commits as numbered pages: see journal.h. */
    size_t (*page_size)(void);
    int (*put_page)(int rank, uint32_t number, const uint8_t *bytes, size_t size);
    int (*flush)(void); /* after a commit's last page; may be NULL */
    /* Replaces the content of `page`. It does not wait for a page to appear. */
    int (*get_page)(wireup_proc_t, uint32_t number, GByteArray *page);

    /* Shows the user a line through the launcher, and returns whether it could. May be NULL. */
    bool (*log)(const char *line);
};

/* The failure of `action` in a process that cannot reach its peers. */
int db_no_server(const struct db *db, const char *action);

#endif
