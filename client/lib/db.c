#include "client/lib/db.h"

#include "client/lib/fence.h"
#include "client/lib/handle.h"
#include "common/lib/journal.h"
#include "common/lib/status.h"
#include "common/lib/value.h"
#include "plugins/library.h"

#include <string.h>

static wireup_proc_t self_of(const struct db *db)
{
    return (wireup_proc_t){db->discovery->me.job, db->discovery->me.rank};
}

static void order_readers(struct db *db)
{
    bool hash_first = db_hash.fetch_priority >= db->plugin->fetch_priority;

    db->readers[0] = hash_first ? &db_hash : db->plugin;
    if (db->plugin != &db_hash)
        db->readers[1] = hash_first ? db->plugin : &db_hash;
}

int db_open(const struct discovery *discovery, struct db **result)
{
    const struct db_plugin *plugin = (const struct db_plugin *)select_choice(
        "database backend", db_plugins, g_getenv("WIREUP_DB"), discovery, last_error());

    if (!plugin)
        return WIREUP_ERR_INVALID;
    int status = plugin->open ? plugin->open(discovery) : WIREUP_OK;

    if (status != WIREUP_OK)
        return status;
    struct db *db = *result = g_new0(struct db, 1);

    db->discovery = discovery;
    db->plugin = plugin;
    order_readers(db);
    db->cache = cache_create(self_of(db));
    db->fences = fences_create();
    db->connected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    pthread_mutex_init(&db->transfer, nullptr);
    /* An earlier process of this rank may have committed. */
    return plugin->get_page ? journal_read(db, self_of(db), &db->pages) : WIREUP_OK;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    fences_destroy(db->fences);
    if (db->plugin->close)
        db->plugin->close();
    cache_destroy(db->cache);
    g_hash_table_unref(db->connected);
    pthread_mutex_destroy(&db->transfer);
    g_free(db);
}

void db_set_connected(struct db *db, const char *job, int size)
{
    pthread_mutex_lock(&db->transfer);
    if (size > 0)
        g_hash_table_replace(db->connected, g_strdup(job), GINT_TO_POINTER(size));
    else
        g_hash_table_remove(db->connected, job);
    cache_remove(db->cache, (wireup_proc_t){job, WIREUP_ALL_RANKS}, nullptr);
    pthread_mutex_unlock(&db->transfer);
}

/* Checks a caller's name for a process, and gives my own job as the pointer in my identity. */
static int resolve(const wireup_t *w, wireup_proc_t *proc, bool wildcard)
{
    if (!w || !w->db)
        return MISSING("the handle");
    const struct identity *me = &w->discovery.me;

    if (!proc->job || strcmp(proc->job, me->job) == 0)
        proc->job = me->job;
    if (wildcard && proc->rank == WIREUP_ALL_RANKS)
        return WIREUP_OK;
    if (proc->job == me->job &&
        (proc->rank < me->first_rank || proc->rank - me->first_rank >= me->size))
        return FAIL(WIREUP_ERR_INVALID, "there is no rank %d: the job has ranks %d to %d",
                    proc->rank, me->first_rank, me->first_rank + me->size - 1);
    if (proc->rank < 0)
        return FAIL(WIREUP_ERR_INVALID, "there is no rank %d in job %s", proc->rank, proc->job);
    return WIREUP_OK;
}

static int store(wireup_t *w, wireup_proc_t proc, const char *key, wireup_value_t *value,
                 enum wireup_scope scope, bool borrow)
{
    if (resolve(w, &proc, false) || value_check(key, value))
        return WIREUP_ERR_INVALID;
    if (g_str_has_prefix(key, DB_RESERVED))
        return FAIL(WIREUP_ERR_INVALID, "cannot store '%s': keys that start with '%s' are reserved",
                    key, DB_RESERVED);
    if ((unsigned)scope > WIREUP_INTERNAL)
        return FAIL(WIREUP_ERR_INVALID, "cannot store '%s': there is no scope %d", key, scope);
    cache_store(w->db->cache, proc, key, value, scope, borrow);
    return WIREUP_OK;
}

int wireup_store(wireup_t *w, wireup_proc_t proc, const char *key, wireup_value_t value,
                 enum wireup_scope scope)
{
    return store(w, proc, key, &value, scope, false);
}

int wireup_store_pointer(wireup_t *w, wireup_proc_t proc, const char *key, wireup_value_t value,
                         enum wireup_scope scope)
{
    return store(w, proc, key, &value, scope, true);
}

int wireup_commit(wireup_t *w)
{
    if (!w || !w->db)
        return MISSING("the handle");
    if (w->db->plugin->put_page)
        return journal_commit(w->db);
    return wireup_size(w) == 1 ? WIREUP_OK : db_no_server(w->db, "commit");
}

