/* Opening and closing a PMI client, and what it learns about itself on the way. */
#include "plugins/pmi/channel.h"

#include "common/base/store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Slurm's server, among others, reads no longer a PMI-1 line than this. */
    LINE_LIMIT = 1023,
    NUMBER_SIZE = 16,
};

static struct pmi_client *create(int fd, int version, struct error *err)
{
    struct pmi_client *client = calloc(1, sizeof *client);

    if (!client) {
        errorf(err, "out of memory");
        return nullptr;
    }
    client->fd = fd;
    client->passed = -1;
    client->info.version = version;
    client->info.key_max = PMI_KEY_MAX;
    client->info.value_max = PMI_VALUE_MAX;
    pthread_mutex_init(&client->lock, nullptr);
    pthread_mutex_init(&client->store_lock, nullptr);
    return client;
}

static void destroy(struct pmi_client *client)
{
    if (client->passed >= 0)
        close(client->passed);
    store_destroy(client->store);
    store_destroy(client->attributes);
    pthread_mutex_destroy(&client->lock);
    pthread_mutex_destroy(&client->store_lock);
    free(client->writer.bytes);
    free(client->input);
    free(client);
}

/* Until the client is open no other thread has it, so the replies below are read with no lock. */

static int greet(struct pmi_client *client, struct error *err)
{
    struct pmi_info *info = &client->info;
    const struct pmi_pair fields[] = {{"pmi_version", info->version == 1 ? "1" : "2"},
                                      {"pmi_subversion", info->version == 1 ? "1" : "0"},
                                      {}};

    if (channel_tell(client, PMI_INIT, fields, err) < 0)
        return -1;
    if (wire_get_int(&client->reply, "pmi_version", info->version) != info->version)
        return errorf(err, "the PMI server does not speak PMI-%d", info->version);
    info->wireup = wire_get_int(&client->reply, "wireup", 0) >= 1;
    client->frames = info->wireup || info->version == 2;
    return 0;
}

static void read_introduction(struct pmi_client *client)
{
    struct pmi_info *info = &client->info;

    info->rank = wire_get_int(&client->reply, "rank", -1);
    info->size = wire_get_int(&client->reply, "size", -1);
    info->appnum = wire_get_int(&client->reply, "appnum", -1);
    info->spawned = channel_copy(wire_get(&client->reply, "spawner-jobid"), info->parent,
                                 sizeof info->parent) > 0;
}

static int ask_job_name(struct pmi_client *client, struct error *err)
{
    struct pmi_info *info = &client->info;
    ssize_t length =
        channel_ask(client, PMI_JOB_NAME, nullptr, client->frames ? "jobid" : "kvsname", info->job,
                    sizeof info->job, err);

    if (length >= (ssize_t)sizeof info->job)
        return errorf(err, "the PMI server's name for the job is too long");
    return length < 0 ? -1 : 0;
}

static int join_wireup(struct pmi_client *client, struct error *err)
{
    if (channel_tell(client, PMI_SHARE, nullptr, err) < 0)
        return -1;
    read_introduction(client);
    channel_copy(wire_get(&client->reply, "jobid"), client->info.job, sizeof client->info.job);
    /* Without the store, as when this process is out of descriptors, gets are requests. */
    if (client->passed >= 0)
        client->store = store_open(client->passed, nullptr);
    client->passed = -1;
    return 0;
}

static int join_pmi2(struct pmi_client *client, struct error *err)
{
    const struct pmi_pair fields[] = {{"pmijobid", getenv("PMI_JOBID")},
                                      {"pmirank", getenv("PMI_RANK")},
                                      {"threaded", "FALSE"},
                                      {}};

    if (channel_tell(client, PMI_FULLINIT, fields, err) < 0)
        return -1;
    read_introduction(client);
    client->info.key_max = PMI_KEY_SIZE - 1;
    client->info.value_max = PMI_VALUE_SIZE - 1;
    return ask_job_name(client, err);
}

static int join_pmi1(struct pmi_client *client, struct error *err)
{
    struct pmi_info *info = &client->info;
    int key_size, value_size;
    size_t room;

    info->rank = wire_to_int(getenv("PMI_RANK"), -1);
    info->size = wire_to_int(getenv("PMI_SIZE"), -1);
    info->spawned = wire_to_int(getenv("PMI_SPAWNED"), 0) == 1;
    if (channel_tell(client, PMI_MAXES, nullptr, err) < 0)
        return -1;
    key_size = wire_get_int(&client->reply, "keylen_max", 0);
    value_size = wire_get_int(&client->reply, "vallen_max", 0);
    if (key_size < 2 || value_size < 2)
        return errorf(err, "the PMI server leaves no room for keys or values");
    if (ask_job_name(client, err) < 0 || channel_tell(client, PMI_APPNUM, nullptr, err) < 0)
        return -1;
    info->appnum = wire_get_int(&client->reply, "appnum", -1);
    info->key_max = key_size <= PMI_KEY_MAX ? key_size - 1 : PMI_KEY_MAX;
    room =
        LINE_LIMIT - strlen("cmd=put kvsname= key= value=\n") - strlen(info->job) - info->key_max;
    info->value_max = (size_t)value_size <= room ? (size_t)value_size - 1 : room;
    return 0;
}

