/* The fence engine, and the keys that pair its rounds. */
#include "common/fence.h"
#include "common/key.h"
#include "tests/unit/mapping_support.h"

static int64_t parties;
static GString *heard;
static GByteArray *partial;

static int64_t count_missing(void *, const struct fence_round *round)
{
    return parties < 0 ? -1 : MAX(parties - fence_round_size(round), 0);
}

static void conclude(void *, struct fence_round *round)
{
    fence_round_conclude(round, 7);
}

static void note(void *name, const struct fence_answer *answer)
{
    g_string_append_printf(
        heard, "%s:%d:%.*s ", (char *)name, answer->status, (int)g_bytes_get_size(answer->data),
        g_bytes_get_size(answer->data) ? (const char *)g_bytes_get_data(answer->data, nullptr)
                                       : "");
}

static struct fence *start(int64_t count)
{
    static const struct fence_ops ops = {count_missing, conclude};

    parties = count;
    heard = g_string_new(nullptr);
    return fence_create(&ops, nullptr);
}

static void join(struct fence *fence, const char *name, uintptr_t party, const char *text)
{
    g_autoptr(GBytes) key = g_bytes_new(name, strlen(name)), data = g_bytes_new(text, strlen(text));

    fence_join(fence, key, party, data, note, (char *)text);
}

START_TEST(rounds_pair_up_by_key_and_order_and_the_owner_hears_last)
{
    struct fence *fence = start(2);

    join(fence, "k", FENCE_SELF, "a");
    join(fence, "k", FENCE_SELF, "b");
    join(fence, "other", 1, "c");
    ck_assert_str_eq(heard->str, "");
    join(fence, "k", 1, "d");
    join(fence, "k", 1, "e");
    ck_assert_str_eq(heard->str, "d:0:ad a:0:ad e:0:be b:0:be ");
    fence_destroy(fence);
}
END_TEST

START_TEST(each_of_many_parties_joins_a_round_once)
{
    struct fence *fence = start(100);

    for (int pass = 0; pass < 2; pass++) {
        g_string_truncate(heard, 0);
        for (int party = 99; party >= 0; party--) {
            join(fence, "k", party, "");
            if (party)
                join(fence, "k", party, "");
            ck_assert_uint_eq(heard->len, party ? 0 : 100 * strlen(":0: "));
        }
        join(fence, "k", 0, "");
        ck_assert_uint_eq(heard->len, 200 * strlen(":0: "));
    }
    fence_destroy(fence);
}
END_TEST

START_TEST(a_recount_finishes_or_fails_the_rounds_that_wait)
{
    struct fence *fence = start(3);

    join(fence, "k", 0, "a");
    join(fence, "k", 1, "b");
    join(fence, "k", 0, "c");
    parties = 2;
    fence_recount(fence);
    ck_assert_str_eq(heard->str, "a:0:ab b:0:ab ");
    parties = -1;
    fence_recount(fence);
    ck_assert_str_eq(heard->str, "a:0:ab b:0:ab c:4: ");
    fence_destroy(fence);
}
END_TEST

static void assemble(void *whole, const struct fence_answer *answer)
{
    ck_assert_uint_le(g_bytes_get_size(answer->data), FENCE_PART_SIZE);
    ck_assert_uint_eq(answer->context, 7);
    ck_assert_ptr_null(*(GBytes **)whole);
    *(GBytes **)whole = fence_assemble(&partial, answer);
}

START_TEST(a_long_answer_comes_in_parts_that_make_the_whole)
{
    static const size_t lengths[] = {0, FENCE_PART_SIZE, FENCE_PART_SIZE + 1,
                                     3 * FENCE_PART_SIZE - 1};
    struct fence *fence = start(1);
    char *bytes = g_malloc(lengths[_i]);
    g_autoptr(GBytes) data = g_bytes_new_take(bytes, lengths[_i]), key = g_bytes_new("k", 1),
                      whole = nullptr;

    for (size_t i = 0; i < lengths[_i]; i++)
        bytes[i] = (char)(i % 251);
    fence_join(fence, key, 0, data, assemble, &whole);
    ck_assert(whole && g_bytes_equal(whole, data));
    fence_destroy(fence);
}
END_TEST

