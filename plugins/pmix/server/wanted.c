#include "plugins/pmix/server/data.h"
#include "plugins/pmix/server/library.h"

/* How long a key may take to appear once its owner is past its start-up. libpmix waits as long for
 * a local peer's. */
enum {
    PATIENCE_MILLISECONDS = 2000
};

struct wanted {
    uint32_t local;
    bool for_local;
    char *key;        /* "" if any data will do; NULL once there is to be no more waiting */
    unsigned timeout; /* the reader's own, or 0 */
    uint64_t commits; /* as of the last look */
    struct timer *patience;
    outcome_fn *done;
    void *arg;
};

static void look(struct wanted *wanted);

static void conclude(struct wanted *wanted, enum status status, GBytes *data)
{
    g_autoptr(GBytes) result = data ? g_bytes_ref(data) : g_bytes_new(nullptr, 0);

    wanted->done(wanted->arg, &(struct outcome){status, result, 0});
    timer_free(wanted->patience);
    g_free(wanted->key);
    g_free(wanted);
}

/* A rank that is only slow to start is waited for. One that itself waits for an answer may be
 * waiting for the asker. */
static void on_patience(void *arg)
{
    struct wanted *wanted = arg;
    struct client *client = &server->clients[wanted->local];

    if (!wanted->timeout && !client->settled && !client->requests &&
        (client->connected || !client->lines.length)) {
        timer_start(wanted->patience, PATIENCE_MILLISECONDS);
        return;
    }
    g_clear_pointer(&wanted->key, g_free);
    if (!g_queue_remove(&client->wanted, wanted))
        return;
    if (wanted->timeout)
        conclude(wanted, STATUS_TIMEOUT, nullptr);
    else
        look(wanted);
}

static void weigh(struct wanted *wanted, GBytes *data)
{
    struct client *client = &server->clients[wanted->local];

    if (!wanted->key || client->ended || data_has_key(data, wanted->key)) {
        client->for_remote.copied |= !wanted->for_local && client->for_remote.data;
        conclude(wanted, data_has_key(data, nullptr) ? STATUS_OK : STATUS_NOT_FOUND, data);
        return;
    }
    g_queue_push_tail(&client->wanted, wanted);
    if (wanted->patience)
        return;
    wanted->patience = timer_new(server->host->loop, on_patience, wanted);
    timer_start(wanted->patience,
                wanted->timeout ? wanted->timeout * 1000ULL : PATIENCE_MILLISECONDS);
}

static void on_data(void *arg, GBytes *data)
{
    struct wanted *wanted = arg;

    if (wanted->commits != server->clients[wanted->local].commits)
        look(wanted);
    else
        weigh(wanted, data);
}

static void look(struct wanted *wanted)
{
    const struct client *client = &server->clients[wanted->local];

    wanted->commits = client->commits;
    if (client->old)
        library->read(server->step->tasks[wanted->local].rank, on_data, wanted);
    else
        weigh(wanted, wanted->for_local ? client->for_local.data : client->for_remote.data);
}

static void want(struct wanted request, const char *key)
{
    struct wanted *wanted = g_new(struct wanted, 1);

    *wanted = request;
    wanted->key = g_strdup(key);
    look(wanted);
}

void wanted_serve(void *, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
                  void *arg)
{
    want((struct wanted){local_of(rank), .timeout = timeout, .done = done, .arg = arg},
         key ? key : "");
}

void wanted_locally(uint32_t local, const char *key, unsigned timeout, outcome_fn *done, void *arg)
{
    want((struct wanted){local, true, .timeout = timeout, .done = done, .arg = arg},
         key ? key : "");
}

void wanted_review(uint32_t local)
{
    GQueue waiting = server->clients[local].wanted;

    g_queue_init(&server->clients[local].wanted);
    for (struct wanted *wanted; (wanted = g_queue_pop_head(&waiting));)
        look(wanted);
}

void wanted_bequeath(void *, uint32_t local, bool all, outcome_fn *done, void *arg)
{
    struct client *client = &server->clients[local];
    const struct committed *committed = &client->for_remote;
    bool carried = committed->data && committed->carried == g_bytes_get_size(committed->data);

    if (client->commits == client->bequeathed || (carried && !all)) {
        outcome_empty(done, arg, STATUS_NOT_FOUND);
        return;
    }
    client->bequeathed = client->commits;
    want((struct wanted){local, .done = done, .arg = arg}, nullptr);
}
