/* Plays the input as a peer's journal, in pages of 64 bytes. */
#include "common/lib/journal.h"

enum {
    PAGE = 64
};

static const uint8_t *input;
static size_t input_size;

static int get_page(wireup_proc_t, uint32_t number, GByteArray *page)
{
    size_t start = (size_t)number * PAGE;

    if (start >= input_size)
        return WIREUP_ERR_NOT_FOUND;
    g_byte_array_append(g_byte_array_set_size(page, 0), input + start,
                        MIN(PAGE, input_size - start));
    return WIREUP_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct db_plugin plugin = {.get_page = get_page};
    static const struct discovery discovery = {.me = {.job = "job", .size = 2}};
    struct db db = {.discovery = &discovery, .plugin = &plugin};
    uint32_t next = 0;

    input = data;
    input_size = size;
    db.cache = cache_create((wireup_proc_t){discovery.me.job, 0});
    journal_read(&db, (wireup_proc_t){discovery.me.job, 1}, &next);
    cache_destroy(db.cache);
    return 0;
}
