#include "mapping/hostlist.h"
#include "mapping/map.h"
#include "mapping/ranges.h"
#include "tests/unit/mapping_support.h"

/* Deals ranks one at a time, `plane` to a node and round again. */
static struct map *plane_map(uint32_t nodes, uint32_t plane, uint32_t ranks)
{
    struct map *map = empty_map(nodes, 1);

    for (uint32_t rank = 0; rank < ranks; rank++)
        map_append(map, rank / plane % nodes, 0, 1);
    return map;
}

static GVariant *serialized(const struct map *map)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(map_pack(map));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(packed);

    return g_variant_ref_sink(g_variant_new_from_bytes(g_variant_get_type(packed), bytes, FALSE));
}

static void assert_lookups(const struct map *map, const uint32_t *nodes, const uint32_t *apps,
                           uint32_t size)
{
    uint32_t on_node[5] = {};
    uint32_t in_app[3] = {};

    ck_assert_uint_eq(map_size(map), size);
    for (uint32_t rank = 0; rank < size; rank++) {
        uint32_t local = on_node[nodes[rank]]++;
        uint32_t place = in_app[apps[rank]]++;

        g_assert_cmpuint(map_node_of(map, rank), ==, nodes[rank]);
        g_assert_cmpuint(map_app_of(map, rank), ==, apps[rank]);
        g_assert_cmpuint(map_local_rank(map, rank), ==, local);
        g_assert_cmpuint(map_app_rank(map, rank), ==, place);
        g_assert_cmpuint(map_node_rank(map, nodes[rank], local), ==, rank);
        g_assert_cmpuint(map_app_member(map, apps[rank], place), ==, rank);
    }
    for (uint32_t node = 0; node < map_node_count(map); node++)
        g_assert_cmpuint(map_node_size(map, node), ==, on_node[node]);
    for (uint32_t app = 0; app < map_app_count(map); app++)
        g_assert_cmpuint(map_app_size(map, app), ==, in_app[app]);
}

START_TEST(lookups_agree_with_plain_arrays_while_a_map_grows_and_after_packing)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);

    for (int trial = 0; trial < 300; trial++) {
        uint32_t width = 1 + roll(dice, 5);
        uint32_t plane = 1 + roll(dice, 3);
        uint32_t noise = 1 + roll(dice, 30);
        struct map *map = empty_map(width, 3);
        uint32_t nodes[60];
        uint32_t apps[60];

        for (uint32_t rank = 0; rank < G_N_ELEMENTS(nodes); rank++) {
            nodes[rank] = roll(dice, noise) ? rank / plane % width : roll(dice, width);
            apps[rank] = roll(dice, noise) ? rank / 20 : roll(dice, 3);
            map_append(map, nodes[rank], apps[rank], 1);
            if (!roll(dice, 20)) {
                g_autoptr(GVariant) packed = serialized(map);

                map_destroy(map);
                map = map_unpack(packed, nullptr);
            }
            assert_lookups(map, nodes, apps, rank + 1);
        }
        map_destroy(map);
    }
}
END_TEST

START_TEST(packed_size_does_not_grow_with_ranks)
{
    const uint32_t planes[][2] = {{1, 1}, {4, 4}, {100, 10000}}; /* cyclic, plane, block */
    g_autoptr(Map) few = plane_map(7, planes[_i][0], 651);
    g_autoptr(Map) many = plane_map(7, planes[_i][1], 65051);
    g_autoptr(GVariant) small = serialized(few);
    g_autoptr(GVariant) large = serialized(many);

    ck_assert_uint_le(g_variant_get_size(large), g_variant_get_size(small));
    ck_assert_uint_lt(g_variant_get_size(large), 200);
}
END_TEST

START_TEST(packing_keeps_arguments_cpus_and_pids)
{
    g_autoptr(Map) map = empty_map(1, 0);

    map_append(map, 0, map_add_app(map, (char *[]){"a", "", "\xff b", nullptr}), 3);
    map_set_cpus(map, 1, "0-3");
    map_set_pid(map, 2, 77);
    g_autoptr(GVariant) packed = serialized(map);
    g_autoptr(Map) copy = map_unpack(packed, nullptr);

    ck_assert_str_eq(map_app_argv(copy, 0)[1], "");
    ck_assert_str_eq(map_app_argv(copy, 0)[2], "\xff b");
    ck_assert_ptr_null(map_cpus(copy, 0));
    ck_assert_str_eq(map_cpus(copy, 1), "0-3");
    ck_assert_int_eq(map_pid(copy, 1), 0);
    ck_assert_int_eq(map_pid(copy, 2), 77);
}
END_TEST

