/* What the suites of mapping/ share. */
#ifndef WIREUP_MAPPING_SUPPORT_H
#define WIREUP_MAPPING_SUPPORT_H

#include "mapping/map.h"

#include <check.h>
#include <string.h>

/* Each suite defines this. */
void add_tests(TCase *tests);

#define ADD_CASES(tests, test, cases) tcase_add_loop_test(tests, test, 0, G_N_ELEMENTS(cases))

void assert_contains(const char *text, const char *part);

/* `expected` is the text, or if that is NULL, "!" and a part of the error. */
void assert_outcome(const char *text, const struct error *err, const char *expected);

/* A number below `sides`. */
uint32_t roll(GRand *dice, uint32_t sides);

/* Nodes n0, n1 and so on, nameless programs, and no ranks. */
struct map *empty_map(uint32_t nodes, uint32_t apps);

/* "a:0-1 b:2": each node's ranks. Free it with g_free(). */
char *describe_nodes(const struct map *map);

/* Returns the path of a file with these bytes (-1: up to the NUL), good until the next call. */
const char *scratch_file(const char *bytes, gssize length);

#endif
