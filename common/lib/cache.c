#include "common/lib/cache.h"

#include "common/lib/value.h"

#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

struct entry {
    wireup_value_t value;
    enum wireup_scope scope;
    bool borrowed;
    char key[];
};

/* One process's values. */
struct shelf {
    GHashTable *entries; /* key -> struct entry */
    struct bookmark read;
};

struct cache {
    pthread_mutex_t lock;
    wireup_proc_t self;
    GHashTable *jobs;  /* name -> rank -> struct shelf */
    GHashTable *peers; /* my own job's table in `jobs` */
    struct shelf *mine;
    GHashTable *pending, *draining; /* sets of my keys */
    uint64_t epoch;
};

static void entry_destroy(void *arg)
{
    struct entry *entry = arg;

    if (!entry->borrowed)
        wireup_value_free(&entry->value);
    g_free(entry);
}

static void shelf_destroy(void *arg)
{
    struct shelf *shelf = arg;

    g_hash_table_unref(shelf->entries);
    g_free(shelf);
}

static GHashTable *find_job(struct cache *cache, const char *name)
{
    GHashTable *job = name == cache->self.job ? cache->peers : nullptr;

    return job ? job : g_hash_table_lookup(cache->jobs, name);
}

static struct shelf *find_shelf(struct cache *cache, wireup_proc_t proc)
{
    GHashTable *job = find_job(cache, proc.job);

    return job ? g_hash_table_lookup(job, GINT_TO_POINTER(proc.rank)) : nullptr;
}

static struct shelf *make_shelf(struct cache *cache, wireup_proc_t proc)
{
    GHashTable *job = find_job(cache, proc.job);
    struct shelf *shelf = find_shelf(cache, proc);

    if (!job) {
        job = g_hash_table_new_full(nullptr, nullptr, nullptr, shelf_destroy);
        g_hash_table_insert(cache->jobs, g_strdup(proc.job), job);
    }
    if (!shelf) {
        shelf = g_new0(struct shelf, 1);
        shelf->entries = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, entry_destroy);
        g_hash_table_insert(job, GINT_TO_POINTER(proc.rank), shelf);
    }
    return shelf;
}

struct cache *cache_create(wireup_proc_t self)
{
    struct cache *cache = g_new0(struct cache, 1);

    pthread_mutex_init(&cache->lock, nullptr);
    cache->self = self;
    cache->epoch = 1;
    cache->jobs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    cache->mine = make_shelf(cache, self);
    cache->peers = find_job(cache, self.job);
    cache->pending = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    cache->draining = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    return cache;
}

void cache_destroy(struct cache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->jobs);
    g_hash_table_unref(cache->pending);
    g_hash_table_unref(cache->draining);
    pthread_mutex_destroy(&cache->lock);
    g_free(cache);
}

static void put(struct shelf *shelf, const char *key, const wireup_value_t *value,
                enum wireup_scope scope, bool borrow)
{
    size_t length = strlen(key) + 1;
    struct entry *entry = g_malloc(sizeof *entry + length);

    entry->value = borrow ? *value : value_copy(value);
    entry->scope = scope;
    entry->borrowed = borrow;
    memcpy(entry->key, key, length);
    g_hash_table_replace(shelf->entries, entry->key, entry);
}

static bool is_shared(const struct entry *entry)
{
    return entry && entry->scope != WIREUP_INTERNAL;
}

void cache_store(struct cache *cache, wireup_proc_t proc, const char *key,
                 const wireup_value_t *value, enum wireup_scope scope, bool borrow)
{
    pthread_mutex_lock(&cache->lock);
    struct shelf *shelf = make_shelf(cache, proc);

    if (shelf != cache->mine)
        scope = WIREUP_INTERNAL;
    else if (scope != WIREUP_INTERNAL || is_shared(g_hash_table_lookup(shelf->entries, key)))
        g_hash_table_add(cache->pending, g_strdup(key));
    put(shelf, key, value, scope, borrow);
    pthread_mutex_unlock(&cache->lock);
}

struct removal {
    struct cache *cache;
    int rank;
    const char *key;
};

static void withdraw(void *key, void *entry, void *cache)
{
    if (is_shared(entry))
        g_hash_table_add(((struct cache *)cache)->pending, g_strdup(key));
}

/* Returns whether the shelf can go. */
static gboolean clear_shelf(void *, void *value, void *arg)
{
    const struct removal *removal = arg;
    struct shelf *shelf = value;
    bool mine = shelf == removal->cache->mine;

    if (removal->key) {
        if (mine)
            withdraw((char *)removal->key, g_hash_table_lookup(shelf->entries, removal->key),
                     removal->cache);
        if (g_hash_table_remove(shelf->entries, removal->key))
            shelf->read = (struct bookmark){};
    } else if (mine) {
        g_hash_table_foreach(shelf->entries, withdraw, removal->cache);
        g_hash_table_remove_all(shelf->entries);
    }
    return !mine && !removal->key;
}

