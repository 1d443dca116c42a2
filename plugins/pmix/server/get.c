/* Answers a client's get of data that a rank of its own job has committed. Gets of other jobs, and
 * of job data other than a rank's own, are libpmix's.
 *
 * A client asks once for each peer, and a job whose ranks all read each other would spend most of
 * its start on that. But a reply is a list of records, one for a rank, and the client keeps them
 * all. So one that has asked for several ranks of a block since the last fence, or is reading them
 * in order, is sent the whole block. One that asks about a rank again is sent only what that rank
 * has added. And if it has few peers, its first get after a fence brings the news of each that it
 * has come back to for a new key, and that has overwritten nothing since. */
#include "plugins/pmix/server/data.h"
#include "plugins/pmix/server/line.h"

#include <string.h>

enum {
    BLOCK = 128,
    ENOUGH_GETS = 4,
    FEW_PEERS = 8,
    MOST_UNASKED = 8 * 1024
};

struct block {
    uint32_t first;
    uint64_t edition;
    GBytes *records;
    size_t offsets[BLOCK + 1]; /* of each rank's record, which may be empty */
};

/* The part of a rank's data that a client has. */
struct known {
    uint64_t lineage;
    size_t length;
    bool usual; /* the client has come back for something that was added */
};

/* A rank's data as it was last sent. Its lineage stays the same for as long as it only grows. */
struct sent {
    GByteArray *data; /* a copy, since the original may be a slice of a whole fence's */
    uint64_t edition, lineage;
};

struct asker {
    struct line *line;
    uint64_t connection;
    uint32_t tag;
};

/* One wait serves all who ask the same. */
struct question {
    char *name;
    uint32_t rank;
    GArray *askers;
};

static GHashTable *questions;
static GHashTable *dense; /* blocks that some client here has needed whole */

void get_start_afresh(struct line *line)
{
    g_hash_table_remove_all(line->gets);
    line->next_in_order = PMIX_RANK_UNDEF;
}

void get_forget_habits(void)
{
    if (!dense)
        dense = g_hash_table_new(nullptr, nullptr);
    g_hash_table_remove_all(dense);
    for (uint32_t i = 0; i < server->step->task_count; i++)
        for (const GList *at = server->clients[i].lines.head; at; at = at->next)
            get_start_afresh(at->data);
}

static void add_record(GByteArray *reply, uint32_t rank, GBytes *data)
{
    static GByteArray *name;

    name = name ? g_byte_array_set_size(name, 0) : g_byte_array_new();
    pack_string(pack_one(name), server->step->name);
    pack_unsigned(name, rank);
    pack_unsigned(pack_one(reply), name->len + g_bytes_get_size(data));
    g_byte_array_append(reply, name->data, name->len);
    g_byte_array_append(reply, g_bytes_get_data(data, nullptr), g_bytes_get_size(data));
}

/* Returns the block, with its records as the node now has them. */
static const struct block *pack_block(uint32_t first)
{
    static struct block latest;

    if (latest.records && latest.first == first && latest.edition == data_edition())
        return &latest;
    GByteArray *records = g_byte_array_new();
    for (uint32_t i = 0; i < BLOCK; i++) {
        GBytes *data = first + i < server->step->size ? data_of(first + i) : nullptr;

        if (data && g_bytes_get_size(data) && g_bytes_get_size(data) <= MOST_UNASKED)
            add_record(records, first + i, data);
        latest.offsets[i + 1] = records->len;
    }
    g_bytes_unref(latest.records);
    latest.records = g_byte_array_free_to_bytes(records);
    latest.first = first;
    latest.edition = data_edition();
    return &latest;
}

/* Only after a fence has brought data: before that, peers may still be writing theirs. */
static bool earns_block(struct line *line, uint32_t rank)
{
    void *block = GUINT_TO_POINTER(rank / BLOCK);
    unsigned gets = GPOINTER_TO_UINT(g_hash_table_lookup(line->gets, block)) + 1;

    if (!dense || gets > ENOUGH_GETS)
        return false;
    bool earned =
        gets == ENOUGH_GETS || rank == line->next_in_order || g_hash_table_contains(dense, block);

    g_hash_table_insert(line->gets, block, GUINT_TO_POINTER(earned ? ENOUGH_GETS : gets));
    line->next_in_order = earned ? rank - rank % BLOCK + BLOCK : rank + 1;
    if (earned)
        g_hash_table_add(dense, block);
    return earned;
}