static const char *const damaged[][2] = {
    {"(uint32 1,)", "wrong type"},
    {"[(0, 2, 1, 1)], [(0, 1, 2, 1)], [], [], []", "its nodes"},
    {"[(0, 1, 0, 1)], [], [], [], []", "its nodes"},
    {"[(0, 1, 65536, 65536)], [], [], [], []", "its nodes"},
    {"[(0, 1, 2, 1)], [(0, 1, 1, 1)], [], [], []", "its programs"},
    {"[(0, 1, 1, 1)], [(0, 1, 1, 1)], [b'0'], [2], []", "CPU sets"},
    {"[(0, 1, 1, 1)], [(0, 1, 1, 1)], [], [], [5, 6]", "pids"},
};

START_TEST(a_damaged_map_is_refused)
{
    g_autoptr(Map) model = empty_map(1, 1);
    g_autoptr(GVariant) good = serialized(model);
    g_autofree char *text = g_strdup_printf("(b'n', [[]], %s)", damaged[_i][0]);
    g_autoptr(GVariant) packed =
        g_variant_parse(_i ? g_variant_get_type(good) : nullptr, _i ? text : damaged[0][0], nullptr,
                        nullptr, nullptr);
    struct error err;

    ck_assert_ptr_null(map_unpack(packed, &err));
    assert_contains(err.text, damaged[_i][1]);
}
END_TEST

static const struct {
    uint32_t nodes, plane, ranks;
    size_t limit;
    const char *vector;
} vectors[] = {
    {2, 4, 8, 16, "(vector,(0,2,4))"},
    {2, 4, 8, 15, nullptr},
    {3, 4, 10, 99, "(vector,(0,2,4),(2,1,2))"},
    {3, 4, 10, 23, nullptr},
    {3, 1, 7, 99, "(vector,(0,3,1),(0,3,1),(0,1,1))"},
    {3, 1, 7, 31, "(vector,(0,3,1))"},
    {64, 2, 10001, 255, "(vector,(0,64,2))"},
};

START_TEST(the_vector_is_whole_or_one_period_or_absent)
{
    g_autoptr(Map) map = plane_map(vectors[_i].nodes, vectors[_i].plane, vectors[_i].ranks);
    g_autofree char *text = map_to_vector(map, vectors[_i].limit);

    ck_assert_pstr_eq(text, vectors[_i].vector);
}
END_TEST

START_TEST(a_period_may_have_several_triples_but_must_hold_to_the_end)
{
    g_autoptr(Map) map = empty_map(2, 1);

    for (int i = 0; i < 100; i++)
        map_append(map, i % 2, 0, 1 + i % 2);
    g_autofree char *text = map_to_vector(map, 60);

    ck_assert_str_eq(text, "(vector,(0,1,1),(1,1,2))");
    map_append(map, 1, 0, 1);
    ck_assert_ptr_null(map_to_vector(map, 60));
}
END_TEST

static const char *const hostlists[][3] = {
    {"n[01-03,7],gpu1", "n01 n02 n03 n7 gpu1", "n[01-03,7],gpu1"},
    {"n[9-10] n[099-100]", "n9 n10 n099 n100", "n[9-10,099-100]"},
    {"r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2", "r1n[1-2],r2n[1-2]"},
    {"n[1-2]-ib,,b,b", "n1-ib n2-ib b b", "n1-ib,n2-ib,b,b"},
    {"n2,n1,n1,n", "n2 n1 n1 n", "n[2,1,1],n"},
    {"a[1-2]b[1-2]c[1]", "a1b1c1 a2b1c1 a1b2c1 a2b2c1", "a1b1c1,a2b1c1,a1b2c1,a2b2c1"},
    {"", "", ""},
};

