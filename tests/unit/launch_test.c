/* Settings, and what is read from srun's command line. */
#include "common/base/attach.h"
#include "plugins/slurm/launch.h"
#include "tests/unit/mapping_support.h"

#include <stdlib.h>

START_TEST(the_option_beats_the_variable_which_beats_the_site)
{
    struct settings options = {}, site = {}, resolved;
    struct error err;

    ck_assert(
        !settings_assign(&site, "timeout=1", &err) && !settings_assign(&site, "Patience=1", &err) &&
        !settings_assign(&site, "fanout=1", &err) && !settings_assign(&site, "verbose", &err));
    setenv("SLURM_WIREUP_TIMEOUT", "2", 1);
    setenv("SLURM_WIREUP_PATIENCE", "2", 1);
    setenv("SLURM_WIREUP_FANOUT", "", 1);
    ck_assert_int_eq(settings_set(&options, SETTING_TIMEOUT, "3", &err), 0);
    ck_assert_int_eq(settings_resolve(&resolved, &options, &site, &err), 0);
    ck_assert_str_eq(resolved.values[SETTING_TIMEOUT], "3");
    ck_assert_str_eq(resolved.values[SETTING_PATIENCE], "2");
    ck_assert_str_eq(resolved.values[SETTING_FANOUT], "1");
    ck_assert_str_eq(resolved.values[SETTING_ON_FAILURE], "abort");
    ck_assert(setting_is_on(resolved.values[SETTING_VERBOSE]));
    ck_assert_uint_eq(setting_dialects("PMIx, pmi1"), DIALECT_PMIX | DIALECT_PMI1);
    setenv("SLURM_WIREUP_PORTS", "9-1", 1);
    ck_assert_int_eq(settings_resolve(&resolved, &options, &site, &err), -1);
    assert_contains(err.text, "SLURM_WIREUP_PORTS: ports cannot be '9-1'");
}
END_TEST

static const char *const bad_words[][2] = {
    {"timeot=1", "no setting 'timeot'"}, {"timeout", "needs a value"},
    {"timeout=-1", "whole number"},      {"timeout=5m", "whole number"},
    {"timeout=99999999999", "whole"},    {"protocols=pmi", "pmi1, pmi2 and pmix"},
    {"protocols=", "pmi1, pmi2"},        {"ports=1-70000", "range of ports"},
    {"tmpdir=tmp", "starts with /"},     {"on-failure=retry", "abort or notify"},
    {"verbose=loud", "yes or no"},       {"fanout=0", "from 1"},
};

START_TEST(a_bad_setting_says_what_to_use)
{
    struct error err;

    ck_assert_int_eq(settings_assign(&(struct settings){}, bad_words[_i][0], &err), -1);
    assert_contains(err.text, bad_words[_i][1]);
}
END_TEST

START_TEST(forgetting_removes_what_the_marker_lists_and_nothing_else)
{
    setenv(ATTACH_MARKER, "job@1:PMI_FD,PMIX_RANK", 1);
    setenv("PMI_FD", "9", 1);
    setenv("PMIX_RANK", "0", 1);
    setenv("PMIX_MINE", "1", 1);
    attach_forget(&attach_own_environment);
    ck_assert(!getenv("PMI_FD") && !getenv("PMIX_RANK") && !getenv(ATTACH_MARKER) &&
              getenv("PMIX_MINE"));
}
END_TEST

/* Four ranks. FILE stands for a --multi-prog file, and `second` is where a second part starts. */
static const struct {
    const char *command, *file;
    uint32_t second;
    const char *expected;
} commands[] = {
    {"srun -lN 2 -n4 --job-name x --exact -K ./a -n : b", nullptr, 0, "0000 [./a -n : b]"},
    {"srun --wait 5 --overl --mem=1G a", nullptr, 0, "0000 [a]"},
    {"srun --of-a-plugin a", nullptr, 0, "0000 [a]"},
    {"srun -n4 a --multi-prog FILE", "0 b\n1-3 c\n", 0, "0000 [a --multi-prog FILE]"},
    {"srun -n1 a 1 : -n 3 b 2", nullptr, 1, "0111 [a 1] [b 2]"},
    {"srun --het-group=0,1 a", nullptr, 2, "0000 [a]"},
    {"srun --multi-prog -n 4 FILE", "# ranks\r\n\n 0,2\ta 'x y'\r\n9 c\n* b \\\n z", 0,
     "0101 [a x y] [b z]"},
    {"srun -n2 a : --multi -n2 FILE", "1 b\n0-1 c\n", 2, "0021 [a] [b] [c]"},
};

START_TEST(each_rank_gets_the_program_that_srun_gives_it)
{
    g_auto(GStrv) words = g_strsplit(commands[_i].command, " ", -1);
    g_autoptr(GArray) parts = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *path = commands[_i].file ? scratch_file(commands[_i].file, -1) : nullptr;
    char **last = words + g_strv_length(words) - 1;
    uint32_t app_of[4];

    if (path) {
        g_free(*last);
        *last = g_strdup(path);
    }
    if (commands[_i].second)
        g_array_append_val(parts, commands[_i].second);
    g_autoptr(GPtrArray) programs = slurm_programs(words, parts, 4, app_of);
    for (size_t rank = 0; rank < 4; rank++)
        g_string_append_printf(text, "%u", app_of[rank]);
    for (guint i = 0; i < programs->len; i++) {
        g_string_append(text, " [");
        for (char **argv = programs->pdata[i]; *argv; argv++)
            g_string_append_printf(text, argv[1] ? "%s " : "%s]",
                                   g_strcmp0(*argv, path) ? *argv : "FILE");
    }
    ck_assert_str_eq(text->str, commands[_i].expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_option_beats_the_variable_which_beats_the_site);
    ADD_CASES(tests, a_bad_setting_says_what_to_use, bad_words);
    tcase_add_test(tests, forgetting_removes_what_the_marker_lists_and_nothing_else);
    ADD_CASES(tests, each_rank_gets_the_program_that_srun_gives_it, commands);
}