/* The asker's own record is left out, since it would undo what the asker has put since. */
static void slice_block(GBytes *slices[2], uint32_t rank, uint32_t own)
{
    const struct block *block = pack_block(rank - rank % BLOCK);
    size_t length = block->offsets[BLOCK];
    bool within = own / BLOCK == rank / BLOCK;
    size_t gap = within ? block->offsets[own % BLOCK] : length;
    size_t rest = within ? block->offsets[own % BLOCK + 1] : length;

    slices[0] = g_bytes_new_from_bytes(block->records, 0, gap);
    slices[1] = g_bytes_new_from_bytes(block->records, rest, length - rest);
}

static uint64_t lineage_of(uint32_t rank, GBytes *data)
{
    static GHashTable *all;

    all = all ? all : g_hash_table_new(nullptr, nullptr);
    struct sent *sent = g_hash_table_lookup(all, GUINT_TO_POINTER(rank));
    if (!sent) {
        g_hash_table_insert(all, GUINT_TO_POINTER(rank), sent = g_new0(struct sent, 1));
        sent->data = g_byte_array_new();
    }
    if (sent->edition == data_edition())
        return sent->lineage;
    size_t length, kept = sent->data->len;
    const guint8 *bytes = g_bytes_get_data(data, &length);

    if (kept > length || (kept && memcmp(sent->data->data, bytes, kept) != 0)) {
        sent->lineage++;
        kept = 0;
    }
    g_byte_array_append(g_byte_array_set_size(sent->data, kept), bytes + kept, length - kept);
    sent->edition = data_edition();
    return sent->lineage;
}

/* Returns what the rank has added to what the client has, or NULL if it has changed any of that. */
static GBytes *added_since(const struct known *known, uint32_t rank, GBytes *data)
{
    if (known->lineage != lineage_of(rank, data))
        return nullptr;
    return g_bytes_new_from_bytes(data, known->length, g_bytes_get_size(data) - known->length);
}

/* Returns all of the data unless the key is in the part that the client lacks. */
static GBytes *news_for(struct line *line, uint32_t rank, GBytes *data, const char *key)
{
    struct known *known = g_hash_table_lookup(line->known, GUINT_TO_POINTER(rank));
    g_autoptr(GBytes) added = known && key ? added_since(known, rank, data) : nullptr;

    if (!known)
        g_hash_table_insert(line->known, GUINT_TO_POINTER(rank), known = g_new(struct known, 1));
    *known =
        (struct known){lineage_of(rank, data), g_bytes_get_size(data), data_has_key(added, key)};
    return g_bytes_ref(known->usual ? added : data);
}

/* As for a block, only after a fence has brought data, and without the asker's own. */
static void add_usual_peers(GByteArray *answer, const struct line *line)
{
    GHashTableIter peers;
    void *key, *value;

    if (!dense || g_hash_table_size(line->gets) || g_hash_table_size(line->known) > FEW_PEERS)
        return;
    g_hash_table_iter_init(&peers, line->known);
    while (g_hash_table_iter_next(&peers, &key, &value)) {
        uint32_t rank = GPOINTER_TO_UINT(key);
        struct known *known = value;
        bool wanted = known->usual && rank != server->step->tasks[line->local].rank;
        GBytes *data = wanted ? data_of(rank) : nullptr;
        g_autoptr(GBytes) added = data ? added_since(known, rank, data) : nullptr;

        if (!added || !g_bytes_get_size(added) || g_bytes_get_size(added) > MOST_UNASKED)
            continue;
        add_record(answer, rank, added);
        known->length += g_bytes_get_size(added);
    }
}

static void reply(const struct asker *asker, enum status status, uint32_t rank, GBytes *data)
{
    struct line *line = asker->line;

    if (!line->client || line->connection != asker->connection)
        return;
    GByteArray *answer = line_begin_reply(line, status);
    if (status == STATUS_OK) {
        add_record(answer, rank, data);
        add_usual_peers(answer, line);
    }
    bool more = status == STATUS_OK && earns_block(line, rank);
    GBytes *parts[3] = {g_byte_array_free_to_bytes(answer)};
    if (more)
        slice_block(parts + 1, rank, server->step->tasks[line->local].rank);
    line_reply(line, asker->tag, parts, more ? 3 : 1);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_bytes_unref(parts[i]);
}

