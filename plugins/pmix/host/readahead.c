/* With the hash store a client asks the server once for each peer, and a job whose ranks all read
 * each other spends most of its start on that. But a reply is a list of records, one for a rank,
 * and a client keeps as many as it is sent. So once a client has asked for several ranks of a
 * block, the daemon asks libpmix for the rest, and adds libpmix's own records to the next reply. */
#include "plugins/pmix/host/line.h"

enum {
    BLOCK = 128,
    ENOUGH_MISSES = 5,
    MOST_RECORD = 8 * 1024,
    MOST_BLOCKS = 16, /* kept at a time */
    /* A tag holds the rank, and in the bits above it the epoch. */
    EPOCHS = OWN_TAG / MAP_MAX_RANKS,
};

struct block {
    GBytes *records[BLOCK];
    unsigned awaited;
};

struct readahead {
    GHashTable *blocks; /* number -> struct block */
    uint32_t epoch;     /* never 0, which is the tag of a message that wants no answer */
};

static void block_destroy(void *arg)
{
    struct block *block = arg;

    for (size_t i = 0; i < BLOCK; i++)
        g_clear_pointer(&block->records[i], g_bytes_unref);
    g_free(block);
}

static struct block *block_of(uint32_t rank)
{
    return server.readahead
               ? g_hash_table_lookup(server.readahead->blocks, GUINT_TO_POINTER(rank / BLOCK))
               : NULL;
}

static void forget_blocks(void)
{
    g_hash_table_remove_all(server.readahead->blocks);
    server.readahead->epoch = server.readahead->epoch % (EPOCHS - 1) + 1;
}

void readahead_restart(bool whole_step)
{
    if (!server.readahead && !whole_step)
        return;
    if (!server.readahead) {
        server.readahead = g_new0(struct readahead, 1);
        server.readahead->blocks = g_hash_table_new_full(NULL, NULL, NULL, block_destroy);
    }
    forget_blocks();
    for (uint32_t i = 0; i < server.step->task_count; i++)
        for (const GList *at = server.clients[i].lines.head; at; at = at->next)
            g_hash_table_remove_all(((struct line *)at->data)->misses);
}

void readahead_drop(uint32_t rank)
{
    struct block *block = block_of(rank);

    if (block)
        g_clear_pointer(&block->records[rank % BLOCK], g_bytes_unref);
}

static unsigned misses_of(const struct line *line, uint32_t rank)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(line->misses, GUINT_TO_POINTER(rank / BLOCK)));
}

/* A get with no key, for whatever is at hand. */
static void ask_for(struct line *line, pmix_rank_t rank)
{
    pmix_info_t immediate = {PMIX_IMMEDIATE, 0, {.type = PMIX_BOOL, .data.flag = true}};
    pmix_data_buffer_t buffer = {0};

    PMIx_Data_pack(NULL, &buffer, &(uint8_t){COMMAND_GET}, 1, PMIX_COMMAND);
    PMIx_Data_pack(NULL, &buffer, (void *)&server.step->name, 1, PMIX_STRING);
    PMIx_Data_pack(NULL, &buffer, &rank, 1, PMIX_PROC_RANK);
    PMIx_Data_pack(NULL, &buffer, &(size_t){1}, 1, PMIX_SIZE);
    PMIx_Data_pack(NULL, &buffer, &immediate, 1, PMIX_INFO);
    line_inject(line, server.readahead->epoch * MAP_MAX_RANKS + rank, buffer.base_ptr,
                buffer.bytes_used);
    free(buffer.base_ptr);
}

void readahead_before_get(struct line *line, uint32_t rank)
{
    uint32_t first = rank - rank % BLOCK, end = MIN(first + BLOCK, server.step->size);

    if (!server.readahead || misses_of(line, rank) != ENOUGH_MISSES || block_of(rank) ||
        end - first < 2 * ENOUGH_MISSES)
        return;
    if (g_hash_table_size(server.readahead->blocks) >= MOST_BLOCKS)
        forget_blocks();
    struct block *block = g_new0(struct block, 1);
    block->awaited = end - first;
    g_hash_table_insert(server.readahead->blocks, GUINT_TO_POINTER(rank / BLOCK), block);
    for (uint32_t other = first; other < end; other++)
        ask_for(line, other);
}

void readahead_store(uint32_t tag, const char *body, size_t length)
{
    uint32_t rank = tag % MAP_MAX_RANKS;
    struct block *block = block_of(rank);
    size_t used;

    if (!block || tag / MAP_MAX_RANKS != server.readahead->epoch || !block->awaited)
        return;
    block->awaited--;
    readahead_drop(rank);
    if (length <= MOST_RECORD && peek_status(body, length, &used) == PMIX_SUCCESS)
        block->records[rank % BLOCK] = g_bytes_new(body + used, length - used);
}

GBytes *readahead_after_get(struct line *line, uint32_t rank, const char *body, size_t length)
{
    const struct block *block = block_of(rank);
    unsigned misses = misses_of(line, rank);
    uint32_t own = server.step->tasks[line->local].rank;
    /* What one client has shown that it needs, its neighbours on the node will need too. */
    bool ready = block && !block->awaited && misses <= ENOUGH_MISSES;

    if (server.readahead && length <= MOST_RECORD)
        g_hash_table_insert(
            line->misses, GUINT_TO_POINTER(rank / BLOCK),
            GUINT_TO_POINTER(ready ? ENOUGH_MISSES + 1 : misses + (misses < ENOUGH_MISSES)));
    if (!ready || length > MOST_RECORD)
        return NULL;
    GByteArray *records = g_byte_array_append(g_byte_array_new(), (const guint8 *)body, length);
    for (uint32_t i = 0, other = rank - rank % BLOCK; i < BLOCK; i++, other++)
        if (block->records[i] && other != rank && other != own)
            g_byte_array_append(records, g_bytes_get_data(block->records[i], NULL),
                                g_bytes_get_size(block->records[i]));
    return g_byte_array_free_to_bytes(records);
}