static int run_query(struct db *db, const struct query *query)
{
    int status = WIREUP_ERR_NOT_FOUND;

    for (size_t i = 0; db->readers[i] && status == WIREUP_ERR_NOT_FOUND; i++)
        status = db->readers[i]->fetch(db, query);
    return status;
}

static int explain_miss(struct db *db, wireup_proc_t proc, const char *key)
{
    if (proc.job == db->discovery->me.job)
        return FAIL(WIREUP_ERR_NOT_FOUND, "rank %d has no key '%s'%s", proc.rank, key,
                    proc.rank == db->discovery->me.rank
                        ? ""
                        : " that it committed for this rank before the last fence");
    pthread_mutex_lock(&db->transfer);
    bool connected = g_hash_table_contains(db->connected, proc.job);

    pthread_mutex_unlock(&db->transfer);
    return FAIL(WIREUP_ERR_NOT_FOUND, "rank %d of job %s has no key '%s'%s", proc.rank, proc.job,
                key, connected ? "" : ": that job is not connected");
}

struct single {
    bool copy;
    wireup_value_t value;
};

static void take_one(void *arg, const char *, const wireup_value_t *value, enum wireup_scope)
{
    struct single *single = arg;

    single->value = single->copy ? value_copy(value) : *value;
}

static int fetch(wireup_t *w, wireup_proc_t proc, const char *key, enum wireup_type type, bool copy,
                 wireup_value_t *value)
{
    struct single single = {.copy = copy};

    if (!key || !value)
        return MISSING(key ? "the place for the value" : "the key");
    if (resolve(w, &proc, false))
        return WIREUP_ERR_INVALID;
    int status = run_query(w->db, &(struct query){proc, key, false, take_one, &single});
    enum wireup_type found = single.value.type;

    if (status != WIREUP_OK)
        return status == WIREUP_ERR_NOT_FOUND ? explain_miss(w->db, proc, key) : status;
    if (type == WIREUP_ANY || type == found) {
        *value = single.value;
        return WIREUP_OK;
    }
    if (copy)
        wireup_value_free(&single.value);
    return FAIL(WIREUP_ERR_TYPE, "key '%s' of rank %d has the type %s, not %s", key, proc.rank,
                value_type_name(found), value_type_name(type));
}

int wireup_fetch(wireup_t *w, wireup_proc_t proc, const char *key, enum wireup_type type,
                 wireup_value_t *value)
{
    return fetch(w, proc, key, type, true, value);
}

int wireup_fetch_pointer(wireup_t *w, wireup_proc_t proc, const char *key, enum wireup_type type,
                         wireup_value_t *value)
{
    return fetch(w, proc, key, type, false, value);
}

static void take_pair(void *pairs, const char *key, const wireup_value_t *value, enum wireup_scope)
{
    if (g_str_has_prefix(key, DB_RESERVED))
        return;
    wireup_pair_t pair = {g_strdup(key), value_copy(value)};

    g_array_append_val((GArray *)pairs, pair);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const wireup_pair_t *)a)->key, ((const wireup_pair_t *)b)->key);
}

int wireup_fetch_multiple(wireup_t *w, wireup_proc_t proc, const char *pattern,
                          wireup_pair_t **pairs, size_t *count)
{
    if (!pairs || !count)
        return MISSING("the place for the pairs");
    if (resolve(w, &proc, false))
        return WIREUP_ERR_INVALID;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(wireup_pair_t));
    struct query query = {proc, pattern ? pattern : "*", true, take_pair, found};
    int status = run_query(w->db, &query);

    if (status != WIREUP_OK) {
        g_array_free(found, TRUE);
        return status;
    }
    g_array_sort(found, compare_keys);
    *count = found->len;
    *pairs = (wireup_pair_t *)g_array_free(found, FALSE);
    return WIREUP_OK;
}

static int forget(struct db *db, wireup_proc_t proc, const char *key)
{
    pthread_mutex_lock(&db->transfer);
    cache_remove(db->cache, proc, key);
    pthread_mutex_unlock(&db->transfer);
    return WIREUP_OK;
}

int wireup_remove(wireup_t *w, wireup_proc_t proc, const char *key)
{
    return resolve(w, &proc, true) ? WIREUP_ERR_INVALID : forget(w->db, proc, key);
}

int wireup_remove_all(wireup_t *w)
{
    if (!w || !w->db)
        return MISSING("the handle");
    return forget(w->db, (wireup_proc_t){nullptr, WIREUP_ALL_RANKS}, nullptr);
}
