/* Assertions for the programs that use libwireup as its users do. A failure ends the process. */
#ifndef WIREUP_TESTS_EXPECT_H
#define WIREUP_TESTS_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <wireup.h>

static inline void expect_at(int holds, const char *what, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: not true: %s (last error: %s)\n", file, line, what, wireup_error());
    exit(1);
}

#define EXPECT(condition) expect_at(!!(condition), #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == WIREUP_OK)

#endif
