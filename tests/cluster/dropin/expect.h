#ifndef WIREUP_TEST_EXPECT_H
#define WIREUP_TEST_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition)
#define OK(call) expect((call) == 0, #call)

enum {
    TEXT_SIZE = 1024
};

static inline void expect(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

/* Returns "word-a-b", in one of two buffers that are used in turn. */
static inline const char *label(const char *word, int a, int b)
{
    static char buffers[2][64];
    static unsigned turn;
    char *buffer = buffers[turn++ % 2];

    snprintf(buffer, sizeof buffers[0], "%s-%d-%d", word, a, b);
    return buffer;
}

#endif
