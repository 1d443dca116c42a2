/* wireup's reading and writing of PMIx's wire format, against libpmix's own. */
#include "plugins/pmix/server/codec.h"
#include "tests/unit/mapping_support.h"

#include <pmix.h>

static pmix_data_buffer_t theirs;

/* LeakSanitizer asks for this: PMIx_Init() loses a string. */
const char *__lsan_default_suppressions(void)
{
    return "leak:pmix_bfrops_base_value_load";
}

/* With no server, libpmix starts as a job of its own. */
static void set_up(void)
{
    pmix_proc_t self;

    g_unsetenv("PMIX_NAMESPACE");
    g_setenv("PMIX_MCA_bfrops_base_default_type", "1", TRUE);
    g_setenv("HWLOC_PLUGINS_PATH", "/dev/null", TRUE);
    PMIx_Init(&self, nullptr, 0);
}

static void they_pack(const void *values, size_t count, pmix_data_type_t type)
{
    ck_assert_int_eq(PMIx_Data_pack(nullptr, &theirs, (void *)values, (int32_t)count, type),
                     PMIX_SUCCESS);
}

static void they_pack_array(const void *values, size_t count, pmix_data_type_t type)
{
    they_pack(&count, 1, PMIX_SIZE);
    if (count)
        they_pack(values, count, type);
}

static struct reader read_theirs(void)
{
    return (struct reader){.at = theirs.base_ptr, .end = theirs.pack_ptr};
}

START_TEST(numbers_and_strings_of_every_length_are_the_same_bytes)
{
    g_autoptr(GByteArray) ours = g_byte_array_new();
    g_autofree char *text = g_strnfill(_i * 5UL, 'x');
    uint64_t whole = _i == 64 ? UINT64_MAX : UINT64_C(1) << _i, less = whole - 1;
    int64_t positive = (int64_t)(whole >> 1), negative = ~positive;

    they_pack(&whole, 1, PMIX_UINT64);
    they_pack(&less, 1, PMIX_UINT64);
    they_pack(&positive, 1, PMIX_INT64);
    they_pack(&negative, 1, PMIX_INT64);
    they_pack(&text, 1, PMIX_STRING);
    pack_unsigned(pack_one(ours), whole);
    pack_unsigned(pack_one(ours), less);
    pack_signed(pack_one(ours), positive);
    pack_signed(pack_one(ours), negative);
    pack_string(pack_one(ours), text);
    ck_assert_uint_eq(ours->len, theirs.bytes_used);
    ck_assert_mem_eq(ours->data, theirs.base_ptr, ours->len);

    struct reader in = read_theirs();
    ck_assert(unpack_unsigned(unpack_one(&in)) == whole);
    ck_assert(unpack_unsigned(unpack_one(&in)) == less);
    ck_assert(unpack_signed(unpack_one(&in)) == positive);
    ck_assert(unpack_signed(unpack_one(&in)) == negative);
    ck_assert_str_eq(unpack_string(unpack_one(&in)), text);
    ck_assert(!in.broken && in.at == in.end);
}
END_TEST

static const pmix_proc_t procs[] = {{"job@1", 7}, {"other@0", PMIX_RANK_WILDCARD}};
static const pmix_info_t infos[] = {
    {"flag", PMIX_INFO_REQD, {PMIX_BOOL, .data.flag = true}},
    {"int", 0, {PMIX_INT, .data.integer = -300}},
    {"rank", PMIX_INFO_QUALIFIER, {PMIX_PROC_RANK, .data.rank = PMIX_RANK_UNDEF}},
    {"bytes", 0, {PMIX_BYTE_OBJECT, .data.bo = {"a\0b", 3}}},
    {"small", 0, {PMIX_UINT8, .data.uint8 = 200}},
    {"short", 0, {PMIX_UINT16, .data.uint16 = 60000}},
    {"no text", 0, {PMIX_STRING, .data.string = nullptr}},
    {"text", 0, {PMIX_STRING, .data.string = "last"}},
};

static void they_pack_a_fence(void)
{
    they_pack_array(procs, G_N_ELEMENTS(procs), PMIX_PROC);
    they_pack_array(nullptr, 0, PMIX_PROC);
    they_pack_array(infos, G_N_ELEMENTS(infos), PMIX_INFO);
}

START_TEST(members_and_directives_are_read)
{
    size_t count;

    they_pack_a_fence();
    struct reader in = read_theirs();
    g_autofree pmix_proc_t *members = unpack_procs(&in, &count);
    ck_assert_uint_eq(count, 2);
    ck_assert_mem_eq(members, procs, sizeof procs);
    g_free(unpack_procs(&in, &count));
    ck_assert_uint_eq(count, 0);

    g_autofree pmix_info_t *got = unpack_infos(&in, &count);
    ck_assert(!in.broken && in.at == in.end && count == G_N_ELEMENTS(infos));
    for (size_t i = 0; i < count; i++)
        ck_assert(strcmp(got[i].key, infos[i].key) == 0 && got[i].flags == infos[i].flags);
    ck_assert(got[0].value.type == PMIX_BOOL && got[0].value.data.flag);
    ck_assert(got[1].value.data.int64 == -300 && got[2].value.data.uint64 == PMIX_RANK_UNDEF);
    ck_assert(got[3].value.type == PMIX_POINTER && got[4].value.data.uint8 == 200);
    ck_assert(got[5].value.data.uint64 == 60000 && !got[6].value.data.string);
    ck_assert_str_eq(got[7].value.data.string, "last");
}
END_TEST

START_TEST(a_message_that_is_cut_short_anywhere_breaks_the_reader)
{
    size_t count;

    they_pack_a_fence();
    for (size_t length = 1; length < theirs.bytes_used; length++) {
        g_autofree char *part = memcpy(g_malloc(length), theirs.base_ptr, length);
        struct reader in = {.at = part, .end = part + length};

        g_free(unpack_procs(&in, &count));
        g_free(unpack_procs(&in, &count));
        g_free(unpack_infos(&in, &count));
        ck_assert(in.broken);
    }
}
END_TEST

/* A type, a length and "1.500000". */
static size_t measure_double(char *value, size_t most)
{
    ck_assert(*value == PMIX_DOUBLE && most > 11);
    return 11;
}

START_TEST(another_type_is_stepped_over_only_if_it_can_be_measured)
{
    const pmix_info_t odd[] = {{"double", 0, {PMIX_DOUBLE, .data.dval = 1.5}}, infos[7]};
    size_t count;

    they_pack_array(odd, 2, PMIX_INFO);
    struct reader in = read_theirs();
    g_free(unpack_infos(&in, &count));
    ck_assert(in.broken);

    in = read_theirs();
    in.measure = measure_double;
    g_autofree pmix_info_t *got = unpack_infos(&in, &count);
    ck_assert(!in.broken && got[0].value.type == PMIX_POINTER);
    ck_assert_str_eq(got[1].value.data.string, "last");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, nullptr);
    tcase_add_loop_test(tests, numbers_and_strings_of_every_length_are_the_same_bytes, 0, 65);
    tcase_add_test(tests, members_and_directives_are_read);
    tcase_add_test(tests, a_message_that_is_cut_short_anywhere_breaks_the_reader);
    tcase_add_test(tests, another_type_is_stepped_over_only_if_it_can_be_measured);
}
