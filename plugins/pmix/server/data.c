#include "plugins/pmix/server/data.h"

#include "plugins/pmix/server/line.h"

#include <string.h>

enum {
    SPARE_BYTES = 4 * 1024 * 1024
};

/* In a fence's data: `length` bytes that follow the first `kept` of what earlier whole-step fences
 * have carried for the rank. RANK_ALL marks libpmix's own. A record with no bytes tells
 * that copies of the rank's data are out of date. */
struct record {
    uint32_t rank, kept, length;
};

/* What whole-step fences have brought of a rank. The parts are slices of those fences' data, and
 * are joined only for a reader, or to let go of data that is mostly out of date. */
struct fenced {
    GSList *parts; /* of GBytes, the newest first */
    size_t length;
};

static struct fenced *fenced; /* by rank */
static GHashTable *latest;    /* rank -> GBytes that came some other way since */

static uint64_t edition;
static size_t fenced_bytes; /* in all parts */
static size_t held_bytes;   /* at least what those keep from being freed */

static GBytes *splice(GBytes *old, size_t kept, const void *bytes, size_t length)
{
    char *whole = g_malloc(kept + length);

    if (kept)
        memcpy(whole, g_bytes_get_data(old, nullptr), kept);
    if (length)
        memcpy(whole + kept, bytes, length);
    return g_bytes_new_take(whole, kept + length);
}

/* Takes one key and its value, and returns the key. */
static char *take_entry(struct reader *in)
{
    char *key = unpack_string(unpack_one(in));

    unpack_value(in, &(pmix_value_t){});
    return in->broken ? nullptr : key;
}

struct entry {
    char *key;
    size_t end;
};

/* Returns the data without the values that later ones override. */
static GBytes *compact(GBytes *data)
{
    size_t length = g_bytes_get_size(data), start = 0;
    g_autofree char *bytes = memcpy(g_malloc(length), g_bytes_get_data(data, nullptr), length);
    g_autoptr(GHashTable) last = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    struct reader in = peek_reader(bytes, length);
    GByteArray *kept = g_byte_array_new();

    for (char *key; (key = take_entry(&in));) {
        g_array_append_val(entries, ((struct entry){key, in.at - bytes}));
        g_hash_table_insert(last, key, key);
    }
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);

        if (g_hash_table_lookup(last, entry->key) == entry->key ||
            strcmp(entry->key, PMIX_QUALIFIED_VALUE) == 0)
            g_byte_array_append(kept, (guint8 *)bytes + start, entry->end - start);
        start = entry->end;
    }
    return g_byte_array_free_to_bytes(
        g_byte_array_append(kept, (guint8 *)bytes + start, length - start));
}

/* What the rank's earlier programs committed stays in front, where later values override it. */
static void replace(struct committed *committed, uint64_t connection, const pmix_byte_object_t *all)
{
    g_autoptr(GBytes) old = committed->data;

    g_autoptr(GBytes) front = old && g_bytes_get_size(old) && committed->connection != connection
                                  ? compact(old)
                                  : nullptr;

    if (committed->connection != connection)
        committed->inherited = front ? g_bytes_get_size(front) : 0;
    committed->connection = connection;
    edition++;
    committed->data = splice(front ? front : old, committed->inherited, all->bytes, all->size);
    committed->outdated |= committed->copied && !g_bytes_equal(old, committed->data);
    if (committed->carried > g_bytes_get_size(committed->data) ||
        (committed->carried &&
         memcmp(g_bytes_get_data(old, nullptr), g_bytes_get_data(committed->data, nullptr),
                committed->carried) != 0))
        committed->carried = 0;
}

bool data_commit(uint32_t local, uint64_t connection, struct reader in)
{
    struct client *client = &server->clients[local];

    while (in.at < in.end) {
        pmix_scope_t scope = unpack_byte(unpack_one(&in));
        pmix_byte_object_t all;

        unpack_byte(unpack_one(&in)); /* the kind of buffer */
        all.size = unpack_unsigned(&in);
        all.bytes = unpack_bytes(&in, all.size);
        if (in.broken)
            return false;
        replace(scope == PMIX_LOCAL ? &client->for_local : &client->for_remote, connection, &all);
    }
    return true;
}

static void add_record(GByteArray *records, uint32_t rank, GBytes *data, size_t kept)
{
    struct record record = {rank, kept, g_bytes_get_size(data) - kept};

    g_byte_array_append(records, (const guint8 *)&record, sizeof record);
    g_byte_array_append(records, (const guint8 *)g_bytes_get_data(data, nullptr) + kept,
                        record.length);
}