START_TEST(every_node_but_the_root_is_one_parents_child)
{
    for (uint32_t fanout = 1; fanout <= 17; fanout++) {
        for (uint32_t count = 1; count <= 300; count += 13) {
            uint32_t children[300] = {};

            for (uint32_t node = 1; node < count; node++) {
                ck_assert_uint_lt(fence_tree_parent(node, fanout), node);
                children[fence_tree_parent(node, fanout)]++;
            }
            for (uint32_t node = 0; node < count; node++)
                ck_assert_uint_eq(fence_tree_children(node, count, fanout), children[node]);
        }
    }
}
END_TEST

#define KEY(job, ...)                                                                              \
    key_create(                                                                                    \
        &(struct collective){COLLECTIVE_PMIX_FENCE, nullptr, (struct member[]){__VA_ARGS__},       \
                             sizeof((struct member[]){__VA_ARGS__}) / sizeof(struct member),       \
                             false, 0, nullptr},                                                   \
        job, 3)

START_TEST(a_key_does_not_depend_on_how_its_members_are_spelt)
{
    g_autoptr(GBytes) none =
        key_create(&(struct collective){.kind = COLLECTIVE_PMIX_FENCE}, "a", 3);
    g_autoptr(GBytes) listed = KEY("a", {"a", 2}, {"a", 0}, {"a", 1}, {"a", 0});
    g_autoptr(GBytes) wild = KEY("a", {"a", 1}, {"a", RANK_ALL});
    g_autoptr(GBytes) some = KEY("a", {"a", 2}, {"a", 0}, {"a", 5});
    g_autoptr(GBytes) ours = KEY("a", {"b", RANK_ALL}, {"a", 0}, {"a", 1}, {"a", 2});
    g_autoptr(GBytes) theirs = KEY("b", {"a", 2}, {"a", 1}, {"a", 0}, {"b", RANK_ALL});
    g_autoptr(GArray) ranks = key_ranks(some, "a", 3), strangers = key_ranks(some, "c", 3);
    g_auto(GStrv) jobs = key_jobs(ours);

    ck_assert(g_bytes_equal(none, listed) && g_bytes_equal(none, wild) && key_is_whole_step(none));
    ck_assert(g_bytes_equal(ours, theirs) && !key_is_whole_step(ours) && !key_is_whole_step(some));
    ck_assert_int_eq(key_kind(some), COLLECTIVE_PMIX_FENCE);
    ck_assert(ranks->len == 2 && key_ranks_have(ranks, 2) && !key_ranks_have(ranks, 1));
    ck_assert(!key_ranks_have(strangers, 0) && !key_ranks(ours, "b", 3));
    ck_assert(g_strv_length(jobs) == 2 && strcmp(jobs[1], "b") == 0);
}
END_TEST

START_TEST(a_key_packs_regular_ranks_and_keeps_any)
{
    static const uint32_t uneven[] = {0, 2, 4, 5, 9, 13, 14, 15, 4000};
    struct member members[1000];
    size_t count = _i ? G_N_ELEMENTS(uneven) : G_N_ELEMENTS(members);

    for (size_t i = 0; i < count; i++)
        members[i] = (struct member){"a", _i ? uneven[i] : i * 64};
    g_autoptr(GBytes) key =
        key_create(&(struct collective){.members = members, .member_count = count}, "a", 64000);
    g_autoptr(GArray) ranks = key_ranks(key, "a", 64000);

    ck_assert_uint_lt(g_bytes_get_size(key), 100);
    ck_assert_uint_eq(ranks->len, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_uint_eq(g_array_index(ranks, uint32_t, i), members[i].rank);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounds_pair_up_by_key_and_order_and_the_owner_hears_last);
    tcase_add_test(tests, each_of_many_parties_joins_a_round_once);
    tcase_add_test(tests, a_recount_finishes_or_fails_the_rounds_that_wait);
    tcase_add_loop_test(tests, a_long_answer_comes_in_parts_that_make_the_whole, 0, 4);
    tcase_add_test(tests, every_node_but_the_root_is_one_parents_child);
    tcase_add_test(tests, a_key_does_not_depend_on_how_its_members_are_spelt);
    tcase_add_loop_test(tests, a_key_packs_regular_ranks_and_keeps_any, 0, 2);
}
