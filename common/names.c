#include "common/names.h"

#include <string.h>

struct names {
    GHashTable *entries; /* key -> GQueue of struct entry */
    GQueue lookups;
    size_t bytes;
};

struct user {
    char *session, *job, *node;
    uint32_t rank;
};

struct entry {
    struct user owner;
    GBytes *value;
    bool text;
    enum name_range range;
    enum name_life life;
    size_t cost;
};

struct name_lookup {
    struct names *names;
    GList in_names;
    struct user asker;
    char **keys;
    uint32_t wait;
    names_fn *answer;
    void *arg;
};

typedef bool entry_test(const struct entry *entry, const void *arg);

static struct user user_copy(const struct name_user *user)
{
    return (struct user){g_strdup(user->session), g_strdup(user->job), g_strdup(user->node),
                         user->rank};
}

static void user_clear(struct user *user)
{
    g_free(user->session);
    g_free(user->job);
    g_free(user->node);
}

static bool user_is(const struct user *user, const char *job, uint32_t rank)
{
    return strcmp(user->job, job) == 0 && (rank == RANK_ALL || rank == user->rank);
}

static bool can_see(const struct user *user, const struct entry *entry)
{
    switch (entry->range) {
    case RANGE_RANK:
        return user_is(&entry->owner, user->job, user->rank);
    case RANGE_NODE:
        return strcmp(entry->owner.node, user->node) == 0;
    case RANGE_JOB:
        return user_is(&entry->owner, user->job, RANK_ALL);
    default:
        return true;
    }
}

static void entry_destroy(struct names *names, struct entry *entry)
{
    names->bytes -= entry->cost;
    user_clear(&entry->owner);
    g_bytes_unref(entry->value);
    g_free(entry);
}

/* Returns how many entries it has removed from under one key, or from under all if that is NULL. */
static size_t remove_where(struct names *names, const char *key, entry_test *test, const void *arg)
{
    g_autofree const char **all =
        key ? nullptr : (const char **)g_hash_table_get_keys_as_array(names->entries, nullptr);
    const char *one[] = {key, nullptr};
    size_t removed = 0;

    for (const char **keys = key ? one : all; *keys; keys++) {
        GQueue *queue = g_hash_table_lookup(names->entries, *keys);

        for (GList *at = queue ? queue->head : nullptr, *next; at; at = next) {
            next = at->next;
            if (test(at->data, arg)) {
                entry_destroy(names, at->data);
                g_queue_delete_link(queue, at);
                removed++;
            }
        }
        if (queue && g_queue_is_empty(queue))
            g_hash_table_remove(names->entries, *keys);
    }
    return removed;
}

/* The narrowest entry that the user can see, of any range if `range` is negative. */
static struct entry *find(const struct names *names, const char *key, const struct user *user,
                          int range)
{
    const GQueue *queue = g_hash_table_lookup(names->entries, key);
    struct entry *best = nullptr;

    for (const GList *at = queue ? queue->head : nullptr; at; at = at->next) {
        struct entry *entry = at->data;

        if (can_see(user, entry) && (range < 0 || (int)entry->range == range) &&
            (!best || entry->range > best->range))
            best = entry;
    }
    return best;
}

struct names *names_create(void)
{
    struct names *names = g_new0(struct names, 1);

    names->entries =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    return names;
}

static void lookup_destroy(struct name_lookup *lookup)
{
    g_queue_unlink(&lookup->names->lookups, &lookup->in_names);
    user_clear(&lookup->asker);
    g_strfreev(lookup->keys);
    g_free(lookup);
}

static bool is_any(const struct entry *, const void *)
{
    return true;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    while (names->lookups.head)
        names_cancel(names->lookups.head->data, STATUS_UNREACHABLE);
    remove_where(names, nullptr, is_any, nullptr);
    g_hash_table_unref(names->entries);
    g_free(names);
}

static bool is_spent(const struct entry *entry, const void *read)
{
    return entry == read && entry->life == LIFE_FIRST_READ;
}

/* Answers and frees the lookup, unless it has to go on waiting. */
static bool try_lookup(struct name_lookup *lookup)
{
    struct names *names = lookup->names;
    size_t key_count = g_strv_length(lookup->keys), count = 0;
    g_autofree struct name *found = g_new(struct name, key_count);
    g_autofree const void **entries = g_new(const void *, key_count);

    for (char **key = lookup->keys; *key; key++) {
        const struct entry *entry = find(names, *key, &lookup->asker, -1);

        if (!entry)
            continue;
        entries[count] = entry;
        found[count++] = (struct name){*key,
                                       g_bytes_get_data(entry->value, nullptr),
                                       g_bytes_get_size(entry->value),
                                       entry->text,
                                       {entry->owner.job, entry->owner.rank}};
    }
    if (count < MIN(lookup->wait, key_count))
        return false;
    lookup->answer(lookup->arg, count ? STATUS_OK : STATUS_NOT_FOUND, found, count);
    for (size_t i = 0; i < count; i++)
        remove_where(names, found[i].key, is_spent, entries[i]);
    lookup_destroy(lookup);
    return true;
}

