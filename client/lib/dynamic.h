/* Dynamic processes. A plugin supplies a store of names, spawning, and access to another job's
 * keys. Ports, and the meeting of two jobs at one, are built on the names. */
#ifndef WIREUP_LIB_DYNAMIC_H
#define WIREUP_LIB_DYNAMIC_H

#include "client/lib/discovery.h"
#include "client/wireup.h"

#include <glib.h>
#include <pthread.h>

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

extern const struct dynamic_plugin dynamic_pmix, dynamic_pmi, dynamic_null;

struct dynamic {
    const struct dynamic_plugin *plugin;

    pthread_mutex_t ports_lock;
    GHashTable *ports; /* those that this process has open */

    pthread_mutex_t collective; /* held while connecting or disconnecting */
    GArray *connections;
};

int dynamic_open(wireup_t *w);
int dynamic_close(wireup_t *w);

/* Fails, and says why, if the launcher cannot do `action`. */
int dynamic_require(const wireup_t *w, const char *action);

/* Makes a random word of hexadecimal digits. */
int dynamic_token(char token[TOKEN_SIZE]);

/* Publishes a name unless it is taken, which gives WIREUP_ERR_EXISTS on every server. */
int name_claim(const struct dynamic_plugin *, const char *name, const char *value);

/* Waits until a name no longer has `value`, or any value if that is NULL. */
int name_await_change(const struct dynamic_plugin *, const char *name, const char *value,
                      int timeout);

/* Returns the name that a port has in the store, with a suffix; or NULL if it is malformed. */
char *port_key(const char *port, const char *suffix);

#endif
