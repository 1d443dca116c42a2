#include "plugins/pmi/kvs.h"

#include "common/base/squeeze.h"
#include "common/base/store.h"
#include "plugins/pmi/record.h"

#include <string.h>

enum {
    BATCH = 64,
    USUAL_LOG = 500,
    GROUPS_REMEMBERED = 64, /* to forget one only makes its next barrier carry some puts again */
};

struct kvs {
    struct store *store;
    uint32_t clock;   /* the highest stamp seen */
    uint32_t settled; /* the clock at the last barrier */
    /* Local puts that no whole-step barrier has delivered: those that one is carrying, or NULL, and
     * then the rest. */
    GBytes *travelling;
    GString *log;
    uint64_t dropped; /* the bytes that have left their front */
    GHashTable *marks;
    GString *scratch; /* one value, on its way in or out */
};

static char *room(struct kvs *kvs, size_t size)
{
    if (size > kvs->scratch->len)
        g_string_set_size(kvs->scratch, size);
    return kvs->scratch->str;
}

static const char *squeezed(struct kvs *kvs, const char *value)
{
    return squeeze(value, room(kvs, SQUEEZED_SIZE(strlen(value))));
}

struct kvs *kvs_create(char *const *preput, struct error *err)
{
    struct kvs *kvs = g_new0(struct kvs, 1);

    kvs->log = g_string_new(nullptr);
    kvs->scratch = g_string_new(nullptr);
    kvs->marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    kvs->store = store_create(err);
    for (; kvs->store && preput && preput[0] && preput[1]; preput += 2) {
        if (store_put(kvs->store, &(struct store_entry){preput[0], squeezed(kvs, preput[1]), 0},
                      err) < 0)
            g_clear_pointer(&kvs->store, store_destroy);
    }
    if (!kvs->store)
        g_clear_pointer(&kvs, kvs_destroy);
    return kvs;
}

void kvs_destroy(struct kvs *kvs)
{
    if (!kvs)
        return;
    store_destroy(kvs->store);
    g_bytes_unref(kvs->travelling);
    g_string_free(kvs->log, TRUE);
    g_string_free(kvs->scratch, TRUE);
    g_hash_table_destroy(kvs->marks);
    g_free(kvs);
}

int kvs_share(struct kvs *kvs)
{
    return store_share(kvs->store);
}

int kvs_put(struct kvs *kvs, const char *key, const char *value, struct error *err)
{
    struct store_entry entry = {key, squeezed(kvs, value), ++kvs->clock}, old;

    if ((!store_get(kvs->store, key, &old) || old.stamp > kvs->settled) &&
        store_put(kvs->store, &entry, err) < 0)
        return -1;
    record_append(kvs->log, entry.stamp, key, entry.value);
    return 0;
}

const char *kvs_get(struct kvs *kvs, const char *key)
{
    struct store_entry entry;

    if (!store_get(kvs->store, key, &entry))
        return nullptr;
    size_t size = 2 * strlen(entry.value) + 1;
    char *value = room(kvs, size);
    unsqueeze(entry.value, value, size);
    return value;
}

/* Makes the log whole again, which only overlapping and failed barriers need. */
static void recall(struct kvs *kvs)
{
    g_autoptr(GBytes) front = g_steal_pointer(&kvs->travelling);

    if (front)
        g_string_prepend_len(kvs->log, g_bytes_get_data(front, nullptr),
                             (gssize)g_bytes_get_size(front));
}

GBytes *kvs_news(struct kvs *kvs, const char *group, uint64_t *mark)
{
    const uint64_t *sent = group ? g_hash_table_lookup(kvs->marks, group) : nullptr;
    size_t from = sent && *sent > kvs->dropped ? *sent - kvs->dropped : 0;
    GString *news;

    recall(kvs);
    *mark = kvs->dropped + kvs->log->len;
    if (!group && !kvs->log->len)
        return nullptr;
    if (!group) {
        kvs->travelling = g_string_free_to_bytes(kvs->log);
        kvs->log = g_string_sized_new(USUAL_LOG);
        return g_bytes_ref(kvs->travelling);
    }
    /* The clock goes too, under no key: it stands for puts that came here from other groups. */
    news = g_string_new_len(kvs->log->str + from, (gssize)(kvs->log->len - from));
    record_append(news, kvs->clock, "", "");
    return g_string_free_to_bytes(news);
}

void kvs_delivered(struct kvs *kvs, const char *group, uint64_t mark)
{
    if (mark <= kvs->dropped)
        return;
    if (group) {
        uint64_t *copy = g_new(uint64_t, 1);

        *copy = mark;
        if (g_hash_table_size(kvs->marks) >= GROUPS_REMEMBERED)
            g_hash_table_remove_all(kvs->marks);
        g_hash_table_insert(kvs->marks, g_strdup(group), copy);
        return;
    }
    if (kvs->travelling && kvs->dropped + g_bytes_get_size(kvs->travelling) == mark) {
        g_clear_pointer(&kvs->travelling, g_bytes_unref);
    } else {
        recall(kvs);
        g_string_erase(kvs->log, 0, (gssize)(mark - kvs->dropped));
    }
    kvs->dropped = mark;
}

static bool supersedes(const struct store_entry *entry, const struct store_entry *old)
{
    return entry->stamp != old->stamp ? entry->stamp > old->stamp
                                      : strcmp(entry->value, old->value) > 0;
}

static bool take_offer(struct kvs *kvs, struct records *records, struct store_offer *offer)
{
    struct store_entry *entry = &offer->entry;

    if (!record_next(records, &entry->stamp, &entry->key, &entry->value))
        return false;
    offer->key_size = entry->value - entry->key;
    offer->value_size = records->at - entry->value;
    kvs->clock = MAX(kvs->clock, entry->stamp);
    return true;
}

static int merge_records(struct kvs *kvs, struct records *records, struct error *err)
{
    struct store_offer batch[BATCH];

    for (size_t count = BATCH; count == BATCH;) {
        for (count = 0; count < BATCH && take_offer(kvs, records, &batch[count]);)
            count += *batch[count].entry.key != '\0';
        if (store_offer(kvs->store, batch, count, supersedes, err) < 0)
            return -1;
    }
    return 0;
}

int kvs_merge_part(struct kvs *kvs, GByteArray **rest, GBytes *part, struct error *err)
{
    struct records records = records_of(part);
    g_autoptr(GByteArray) joined = g_steal_pointer(rest);

    if (joined) {
        g_byte_array_append(joined, (const guint8 *)records.at, (guint)records.left);
        records = (struct records){(const char *)joined->data, joined->len};
    }
    if (merge_records(kvs, &records, err) < 0)
        return -1;
    if (records.left)
        *rest = g_byte_array_append(g_byte_array_new(), (const guint8 *)records.at,
                                    (guint)records.left);
    return 0;
}

int kvs_merge(struct kvs *kvs, GByteArray **rest, GBytes *news, struct error *err)
{
    if (kvs_merge_part(kvs, rest, news, err) < 0)
        return -1;
    kvs->settled = kvs->clock;
    return *rest ? errorf(err, "the data from another node is cut short") : 0;
}
