#include "common/base/store.h"
#include "tests/unit/mapping_support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEYS = 100000,
    TEXT_SIZE = 128
};

static struct store *store;
static atomic_int written;

static void set_up(void)
{
    store = store_create(nullptr);
    ck_assert_ptr_nonnull(store);
}

static void tear_down(void)
{
    store_destroy(store);
}

static struct store_entry entry_for(int number, char key[TEXT_SIZE], char value[TEXT_SIZE])
{
    snprintf(key, TEXT_SIZE, "card-%d", number);
    snprintf(value, TEXT_SIZE, "%064d", number);
    return (struct store_entry){key, value, number};
}

static bool has_entry(struct store *reader, int number)
{
    char key[TEXT_SIZE], value[TEXT_SIZE];
    struct store_entry found;

    entry_for(number, key, value);
    return store_get(reader, key, &found) && strcmp(found.value, value) == 0;
}

/* Returns the bytes of text that it has stored. */
static size_t fill(void)
{
    char key[TEXT_SIZE], value[TEXT_SIZE];
    size_t bytes = 0;

    for (int i = 0; i < KEYS; i++) {
        struct store_entry entry = entry_for(i, key, value);

        if (store_put(store, &entry, nullptr) < 0)
            ck_abort_msg("put %d failed", i);
        bytes += strlen(key) + strlen(value);
        written = i + 1;
    }
    return bytes;
}

static void *read_while_it_grows(void *reader)
{
    for (int known, turn = 0; (known = written) < KEYS; turn = (turn + 1) % KEYS) {
        if (known && !(has_entry(reader, known - 1) && has_entry(reader, turn % known)))
            return nullptr;
    }
    return reader;
}

START_TEST(a_reader_finds_every_key_while_the_store_grows)
{
    struct store *reader = store_open(dup(store_share(store)), nullptr);
    GThread *thread = g_thread_new("reader", read_while_it_grows, reader);
    struct store_entry entry;
    int count = 0;

    fill();
    ck_assert_ptr_nonnull(g_thread_join(thread));
    for (uint64_t position = 0; store_next(reader, &position, &entry);)
        count++;
    ck_assert_int_eq(count, KEYS);
    ck_assert(!store_get(reader, "card-", &entry));
    ck_assert_int_eq(store_put(store, &(struct store_entry){"card-7", "", 1}, nullptr), 0);
    ck_assert(store_get(reader, "card-7", &entry));
    ck_assert_str_eq(entry.value, "");
    store_destroy(reader);
}
END_TEST

START_TEST(a_late_reader_finds_what_was_stored_in_private)
{
    fill();
    struct store *reader = store_open(dup(store_share(store)), nullptr);
    for (int i = 0; i < KEYS; i += 97)
        ck_assert(has_entry(reader, i) && has_entry(store, i));
    store_destroy(reader);
}
END_TEST

START_TEST(memory_follows_the_data_and_repeats_take_none)
{
    struct stat status;

    ck_assert_int_ge(store_share(store), 0);
    size_t bytes = fill();
    fill();
    ck_assert_int_eq(fstat(store_share(store), &status), 0);
    /* An entry costs a stamp, padding and its share of the table. Where shared memory comes in huge
     * pages, the file's ends are rounded up to them. */
    ck_assert_uint_le(status.st_blocks * 512, bytes + KEYS * 32UL + 4 * status.st_blksize);
}
END_TEST

START_TEST(a_file_size_limit_is_an_error_that_loses_nothing)
{
    g_autofree char *big = g_strnfill(1 << 20, 'x');
    struct rlimit old, limit;
    struct store_entry entry;
    struct error err;
    int status;

    ck_assert_int_eq(store_put(store, &(struct store_entry){"k", "v", 0}, nullptr), 0);
    ck_assert_int_ge(store_share(store), 0);
    getrlimit(RLIMIT_FSIZE, &old);
    limit = (struct rlimit){1 << 20, old.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
    status = store_put(store, &(struct store_entry){"k", big, 0}, &err);
    setrlimit(RLIMIT_FSIZE, &old);
    ck_assert_int_eq(status, -1);
    assert_contains(err.text, "cannot grow");
    ck_assert(store_get(store, "k", &entry));
    ck_assert_str_eq(entry.value, "v");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, a_reader_finds_every_key_while_the_store_grows);
    tcase_add_test(tests, a_late_reader_finds_what_was_stored_in_private);
    tcase_add_test(tests, memory_follows_the_data_and_repeats_take_none);
    tcase_add_test(tests, a_file_size_limit_is_an_error_that_loses_nothing);
}
