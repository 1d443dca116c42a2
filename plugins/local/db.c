/* The hash backend answers from this process's own tables. It is asked first, and stores only where
 * no server can. */
#include "common/lib/db.h"
#include "plugins/library.h"

static int hash_priority(const void *, struct error *)
{
    return 0;
}

static int hash_fetch(struct db *db, const struct query *query)
{
    const struct identity *me = &db->discovery->me;
    bool last_resort = db->plugin == &db_hash;
    bool peer = query->proc.job == me->job && query->proc.rank != me->rank;

    if (cache_query(db->cache, query, last_resort && !peer))
        return WIREUP_OK;
    return last_resort && peer ? db_no_server(db, "fetch another rank's keys")
                               : WIREUP_ERR_NOT_FOUND;
}

const struct db_plugin db_hash = {
    .choice = {"hash", hash_priority},
    .fetch_priority = 100,
    .fetch = hash_fetch,
};
