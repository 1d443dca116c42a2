#include "tests/unit/mapping_support.h"

#include "mapping/ranges.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

void assert_contains(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part);
}

void assert_outcome(const char *text, const struct error *err, const char *expected)
{
    if (!text && *expected == '!')
        assert_contains(err->text, expected + 1);
    else
        ck_assert_str_eq(text ? text : err->text, expected);
}

uint32_t roll(GRand *dice, uint32_t sides)
{
    return g_rand_int(dice) % sides;
}

struct map *empty_map(uint32_t nodes, uint32_t apps)
{
    struct map *map = map_create();

    for (uint32_t node = 0; node < nodes; node++) {
        g_autofree char *name = g_strdup_printf("n%u", node);

        map_add_node(map, name);
    }
    while (apps--)
        map_add_app(map, nullptr);
    return map;
}

char *describe_nodes(const struct map *map)
{
    GString *text = g_string_new(nullptr);

    for (uint32_t node = 0; node < map_node_count(map); node++) {
        g_autofree uint32_t *ranks = g_new(uint32_t, map_node_size(map, node));

        for (uint32_t i = 0; i < map_node_size(map, node); i++)
            ranks[i] = map_node_rank(map, node, i);
        g_autofree char *list = ranges_fold(ranks, map_node_size(map, node));

        g_string_append_printf(text, "%s%s:%s", node ? " " : "", map_node_name(map, node), list);
    }
    return g_string_free(text, FALSE);
}

const char *scratch_file(const char *bytes, gssize length)
{
    static char path[32];
    int fd = memfd_create("scratch", 0);

    if (length < 0)
        length = (gssize)strlen(bytes);
    ck_assert_int_eq(write(fd, bytes, length), length);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

int main(void)
{
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    SRunner *runner = srunner_create(suite);

    tcase_set_timeout(tests, 120);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return failed != 0;
}
