/* The programs of a command line, for `wireup map` and `wireup run`. */
#ifndef WIREUP_CLIENT_PROGRAMS_H
#define WIREUP_CLIENT_PROGRAMS_H

#include "mapping/slots.h"

/* Returns an empty array of struct program, which owns what they point to. */
GArray *programs_create(void);

/* `count` and `hosts` are the options' texts, or NULL. */
int programs_add(GArray *programs, const char *count, const char *hosts, char *const *argv,
                 int argc, struct error *err);

static inline struct program *programs_at(const GArray *programs, guint index)
{
    return &g_array_index(programs, struct program, index);
}

/* Reads the value of an option that counts ranks. NULL gives 0. */
int programs_read_count(const char *option, const char *text, uint32_t *count, struct error *err);

#endif