struct name_lookup *names_lookup(struct names *names, const struct name_user *user,
                                 char *const *keys, uint32_t wait, names_fn *answer, void *arg)
{
    struct name_lookup *lookup = g_new(struct name_lookup, 1);

    *lookup = (struct name_lookup){
        names, {.data = lookup}, user_copy(user), g_strdupv((char **)keys), wait, answer, arg};
    g_queue_push_tail_link(&names->lookups, &lookup->in_names);
    return try_lookup(lookup) ? nullptr : lookup;
}

void names_cancel(struct name_lookup *lookup, enum status status)
{
    lookup->answer(lookup->arg, status, nullptr, 0);
    lookup_destroy(lookup);
}

static size_t cost_of(const struct name *name)
{
    enum {
        OVERHEAD = 256
    };

    return strlen(name->key) + name->length + OVERHEAD;
}

static enum status check_publish(const struct names *names, const struct user *user,
                                 const struct name *list, size_t count, enum name_range range)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    size_t bytes = names->bytes;

    for (const struct name *name = list; name < list + count; name++) {
        bytes += cost_of(name);
        if (strlen(name->key) > NAMES_MOST_KEY || name->length > NAMES_MOST_VALUE ||
            bytes > NAMES_MOST_BYTES)
            return STATUS_INVALID;
        if (find(names, name->key, user, (int)range) || !g_hash_table_add(keys, (char *)name->key))
            return STATUS_EXISTS;
    }
    return STATUS_OK;
}

enum status names_publish(struct names *names, const struct name_user *user,
                          const struct name *list, size_t count, enum name_range range,
                          enum name_life life)
{
    struct user publisher = user_copy(user);
    enum status status = check_publish(names, &publisher, list, count, range);

    user_clear(&publisher);
    if (status != STATUS_OK)
        return status;
    for (const struct name *name = list; name < list + count; name++) {
        GQueue *queue = g_hash_table_lookup(names->entries, name->key);
        struct entry *entry = g_new(struct entry, 1);

        *entry = (struct entry){
            user_copy(user), g_bytes_new(name->value, name->length), name->text, range, life,
            cost_of(name)};
        names->bytes += entry->cost;
        if (!queue)
            g_hash_table_insert(names->entries, g_strdup(name->key), queue = g_queue_new());
        g_queue_push_tail(queue, entry);
    }
    for (GList *at = names->lookups.head, *next; at; at = next) {
        next = at->next;
        try_lookup(at->data);
    }
    return STATUS_OK;
}

static bool is_owned(const struct entry *entry, const void *arg)
{
    const struct name_user *user = arg;

    return user_is(&entry->owner, user->job, user->rank);
}

enum status names_unpublish(struct names *names, const struct name_user *user, char *const *keys)
{
    enum status status = STATUS_OK;

    if (!keys)
        remove_where(names, nullptr, is_owned, user);
    for (; keys && *keys; keys++)
        if (!remove_where(names, *keys, is_owned, user))
            status = STATUS_NOT_FOUND;
    return status;
}

static bool ends_with_rank(const struct entry *entry, const void *arg)
{
    const struct name_user *user = arg;

    return is_owned(entry, user) &&
           (entry->life == LIFE_RANK || (entry->life == LIFE_JOB && user->rank == RANK_ALL));
}

void names_end_rank(struct names *names, const char *job, uint32_t rank)
{
    remove_where(names, nullptr, ends_with_rank, &(struct name_user){.job = job, .rank = rank});
    for (GList *at = names->lookups.head, *next; at; at = next) {
        struct name_lookup *lookup = at->data;

        next = at->next;
        if (user_is(&lookup->asker, job, rank))
            names_cancel(lookup, STATUS_UNREACHABLE);
    }
}

static bool is_in_session(const struct entry *entry, const void *session)
{
    return strcmp(entry->owner.session, session) == 0;
}

void names_end_session(struct names *names, const char *session)
{
    remove_where(names, nullptr, is_in_session, session);
}

char **names_sessions(const struct names *names)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter keys;
    void *queue;

    g_hash_table_iter_init(&keys, names->entries);
    while (g_hash_table_iter_next(&keys, nullptr, &queue))
        for (const GList *at = ((GQueue *)queue)->head; at; at = at->next)
            g_hash_table_add(sessions, ((struct entry *)at->data)->owner.session);
    g_autofree char **borrowed = (char **)g_hash_table_get_keys_as_array(sessions, nullptr);
    return g_strdupv(borrowed);
}
