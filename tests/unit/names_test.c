/* The store of published names. */
#include "common/names.h"
#include "tests/unit/mapping_support.h"

static const struct name_user owner = {"1", "a", "n1", 0}, sibling = {"1", "a", "n2", 1},
                              neighbour = {"1", "b", "n1", 0}, stranger = {"2", "c", "n3", 0};
static char answer[256];

static enum status publish(struct names *names, const struct name_user *user, const char *key,
                           const char *value, enum name_range range, enum name_life life)
{
    return names_publish(names, user, &(struct name){key, value, strlen(value) + 1, true, {}}, 1,
                         range, life);
}

static void note(void *, enum status status, const struct name *found, size_t count)
{
    g_strlcat(answer,
              status == STATUS_OK          ? ""
              : status == STATUS_NOT_FOUND ? "-"
                                           : "!",
              sizeof answer);
    for (size_t i = 0; i < count; i++)
        g_strlcat(answer, found[i].value, sizeof answer);
}

static const char *find(struct names *names, const struct name_user *user, char *key)
{
    answer[0] = '\0';
    ck_assert_ptr_null(names_lookup(names, user, (char *[]){key, nullptr}, 0, note, nullptr));
    return answer;
}

START_TEST(each_asker_sees_the_narrowest_range_that_includes_it)
{
    struct names *names = names_create();

    ck_assert_int_eq(publish(names, &owner, "k", "rank", RANGE_RANK, LIFE_JOB), STATUS_OK);
    ck_assert_str_eq(find(names, &sibling, "k"), "-");
    ck_assert_int_eq(publish(names, &owner, "k", "job", RANGE_JOB, LIFE_JOB), STATUS_OK);
    ck_assert_str_eq(find(names, &neighbour, "k"), "-");
    ck_assert_int_eq(publish(names, &owner, "k", "node", RANGE_NODE, LIFE_JOB), STATUS_OK);
    ck_assert_str_eq(find(names, &stranger, "k"), "-");
    ck_assert_int_eq(publish(names, &owner, "k", "all", RANGE_SESSION, LIFE_JOB), STATUS_OK);
    ck_assert_str_eq(find(names, &owner, "k"), "rank");
    ck_assert_str_eq(find(names, &sibling, "k"), "job");
    ck_assert_str_eq(find(names, &neighbour, "k"), "node");
    ck_assert_str_eq(find(names, &stranger, "k"), "all");
    ck_assert_int_eq(publish(names, &sibling, "k", "x", RANGE_JOB, LIFE_JOB), STATUS_EXISTS);
    ck_assert_int_eq(publish(names, &neighbour, "k", "x", RANGE_JOB, LIFE_JOB), STATUS_OK);
    names_destroy(names);
}
END_TEST

START_TEST(a_name_lasts_as_long_as_it_was_meant_to_and_only_its_owner_removes_it)
{
    struct names *names = names_create();

    publish(names, &owner, "rank", "v", RANGE_SESSION, LIFE_RANK);
    publish(names, &owner, "job", "v", RANGE_SESSION, LIFE_JOB);
    publish(names, &owner, "once", "v", RANGE_SESSION, LIFE_FIRST_READ);
    publish(names, &owner, "session", "v", RANGE_SESSION, LIFE_SESSION);
    publish(names, &owner, "removed", "v", RANGE_SESSION, LIFE_SESSION);
    ck_assert_int_eq(names_unpublish(names, &sibling, (char *[]){"removed", nullptr}),
                     STATUS_NOT_FOUND);
    ck_assert_int_eq(names_unpublish(names, &owner, (char *[]){"removed", nullptr}), STATUS_OK);
    ck_assert_str_eq(find(names, &owner, "removed"), "-");
    names_end_rank(names, "a", 0);
    ck_assert_str_eq(find(names, &stranger, "rank"), "-");
    ck_assert_str_eq(find(names, &stranger, "job"), "v");
    names_end_rank(names, "a", RANK_ALL);
    ck_assert_str_eq(find(names, &stranger, "job"), "-");
    ck_assert_str_eq(find(names, &stranger, "once"), "v");
    ck_assert_str_eq(find(names, &stranger, "once"), "-");
    names_end_session(names, "2");
    ck_assert_str_eq(find(names, &stranger, "session"), "v");
    names_end_session(names, "1");
    g_auto(GStrv) sessions = names_sessions(names);
    ck_assert_ptr_null(sessions[0]);
    names_destroy(names);
}
END_TEST

START_TEST(a_lookup_waits_for_enough_keys_and_one_reader_takes_a_name_meant_for_one)
{
    struct names *names = names_create();

    ck_assert(
        names_lookup(names, &sibling, (char *[]){"x", "y", nullptr}, UINT32_MAX, note, nullptr));
    ck_assert(names_lookup(names, &neighbour, (char *[]){"y", nullptr}, 1, note, nullptr));
    publish(names, &owner, "x", "1", RANGE_SESSION, LIFE_JOB);
    ck_assert_str_eq(answer, "");
    publish(names, &owner, "y", "2", RANGE_SESSION, LIFE_FIRST_READ);
    ck_assert_str_eq(answer, "12");
    names_end_rank(names, "b", 0);
    ck_assert_str_eq(answer, "12!");
    names_destroy(names);
}
END_TEST

START_TEST(a_publish_past_a_limit_changes_nothing)
{
    struct names *names = names_create();
    g_autofree char *large = g_strnfill(NAMES_MOST_VALUE, 'v');
    const struct name pair[] = {{"small", "v", 2, true, {}},
                                {"large", large, NAMES_MOST_VALUE + 1, true, {}}};
    unsigned stored = 0;

    ck_assert_int_eq(names_publish(names, &owner, pair, 2, RANGE_SESSION, LIFE_JOB),
                     STATUS_INVALID);
    ck_assert_str_eq(find(names, &owner, "small"), "-");
    for (char key[] = "0"; key[0] < 'z'; key[0]++)
        stored += publish(names, &owner, key, large + 1, RANGE_SESSION, LIFE_JOB) == STATUS_OK;
    ck_assert_uint_eq(stored, NAMES_MOST_BYTES / NAMES_MOST_VALUE - 1);
    names_unpublish(names, &owner, nullptr);
    ck_assert_int_eq(publish(names, &owner, "z", large + 1, RANGE_SESSION, LIFE_JOB), STATUS_OK);
    names_destroy(names);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_asker_sees_the_narrowest_range_that_includes_it);
    tcase_add_test(tests, a_name_lasts_as_long_as_it_was_meant_to_and_only_its_owner_removes_it);
    tcase_add_test(tests, a_lookup_waits_for_enough_keys_and_one_reader_takes_a_name_meant_for_one);
    tcase_add_test(tests, a_publish_past_a_limit_changes_nothing);
}
