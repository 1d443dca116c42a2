/* What `wireup run` tells the starters of its nodes. It is the same for all of them, and reaches
 * them on standard input or in a private file, since it holds secrets. */
#ifndef WIREUP_ORDERS_H
#define WIREUP_ORDERS_H

#include "mapping/map.h"

/* A program's own variables, its working directory, and where to look for it before PATH. */
#define ORDERS_APP "(aayayay)"

constexpr uint32_t ORDERS_NO_RANK = UINT32_MAX;

struct orders {
    /* How to reach `wireup run`. The variables are those of struct remote, or "". */
    const char *key, *host, *name_variable, *address_variable;
    uint16_t port;

    char **handoff;
    char **environment;    /* laid over the starter's own */
    const char *directory; /* that of `wireup run` */
    struct map *map;       /* a rank that has CPUs there is bound to them */
    GVariant *apps;        /* [ORDERS_APP] */
    uint32_t reader;       /* the rank that gets standard input */
    uint32_t prompter;     /* the rank whose unfinished lines are shown */
    uint32_t cautioner;    /* the node that says so if it has more ranks than CPUs */
};

/* Both return 0, or -1 with err set. What is read lasts as long as the process. */
int orders_write(const struct orders *orders, int fd, struct error *err);
int orders_read(struct orders *orders, const char *path, struct error *err); /* NULL: stdin */

#endif
