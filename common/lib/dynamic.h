/* Dynamic processes. A plugin supplies a store of names, spawning, and access to another job's
 * keys. */
#ifndef WIREUP_COMMON_DYNAMIC_H
#define WIREUP_COMMON_DYNAMIC_H

#include "common/lib/discovery.h"
#include "common/wireup.h"

enum {
    NAME_KEY_MAX = 63,
    NAME_VALUE_MAX = 255,
    TOKEN_SIZE = 33,
};

/* A job that mine is connected to. */
struct connection {
    char job[NAME_VALUE_MAX + 1];
    int size;
    char token[TOKEN_SIZE]; /* random, and the same on both sides */
    int root;               /* the rank of my job that made the connection */
    bool accepted;          /* by my job */
};

struct dynamic_plugin {
    struct choice choice;

    /* In the null plugin these are all NULL. They use discovery's connection to the server. */
    int (*publish)(const char *name, const char *value);
    int (*lookup)(const char *name, char **value); /* does not wait */
    int (*unpublish)(const char *name);

    /* `port` is NULL if there is none, in both. */
    int (*spawn)(const struct identity *, const wireup_app_t *, size_t count, const char *port,
                 char **job);
    int (*parent)(char **job, int *rank, char **port);

    /* Fails with the reason if the server cannot join jobs. May be NULL. */
    int (*can_join)(void);
    /* All ranks of both jobs call these. */
    int (*join)(const struct connection *);
    int (*part)(const struct connection *, size_t count);
    bool part_waits; /* part() returns only when the other sides have called it */
};

#endif
