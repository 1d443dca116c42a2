/* The process's one handle, which ties the parts of libwireup together. */
#ifndef WIREUP_LIB_HANDLE_H
#define WIREUP_LIB_HANDLE_H

#include "client/lib/discovery.h"
#include "common/wireup.h"

struct wireup {
    struct discovery discovery;
    struct db *db;
    struct dynamic *dynamic;
    struct wireup_map *map; /* NULL until it is asked for */
};

/* wireup_init(), with `repeats` as in struct discovery. */
int handle_open(unsigned flags, bool repeats, wireup_t **w);

#endif
