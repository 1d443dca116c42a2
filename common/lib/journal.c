#include "common/lib/journal.h"

#include "common/lib/status.h"
#include "common/lib/value.h"

#include <stdio.h>
#include <string.h>

enum {
    PAGE_FIRST = 1,
    PAGE_LAST = 2,
    CHANGE_TYPE = 15,
    CHANGE_NODE_LOCAL = 16,
};

/* A name that the job's ranks share if they share a node. */
static char *node_label(const struct identity *me)
{
    return me->node == WIREUP_UNKNOWN ? g_strdup(g_get_host_name())
                                      : g_strdup_printf("%d", me->node);
}

static void append(GString *out, const void *bytes, size_t size)
{
    if (size > 0)
        g_string_append_len(out, bytes, (gssize)size);
}

static void encode_change(void *arg, const char *key, const wireup_value_t *value,
                          enum wireup_scope scope)
{
    GString *out = arg;

    g_string_append_c(out, (char)(value->type | (scope == WIREUP_NODE ? CHANGE_NODE_LOCAL : 0)));
    append(out, key, strlen(key) + 1);
    if (value->type == WIREUP_STRING) {
        append(out, value->as.string, strlen(value->as.string) + 1);
    } else if (value->type == WIREUP_BYTES) {
        uint32_t size = GUINT32_TO_LE((uint32_t)value->size);

        append(out, &size, sizeof size);
        append(out, value->as.bytes, value->size);
    } else if (value->type != WIREUP_ANY) {
        uint64_t bits = GUINT64_TO_LE(value->as.u);

        append(out, &bits, sizeof bits);
    }
}

static int write_pages(struct db *db, const GString *commit)
{
    size_t room = MIN(db->plugin->page_size() - 1, commit->len);
    g_autofree uint8_t *page = g_malloc(1 + room);

    for (size_t at = 0; at < commit->len; at += room) {
        size_t size = MIN(room, commit->len - at);

        page[0] = (at == 0 ? PAGE_FIRST : 0) | (at + size == commit->len ? PAGE_LAST : 0);
        memcpy(page + 1, commit->str + at, size);
        int status = db->plugin->put_page(db->discovery->me.rank, db->pages, page, 1 + size);

        if (status != WIREUP_OK)
            return status;
        db->pages++;
    }
    return db->plugin->flush ? db->plugin->flush() : WIREUP_OK;
}

int journal_commit(struct db *db)
{
    g_autofree char *node = node_label(&db->discovery->me);
    g_autoptr(GString) commit = g_string_new_len(node, (gssize)strlen(node) + 1);
    size_t empty = commit->len;

    pthread_mutex_lock(&db->transfer);
    cache_drain(db->cache, encode_change, commit);
    int status = commit->len > empty ? write_pages(db, commit) : WIREUP_OK;

    if (status != WIREUP_OK)
        cache_retry(db->cache);
    pthread_mutex_unlock(&db->transfer);
    return status;
}

struct reader {
    const char *at, *end;
};

/* These return NULL or false if the commit ends too soon. */
static const char *take(struct reader *reader, size_t size)
{
    if (size > (size_t)(reader->end - reader->at))
        return nullptr;
    reader->at += size;
    return reader->at - size;
}

static const char *take_string(struct reader *reader)
{
    return take(reader, strnlen(reader->at, (size_t)(reader->end - reader->at)) + 1);
}

static bool take_number(struct reader *reader, size_t size, uint64_t *number)
{
    const char *bytes = take(reader, size);
    uint64_t bits = 0;

    if (bytes)
        memcpy(&bits, bytes, size);
    *number = GUINT64_FROM_LE(bits);
    return bytes;
}

static bool take_value(struct reader *reader, enum wireup_type type, wireup_value_t *value)
{
    uint64_t size;

    *value = (wireup_value_t){type, sizeof value->as.u, {}};
    if (type == WIREUP_STRING) {
        *value = wireup_string(take_string(reader));
        return value->as.string;
    }
    if (type == WIREUP_BYTES && take_number(reader, sizeof(uint32_t), &size)) {
        *value = wireup_bytes(take(reader, size), size);
        return value->as.bytes;
    }
    return type == WIREUP_ANY ||
           (type <= WIREUP_FLOAT && take_number(reader, value->size, &value->as.u));
}

static bool play(struct db *db, wireup_proc_t proc, const GString *commit)
{
    struct reader reader = {commit->str, commit->str + commit->len};
    g_autofree char *my_node = node_label(&db->discovery->me);
    const char *node = take_string(&reader);
    bool near = proc.job == db->discovery->me.job && g_strcmp0(node, my_node) == 0;

    while (node && reader.at < reader.end) {
        int kind = (uint8_t)*reader.at++;
        const char *key = take_string(&reader);
        bool local = kind & CHANGE_NODE_LOCAL;
        wireup_value_t value;

        if (!key || !take_value(&reader, kind & CHANGE_TYPE, &value))
            return false;
        /* From afar, a key that has become node-local has gone. */
        if (local && !near)
            value.type = WIREUP_ANY;
        cache_learn(db->cache, proc, key, &value, local ? WIREUP_NODE : WIREUP_GLOBAL);
    }
    return node;
}

int journal_read(struct db *db, wireup_proc_t proc, uint32_t *next)
{
    g_autoptr(GByteArray) page = g_byte_array_new();
    g_autoptr(GString) commit = g_string_new(nullptr);
    bool mine = proc.job == db->discovery->me.job && proc.rank == db->discovery->me.rank;

    for (uint32_t number = *next;; number++) {
        int status = db->plugin->get_page(proc, number, page);

        /* A commit without its last page is still on its way, or has failed. A reader comes back
         * to its start, and a writer goes on after it. */
        if (status == WIREUP_ERR_NOT_FOUND) {
            *next = mine ? number : *next;
            return WIREUP_OK;
        }
        if (status != WIREUP_OK)
            return status;
        if (page->len == 0)
            break;
        if (page->data[0] & PAGE_FIRST)
            g_string_truncate(commit, 0);
        append(commit, page->data + 1, page->len - 1);
        if (page->data[0] & PAGE_LAST) {
            if (!play(db, proc, commit))
                break;
            *next = number + 1;
        }
    }
    return FAIL(WIREUP_ERR_FAILED, "the server has damaged the keys of rank %d of job %s",
                proc.rank, proc.job);
}

static int catch_up(struct db *db, wireup_proc_t proc)
{
    struct bookmark bookmark;

    if (proc.job != db->discovery->me.job) {
        int size = GPOINTER_TO_INT(g_hash_table_lookup(db->connected, proc.job));

        if (size == 0)
            return WIREUP_OK;
        if (proc.rank >= size)
            return FAIL(WIREUP_ERR_INVALID, "there is no rank %d: job %s has ranks 0 to %d",
                        proc.rank, proc.job, size - 1);
    }
    if (!cache_behind(db->cache, proc, &bookmark))
        return WIREUP_OK;
    int status = journal_read(db, proc, &bookmark.next);

    if (status == WIREUP_OK)
        cache_caught_up(db->cache, proc, bookmark);
    return status;
}

int journal_fetch(struct db *db, const struct query *query)
{
    pthread_mutex_lock(&db->transfer);
    int status = catch_up(db, query->proc);

    if (status == WIREUP_OK && !cache_query(db->cache, query, true))
        status = WIREUP_ERR_NOT_FOUND;
    pthread_mutex_unlock(&db->transfer);
    return status;
}