static void on_outcome(void *arg, const struct outcome *outcome)
{
    struct question *question = arg;

    g_hash_table_remove(questions, question->name);
    if (outcome->status == STATUS_OK && local_of(question->rank) == UINT32_MAX)
        data_fetched(question->rank, outcome->data);
    /* The owner's daemon may have gone, having left nothing that a fence has not brought. */
    GBytes *data = data_of(question->rank);
    enum status status = outcome->status == STATUS_TIMEOUT ? STATUS_TIMEOUT
                         : data_has_key(data, nullptr)     ? STATUS_OK
                                                           : STATUS_NOT_FOUND;
    for (guint i = 0; i < question->askers->len; i++) {
        const struct asker *asker = &g_array_index(question->askers, struct asker, i);

        server->clients[asker->line->local].requests--;
        reply(asker, status, question->rank, data);
    }
    g_array_unref(question->askers);
    g_free(question->name);
    g_free(question);
}

static void ask_owner(const struct asker *asker, const struct get *get)
{
    g_autofree char *name =
        g_strdup_printf("%u %u %s", get->rank, get->timeout, get->key ? get->key : "");
    uint32_t local = local_of(get->rank);

    if (!questions)
        questions = g_hash_table_new(g_str_hash, g_str_equal);
    struct question *question = g_hash_table_lookup(questions, name);
    server->clients[asker->line->local].requests++;
    if (question) {
        g_array_append_val(question->askers, *asker);
        return;
    }
    question = g_new(struct question, 1);
    *question = (struct question){g_steal_pointer(&name), get->rank,
                                  g_array_new(FALSE, FALSE, sizeof *asker)};
    g_array_append_val(question->askers, *asker);
    g_hash_table_insert(questions, question->name, question);
    if (local != UINT32_MAX)
        wanted_locally(local, get->key, get->timeout, on_outcome, question);
    else
        server->host->fetch(server->host, "pmix", (struct member){server->step->name, get->rank},
                            get->key, get->timeout, on_outcome, question);
}

static uint32_t find_owner(const char *key)
{
    uint32_t rank = 0;

    while (rank < server->step->size && !data_has_key(data_of(rank), key))
        rank++;
    return rank;
}

bool get_answer(struct line *line, uint32_t tag, const struct get *get)
{
    const struct asker asker = {line, line->connection, tag};
    bool reserved = get->key && g_str_has_prefix(get->key, "pmix.");
    uint32_t rank =
        get->rank == PMIX_RANK_UNDEF && get->key && !reserved ? find_owner(get->key) : get->rank;

    if (rank > server->step->size || (rank == server->step->size && get->rank != PMIX_RANK_UNDEF))
        return false;
    GBytes *data = rank < server->step->size ? data_of(rank) : nullptr;
    bool stale = get->refresh && rank == get->rank && local_of(rank) == UINT32_MAX;

    /* A value with qualifiers is wrapped, and may be one that a group has brought. */
    if (!stale &&
        data_has_key(data, get->qualified && !reserved ? PMIX_QUALIFIED_VALUE : get->key)) {
        g_autoptr(GBytes) news =
            news_for(line, rank, data, get->refresh || get->qualified ? nullptr : get->key);

        reply(&asker, STATUS_OK, rank, news);
    } else if (reserved || get->qualified) {
        g_autoptr(GBytes) identity =
            reserved && rank < server->step->size ? describe_rank(rank) : nullptr;

        if (!data_has_key(identity, get->key))
            return false;
        reply(&asker, STATUS_OK, rank, identity);
    } else if (rank != get->rank || (get->immediate && !stale)) {
        reply(&asker, STATUS_NOT_FOUND, rank, nullptr);
    } else {
        ask_owner(&asker, get);
    }
    return true;
}

/* From PMIx 5 on, a refresh is a message of its own, for what the node has. */
bool get_refresh(struct line *line, uint32_t tag, const struct get *get)
{
    GBytes *data = get->rank < server->step->size ? data_of(get->rank) : nullptr;

    if (!data)
        return false;
    g_autoptr(GBytes) status = g_byte_array_free_to_bytes(line_begin_reply(line, STATUS_OK));
    line_reply(line, tag, (GBytes *[]){status, data}, 2);
    return true;
}