GBytes *data_contribute(const struct collective *fence, GBytes *opaque)
{
    if (server->step->task_count == server->step->size)
        return nullptr;
    GByteArray *records = g_byte_array_new();

    for (uint32_t i = 0; i < server->step->task_count; i++) {
        struct committed *committed = &server->clients[i].for_remote;
        size_t length = committed->data ? g_bytes_get_size(committed->data) : 0;
        size_t kept = fence->member_count ? 0 : committed->carried;

        if (!(fence->collects ? length != kept : committed->outdated) ||
            !collective_includes(fence, server->step->tasks[i].rank))
            continue;
        add_record(records, server->step->tasks[i].rank, committed->data,
                   fence->collects ? kept : length);
        committed->copied |= fence->collects;
        if (!fence->member_count) {
            committed->carried = fence->collects ? length : 0;
            committed->copied = fence->collects;
            committed->outdated = false;
        }
    }
    if (opaque && fence->collects)
        add_record(records, RANK_ALL, opaque, 0);
    return g_byte_array_free_to_bytes(records);
}

void data_fetched(uint32_t rank, GBytes *data)
{
    if (!latest)
        latest = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_bytes_unref);
    g_hash_table_insert(latest, GUINT_TO_POINTER(rank), g_bytes_ref(data));
    edition++;
}

static void forget(uint32_t rank, size_t kept)
{
    edition++;
    if (latest)
        g_hash_table_remove(latest, GUINT_TO_POINTER(rank));
    if (!fenced || fenced[rank].length == kept)
        return;
    fenced_bytes -= fenced[rank].length;
    g_slist_free_full(fenced[rank].parts, (GDestroyNotify)g_bytes_unref);
    fenced[rank] = (struct fenced){};
}

static void keep_fenced(const struct record *record, GBytes *part)
{
    if (!fenced)
        fenced = g_new0(struct fenced, server->step->size);
    struct fenced *known = &fenced[record->rank];

    forget(record->rank, record->kept);
    /* After a gap, the data has to be fetched. */
    if (known->length != record->kept)
        return;
    known->parts = g_slist_prepend(known->parts, g_bytes_ref(part));
    known->length += record->length;
    fenced_bytes += record->length;
}

static void join(struct fenced *known)
{
    char *whole = g_malloc(known->length), *at = whole + known->length;

    for (const GSList *part = known->parts; part; part = part->next) {
        at -= g_bytes_get_size(part->data);
        memcpy(at, g_bytes_get_data(part->data, nullptr), g_bytes_get_size(part->data));
    }
    g_slist_free_full(known->parts, (GDestroyNotify)g_bytes_unref);
    known->parts = g_slist_prepend(nullptr, g_bytes_new_take(whole, known->length));
}

/* One small part would keep all of its fence's data. */
static void let_go(void)
{
    if (!fenced || held_bytes <= 3 * fenced_bytes + SPARE_BYTES)
        return;
    for (uint32_t rank = 0; rank < server->step->size; rank++)
        if (fenced[rank].parts)
            join(&fenced[rank]);
    held_bytes = fenced_bytes;
}

GBytes *data_absorb(GBytes *contributions, const struct collective *fence)
{
    GByteArray *opaque = g_byte_array_new();
    struct record record;
    size_t length;
    const guint8 *bytes = g_bytes_get_data(contributions, &length);

    for (size_t at = 0; length - at >= sizeof record; at += record.length) {
        memcpy(&record, bytes + at, sizeof record);
        at += sizeof record;
        if (record.length > length - at)
            break;
        if (record.rank == RANK_ALL)
            g_byte_array_append(opaque, bytes + at, record.length);
        if (record.rank >= server->step->size)
            continue;
        g_autoptr(GBytes) part = g_bytes_new_from_bytes(contributions, at, record.length);
        if (!record.length)
            forget(record.rank, 0);
        else if (!fence->member_count)
            keep_fenced(&record, part);
        else
            data_fetched(record.rank, part);
    }
    held_bytes += fence->member_count ? 0 : length;
    let_go();
    if (fence->collects)
        get_forget_habits();
    return g_byte_array_free_to_bytes(opaque);
}

uint64_t data_edition(void)
{
    return edition;
}

GBytes *data_of(uint32_t rank)
{
    uint32_t local = local_of(rank);

    if (local != UINT32_MAX)
        return server->clients[local].for_local.data;
    GBytes *data = latest ? g_hash_table_lookup(latest, GUINT_TO_POINTER(rank)) : nullptr;
    if (data || !fenced || !fenced[rank].parts)
        return data;
    if (fenced[rank].parts->next)
        join(&fenced[rank]);
    return fenced[rank].parts->data;
}

/* A key and its value are packed as the key alone would be, followed by the value. */
bool data_has_key(GBytes *data, const char *key)
{
    if (!data || !g_bytes_get_size(data) || !key || !*key)
        return data && g_bytes_get_size(data);
    g_autoptr(GByteArray) packed = g_byte_array_new();
    pack_string(pack_one(packed), key);
    return memmem(g_bytes_get_data(data, nullptr), g_bytes_get_size(data), packed->data,
                  packed->len);
}
