/* A PMI client's puts and gets, of keys and attributes, and the ring. */
#include "plugins/pmi/channel.h"

#include "common/base/squeeze.h"
#include "common/base/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ssize_t read_store(struct pmi_client *client, struct store *store, const char *key,
                          char *value, size_t size)
{
    struct store_entry entry;

    pthread_mutex_lock(&client->store_lock);
    ssize_t length = store_get(store, key, &entry) ? (ssize_t)unsqueeze(entry.value, value, size)
                                                   : channel_copy(nullptr, value, size);
    pthread_mutex_unlock(&client->store_lock);
    return length;
}

static int check_key(const struct pmi_client *client, const char *key, struct error *err)
{
    return *key ? channel_check(client, "key", key, client->info.key_max, err)
                : errorf(err, "a key is empty");
}

/* `own` takes the pair if there is no server. */
static int put(struct pmi_client *client, enum pmi_command command, struct store *own,
               const char *key, const char *value, struct error *err)
{
    const struct pmi_pair fields[] = {{"kvsname", client->frames ? nullptr : client->info.job},
                                      {"key", key},
                                      {"value", value},
                                      {}};
    int status;

    if (check_key(client, key, err) < 0 ||
        channel_check(client, "value", value, client->info.value_max, err) < 0)
        return -1;
    if (client->fd >= 0)
        return channel_tell(client, command, fields, err);
    char *room = malloc(SQUEEZED_SIZE(strlen(value)));
    if (!room)
        return errorf(err, "out of memory");
    pthread_mutex_lock(&client->store_lock);
    status = store_put(own, &(struct store_entry){key, squeeze(value, room), 0}, err);
    pthread_mutex_unlock(&client->store_lock);
    free(room);
    return status;
}

int pmi_client_put(struct pmi_client *client, const char *key, const char *value, struct error *err)
{
    return put(client, PMI_PUT, client->store, key, value, err);
}

int pmi_client_put_node_attribute(struct pmi_client *client, const char *key, const char *value,
                                  struct error *err)
{
    return put(client, PMI_PUT_NODE_ATTRIBUTE, client->attributes, key, value, err);
}

/* Asks for `key`, with up to two more fields. */
static ssize_t get(struct pmi_client *client, enum pmi_command command, struct pmi_pair first,
                   struct pmi_pair second, const char *key, char *value, size_t size,
                   struct error *err)
{
    const struct pmi_pair fields[] = {first, second, {"key", key}, {}};

    if (check_key(client, key, err) < 0)
        return -1;
    return channel_ask(client, command, fields, "value", value, size, err);
}

static const struct pmi_pair nothing = {"", nullptr};

ssize_t pmi_client_get_job_attribute(struct pmi_client *client, const char *key, char *value,
                                     size_t size, struct error *err)
{
    const struct pmi_pair space = {"kvsname", client->frames ? nullptr : client->info.job};

    if (client->fd >= 0)
        return get(client, PMI_JOB_ATTRIBUTE, space, nothing, key, value, size, err);
    if (strcmp(key, "PMI_process_mapping") == 0)
        return channel_copy("(vector,(0,1,1))", value, size);
    return channel_copy(strcmp(key, "universeSize") == 0 ? "1" : nullptr, value, size);
}

ssize_t pmi_client_get(struct pmi_client *client, const char *job, int source, const char *key,
                       char *value, size_t size, struct error *err)
{
    bool own = !job || !*job || strcmp(job, client->info.job) == 0;
    struct pmi_pair space = {client->frames ? "jobid" : "kvsname", own ? client->info.job : job};
    char number[sizeof "-2147483648"];

    if (own && client->store) {
        ssize_t length = read_store(client, client->store, key, value, size);

        /* A miss may be a job attribute, which the server works out on demand. */
        if (length >= 0)
            return length;
        if (client->fd < 0)
            return pmi_client_get_job_attribute(client, key, value, size, err);
    }
    if (!own && channel_check(client, "job name", job, sizeof client->info.job - 1, err) < 0)
        return -1;
    snprintf(number, sizeof number, "%d", source);
    return get(client, PMI_GET, space,
               (struct pmi_pair){"srcid", client->frames ? number : nullptr}, key, value, size,
               err);
}

ssize_t pmi_client_get_node_attribute(struct pmi_client *client, const char *key, bool wait,
                                      char *value, size_t size, struct error *err)
{
    if (client->fd < 0)
        return read_store(client, client->attributes, key, value, size);
    return get(client, PMI_GET_NODE_ATTRIBUTE, (struct pmi_pair){"wait", wait ? "TRUE" : "FALSE"},
               nothing, key, value, size, err);
}

int pmi_client_next_key(struct pmi_client *client, uint64_t *position, char *key, struct error *err)
{
    struct store_entry entry;
    bool found;

    if (!client->store)
        return errorf(err, "this PMI server cannot list its keys");
    pthread_mutex_lock(&client->store_lock);
    found = store_next(client->store, position, &entry);
    if (found)
        channel_copy(entry.key, key, PMI_KEY_MAX + 1);
    pthread_mutex_unlock(&client->store_lock);
    return found;
}

int pmi_client_ring(struct pmi_client *client, const char *value, char *left, char *right,
                    size_t size, struct error *err)
{
    const struct wire_message *reply = &client->reply;
    struct wire_writer *writer;
    int position;

    if (channel_check(client, "value", value, client->info.value_max, err) < 0)
        return -1;
    if (client->fd < 0) {
        channel_copy(value, left, size);
        channel_copy(value, right, size);
        return 0;
    }
    writer = channel_begin(client, PMI_RING);
    wire_add_int(writer, "ring-count", 1);
    wire_add(writer, "ring-left", value);
    wire_add(writer, "ring-right", value);
    position = channel_call(client, err);
    if (position == 0) {
        position = wire_get_int(reply, "ring-count", -1);
        if (position < 0 || channel_copy(wire_get(reply, "ring-left"), left, size) < 0 ||
            channel_copy(wire_get(reply, "ring-right"), right, size) < 0)
            position = errorf(err, "the PMI server's answer to ring is incomplete");
    }
    channel_end(client);
    return position < 0 ? -1 : position;
}
