/* The inside of a PMI client: its state, and one exchange with the server. */
#ifndef WIREUP_PMI_CHANNEL_H
#define WIREUP_PMI_CHANNEL_H

#include "common/base/wire.h"
#include "plugins/pmi/client.h"

#include <pthread.h>

enum pmi_command {
    PMI_INIT,
    PMI_FULLINIT,
    PMI_SHARE,
    PMI_FINALIZE,
    PMI_ABORT,
    PMI_MAXES,
    PMI_APPNUM,
    PMI_UNIVERSE,
    PMI_JOB_NAME,
    PMI_PUT,
    PMI_GET,
    PMI_FENCE,
    PMI_JOB_ATTRIBUTE,
    PMI_PUT_NODE_ATTRIBUTE,
    PMI_GET_NODE_ATTRIBUTE,
    PMI_RING,
    PMI_PUBLISH,
    PMI_LOOKUP,
    PMI_UNPUBLISH,
    PMI_SPAWN,
    PMI_CONNECT,
    PMI_DISCONNECT,
};

struct pmi_client {
    struct pmi_info info;
    int fd;      /* -1 in a client that is alone */
    bool frames; /* it speaks PMI-2's commands, as it does to wireup whatever the version */

    pthread_mutex_t store_lock;
    struct store *store;      /* wireup's, or that of a client that is alone; else NULL */
    struct store *attributes; /* the node attributes of a client that is alone */

    pthread_mutex_t lock; /* from channel_begin() to channel_end(); guards what follows */
    struct wire_writer writer;
    enum pmi_command command;
    struct wire_message reply;
    char *input;
    size_t capacity, filled, parsed;
    int passed;          /* a descriptor that came with a reply, or -1 */
    struct error broken; /* why the stream is of no more use, if it is */
};

/* Takes the client's lock, and starts a request for the caller to add fields to. */
struct wire_writer *channel_begin(struct pmi_client *client, enum pmi_command command);
/* Sends it and reads client->reply. Returns 0, -1, or PMI_ABSENT if the server has refused. */
int channel_call(struct pmi_client *client, struct error *err);
void channel_end(struct pmi_client *client);

/* All three. `fields` may be NULL, and ends with a NULL key; those with NULL values are left out.
 * Returns 0 or -1. */
int channel_tell(struct pmi_client *client, enum pmi_command command, const struct pmi_pair *fields,
                 struct error *err);
/* Likewise, but copies a field of the reply as pmi_client_get() does. */
ssize_t channel_ask(struct pmi_client *client, enum pmi_command command,
                    const struct pmi_pair *fields, const char *key, char *value, size_t size,
                    struct error *err);

/* Copies as pmi_client_get() does; `text` is NULL if it is absent. */
ssize_t channel_copy(const char *text, char *value, size_t size);
/* Fails for text that would not survive the trip through this server. */
int channel_check(const struct pmi_client *client, const char *what, const char *text, size_t limit,
                  struct error *err);

#endif
