/* Ports, and the meeting of two jobs at one, are built on a dynamic plugin's store of names. */
#ifndef WIREUP_LIB_DYNAMIC_H
#define WIREUP_LIB_DYNAMIC_H

#include "common/lib/dynamic.h"

#include <glib.h>
#include <pthread.h>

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