static int join(struct pmi_client *client, struct error *err)
{
    const struct pmi_info *info = &client->info;

    if (greet(client, err) < 0 || (info->wireup     ? join_wireup
                                   : client->frames ? join_pmi2
                                                    : join_pmi1)(client, err) < 0)
        return -1;
    if (info->rank < 0 || info->rank >= info->size)
        return errorf(err, "%s give no valid rank and size",
                      client->frames ? "the PMI server's answers" : "PMI_RANK and PMI_SIZE");
    return 0;
}

struct pmi_client *pmi_client_open(int version, struct error *err)
{
    const char *text = getenv("PMI_FD");
    int fd = wire_to_int(text, -1);
    struct pmi_client *client = nullptr;
    struct stat status;

    if (version != 1 && version != 2)
        errorf(err, "there is no PMI-%d", version);
    else if (!text)
        errorf(err, "there is no PMI server: PMI_FD is not set");
    else if (fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))
        errorf(err,
               "PMI_FD is \"%s\", which is not an open socket; a program between the launcher and "
               "this one may have closed it",
               text);
    else
        client = create(fd, version, err);
    if (client && join(client, err) < 0) {
        destroy(client);
        return nullptr;
    }
    return client;
}

struct pmi_client *pmi_client_open_alone(struct error *err)
{
    struct pmi_client *client = create(-1, 2, err);

    if (!client)
        return nullptr;
    client->frames = true;
    client->info.size = 1;
    channel_copy("singleton", client->info.job, sizeof client->info.job);
    client->store = store_create(err);
    client->attributes = client->store ? store_create(err) : nullptr;
    if (!client->attributes) {
        destroy(client);
        return nullptr;
    }
    return client;
}

int pmi_client_close(struct pmi_client *client, struct error *err)
{
    int status;

    if (!client)
        return 0;
    status = client->fd < 0 ? 0 : channel_tell(client, PMI_FINALIZE, nullptr, err);
    destroy(client);
    return status;
}

const struct pmi_info *pmi_client_info(const struct pmi_client *client)
{
    return &client->info;
}

int pmi_client_universe(struct pmi_client *client, int *size, struct error *err)
{
    char text[NUMBER_SIZE] = "";
    ssize_t length =
        client->frames
            ? pmi_client_get_job_attribute(client, "universeSize", text, sizeof text, err)
            : channel_ask(client, PMI_UNIVERSE, nullptr, "size", text, sizeof text, err);

    *size = wire_to_int(text, -1);
    return length == -1 ? -1 : 0;
}

/* Reads "(vector,(first node,nodes,ranks on each),...)" into `blocks`, three numbers for each.
 * Returns the count of numbers, or -1. */
static int read_mapping(char *text, int *blocks, int capacity)
{
    static const char start[] = "(vector,";
    char *out = text;
    int count;

    if (strncmp(text, start, strlen(start)) != 0)
        return -1;
    for (const char *at = text + strlen(start); *at; at++) {
        if (*at != '(' && *at != ')')
            *out++ = *at;
    }
    *out = '\0';
    count = wire_to_ints(text, blocks, capacity);
    if (count > capacity || count % 3 != 0)
        return -1;
    for (int i = 0; i < count; i++) {
        if (blocks[i] < (i % 3 != 0))
            return -1;
    }
    return count;
}

/* The blocks repeat until every rank has a node. */
static int64_t node_of(const int *blocks, int count, int64_t rank)
{
    for (int i = 0;; i = (i + 3) % count) {
        int64_t ranks = (int64_t)blocks[i + 1] * blocks[i + 2];

        if (rank < ranks)
            return blocks[i] + rank / blocks[i + 2];
        rank -= ranks;
    }
}

static int mapped_neighbours(struct pmi_client *client, int *ranks, int capacity, struct error *err)
{
    const struct pmi_info *info = &client->info;
    char text[PMI_VALUE_SIZE];
    int blocks[PMI_VALUE_SIZE / 2], count = -1, found = 0;
    ssize_t length =
        pmi_client_get_job_attribute(client, "PMI_process_mapping", text, sizeof text, err);
    int64_t period = 0, here;

    if (length == -1)
        return -1;
    if (length >= 0 && (size_t)length < sizeof text)
        count = read_mapping(text, blocks, PMI_VALUE_SIZE / 2);
    for (int i = 0; i < count && period < info->size; i += 3)
        period += (int64_t)blocks[i + 1] * blocks[i + 2];
    if (period == 0)
        return errorf(err, "the PMI server does not say which ranks share a node");
    here = node_of(blocks, count, info->rank % period);
    for (int rank = 0; rank < info->size; rank++) {
        if (node_of(blocks, count, rank % period) != here)
            continue;
        if (found < capacity)
            ranks[found] = rank;
        found++;
    }
    return found;
}

int pmi_client_local_ranks(struct pmi_client *client, int *ranks, int capacity, struct error *err)
{
    int count;

    if (!client->info.wireup)
        return mapped_neighbours(client, ranks, capacity, err);
    wire_add(channel_begin(client, PMI_GET_NODE_ATTRIBUTE), "key", "localRanks");
    count = channel_call(client, err);
    if (count == 0) {
        const char *list = wire_get(&client->reply, "value");

        count = wire_to_ints(list ? list : "", ranks, capacity);
        if (count < 0)
            errorf(err, "the node attribute localRanks is not a list of ranks");
    }
    channel_end(client);
    return count < 0 ? -1 : count;
}