START_TEST(host_lists_expand_in_order_and_fold_back)
{
    g_autoptr(GPtrArray) names = hostlist_expand(hostlists[_i][0], nullptr);
    g_autofree char *folded = hostlist_fold((const char *const *)names->pdata, names->len);

    g_ptr_array_add(names, nullptr);
    g_autofree char *joined = g_strjoinv(" ", (char **)names->pdata);

    ck_assert_str_eq(joined, hostlists[_i][1]);
    ck_assert_str_eq(folded, hostlists[_i][2]);
}
END_TEST

static const char *const bad_hostlists[][2] = {
    {"n[1-3", "no ']'"},
    {"n1]", "without a '['"},
    {"n[3-1]", "rising"},
    {"n[]", "rising"},
    {"n[1-99999999999999999999]", "rising"},
    {"n[0-1048576]", "more than 1048576 names"},
    {"a[1-65536]b[1-65536]c[1-65536]d[1-65536]", "more than 1048576 names"},
};

START_TEST(a_bad_host_list_is_explained)
{
    struct error err;

    ck_assert_ptr_null(hostlist_expand(bad_hostlists[_i][0], &err));
    assert_contains(err.text, bad_hostlists[_i][1]);
}
END_TEST

START_TEST(random_names_and_numbers_fold_and_read_back)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(_i);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    uint32_t values[200];

    for (uint32_t i = 0, value = 0; i < G_N_ELEMENTS(values); i++) {
        values[i] = value = roll(dice, 4) ? value + roll(dice, 2) : roll(dice, 120);
        g_ptr_array_add(names, g_strdup_printf("%s%0*u", roll(dice, 9) ? "n" : "r1n",
                                               roll(dice, 9) ? 1 : 3, value));
    }
    g_autofree char *hosts = hostlist_fold((const char *const *)names->pdata, names->len);
    g_autofree char *ranges = ranges_fold(values, names->len);
    g_autoptr(GPtrArray) hosts_back = hostlist_expand(hosts, nullptr);
    g_autoptr(GArray) ranges_back = ranges_parse(ranges, names->len, nullptr);

    ck_assert_uint_eq(hosts_back->len, names->len);
    for (guint i = 0; i < names->len; i++)
        g_assert_cmpstr(hosts_back->pdata[i], ==, names->pdata[i]);
    g_assert_cmpmem(ranges_back->data, ranges_back->len * sizeof *values, values, sizeof values);
    ck_assert_ptr_null(ranges_parse(ranges, names->len - 1, nullptr));
}
END_TEST

START_TEST(counts_and_ranges_have_slurms_form_and_no_other)
{
    const uint32_t values[] = {2, 2, 2, 3, 4, UINT32_MAX, 0};
    const char *const bad[] = {"1,",   ",1",    "-1",         "3-1", "2(x",
                               "2(x3", "2(x0)", "4294967296", "1 2"};
    g_autoptr(GArray) counts = hostlist_expand_counts("2(x3),3", nullptr);
    g_autofree char *ranges = ranges_fold(values + 2, 5);

    g_assert_cmpmem(counts->data, counts->len * sizeof *values, values, 4 * sizeof *values);
    ck_assert_str_eq(ranges, "2-4,4294967295,0");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        ck_assert_ptr_null(hostlist_expand_counts(bad[i], nullptr));
        ck_assert_ptr_null(ranges_parse(bad[i], 100, nullptr));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, lookups_agree_with_plain_arrays_while_a_map_grows_and_after_packing);
    tcase_add_loop_test(tests, packed_size_does_not_grow_with_ranks, 0, 3);
    tcase_add_test(tests, packing_keeps_arguments_cpus_and_pids);
    ADD_CASES(tests, a_damaged_map_is_refused, damaged);
    ADD_CASES(tests, the_vector_is_whole_or_one_period_or_absent, vectors);
    tcase_add_test(tests, a_period_may_have_several_triples_but_must_hold_to_the_end);
    ADD_CASES(tests, host_lists_expand_in_order_and_fold_back, hostlists);
    ADD_CASES(tests, a_bad_host_list_is_explained, bad_hostlists);
    tcase_add_loop_test(tests, random_names_and_numbers_fold_and_read_back, 0, 10);
    tcase_add_test(tests, counts_and_ranges_have_slurms_form_and_no_other);
}