/* Returns whether the job's table can go. */
static gboolean clear_job(void *, void *job, void *arg)
{
    const struct removal *removal = arg;
    void *rank = GINT_TO_POINTER(removal->rank);
    struct shelf *shelf = g_hash_table_lookup(job, rank);

    if (removal->rank == WIREUP_ALL_RANKS)
        g_hash_table_foreach_remove(job, clear_shelf, arg);
    else if (shelf && clear_shelf(rank, shelf, arg))
        g_hash_table_remove(job, rank);
    return g_hash_table_size(job) == 0;
}

void cache_remove(struct cache *cache, wireup_proc_t proc, const char *key)
{
    struct removal removal = {cache, proc.rank, key};

    pthread_mutex_lock(&cache->lock);
    GHashTable *job = proc.job ? find_job(cache, proc.job) : nullptr;

    if (!proc.job)
        g_hash_table_foreach_remove(cache->jobs, clear_job, &removal);
    else if (job && clear_job(nullptr, job, &removal))
        g_hash_table_remove(cache->jobs, proc.job);
    pthread_mutex_unlock(&cache->lock);
}

void cache_drain(struct cache *cache, cache_fn *show, void *arg)
{
    static const wireup_value_t removed = {WIREUP_ANY, 0, {}};
    GHashTableIter iter;
    void *key;

    pthread_mutex_lock(&cache->lock);
    g_hash_table_remove_all(cache->draining);
    g_hash_table_iter_init(&iter, cache->pending);
    while (g_hash_table_iter_next(&iter, &key, nullptr)) {
        const struct entry *entry = g_hash_table_lookup(cache->mine->entries, key);

        if (is_shared(entry))
            show(arg, key, &entry->value, entry->scope);
        else
            show(arg, key, &removed, WIREUP_GLOBAL);
        g_hash_table_iter_steal(&iter);
        g_hash_table_add(cache->draining, key);
    }
    pthread_mutex_unlock(&cache->lock);
}

static void make_pending(void *key, void *, void *pending)
{
    g_hash_table_add(pending, g_strdup(key));
}

void cache_retry(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    g_hash_table_foreach(cache->draining, make_pending, cache->pending);
    pthread_mutex_unlock(&cache->lock);
}

void cache_learn(struct cache *cache, wireup_proc_t proc, const char *key,
                 const wireup_value_t *value, enum wireup_scope scope)
{
    pthread_mutex_lock(&cache->lock);
    struct shelf *shelf = make_shelf(cache, proc);
    const struct entry *old = g_hash_table_lookup(shelf->entries, key);

    if (value->type != WIREUP_ANY && (!old || is_shared(old)))
        put(shelf, key, value, scope, false);
    else if (is_shared(old))
        g_hash_table_remove(shelf->entries, key);
    pthread_mutex_unlock(&cache->lock);
}

static bool is_current(const struct cache *cache, const struct shelf *shelf)
{
    return shelf && (shelf == cache->mine || shelf->read.epoch == cache->epoch);
}

bool cache_behind(struct cache *cache, wireup_proc_t proc, struct bookmark *bookmark)
{
    pthread_mutex_lock(&cache->lock);
    const struct shelf *shelf = find_shelf(cache, proc);
    bool behind = !is_current(cache, shelf);

    *bookmark = (struct bookmark){shelf ? shelf->read.next : 0, cache->epoch};
    pthread_mutex_unlock(&cache->lock);
    return behind;
}

void cache_caught_up(struct cache *cache, wireup_proc_t proc, struct bookmark bookmark)
{
    pthread_mutex_lock(&cache->lock);
    make_shelf(cache, proc)->read = bookmark;
    pthread_mutex_unlock(&cache->lock);
}

void cache_end_epoch(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->epoch++;
    pthread_mutex_unlock(&cache->lock);
}

static void show_match(void *key, void *value, void *arg)
{
    const struct query *query = arg;
    const struct entry *entry = value;

    if (fnmatch(query->key, key, 0) == 0)
        query->found(query->arg, key, &entry->value, entry->scope);
}

bool cache_query(struct cache *cache, const struct query *query, bool stale)
{
    pthread_mutex_lock(&cache->lock);
    const struct shelf *shelf = find_shelf(cache, query->proc);
    bool answered = stale || is_current(cache, shelf);

    if (!query->pattern) {
        const struct entry *entry =
            shelf ? g_hash_table_lookup(shelf->entries, query->key) : nullptr;

        answered = entry && (answered || !is_shared(entry));
        if (answered)
            query->found(query->arg, entry->key, &entry->value, entry->scope);
    } else if (answered && shelf) {
        g_hash_table_foreach(shelf->entries, show_match, (void *)query);
    }
    pthread_mutex_unlock(&cache->lock);
    return answered;
}
