#include "common/base/squeeze.h"
#include "tests/unit/mapping_support.h"

static char *make_value(GRand *dice)
{
    static const char *const kinds[] = {"0123456789abcdef", "0123456789ABCDEF", "09afAFgG/:@`",
                                        "\1\2\3\4\x80\xff[]#$"};
    GString *value = g_string_new(nullptr);

    for (uint32_t parts = roll(dice, 6); parts--;) {
        const char *kind = kinds[roll(dice, G_N_ELEMENTS(kinds))];

        for (uint32_t left = roll(dice, 30); left--;)
            g_string_append_c(value, kind[roll(dice, strlen(kind))]);
    }
    return g_string_free(value, FALSE);
}

START_TEST(any_value_comes_back_whole_or_cut_to_fit)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);

    for (int i = 0; i < 5000; i++) {
        g_autofree char *value = make_value(dice);
        size_t length = strlen(value), size = i % 2 ? length + 1 : roll(dice, length + 1);
        g_autofree char *room = g_malloc(SQUEEZED_SIZE(length)), *back = g_malloc(size);

        ck_assert_uint_eq(unsqueeze(squeeze(value, room), back, size), length);
        ck_assert(!size || (strlen(back) == size - 1 && memcmp(back, value, size - 1) == 0));
        /* What another node sends is not trusted to be well formed. */
        unsqueeze(value, back, size);
    }
}
END_TEST

START_TEST(an_address_shrinks_and_other_text_stays)
{
    char room[128];

    ck_assert_uint_eq(strlen(squeeze("mpi#0200A1B2C0A80001000000000000$", room)), 4 + 18 + 1);
    ck_assert_str_eq(squeeze("(vector,(0,16,8)) faced", room), "(vector,(0,16,8)) faced");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_value_comes_back_whole_or_cut_to_fit);
    tcase_add_test(tests, an_address_shrinks_and_other_text_stays);
}
