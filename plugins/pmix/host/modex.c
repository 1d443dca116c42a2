#include "plugins/pmix/host/line.h"

#include "plugins/pmix/host/data.h"

#include <string.h>

/* How long a key may take to appear once its owner is past its start-up. libpmix waits as long for
 * a local peer's. */
enum {
    PATIENCE_MILLISECONDS = 2000
};

/* Asking. */

/* When a job is registered, libpmix repeats the upcalls that are open for it. */
static GMutex open_lock;
static GHashTable *open_requests;

static void answer(struct upcall *upcall, pmix_status_t status, GBytes *data)
{
    g_mutex_lock(&open_lock);
    g_hash_table_remove(open_requests, upcall->cbdata);
    g_mutex_unlock(&open_lock);
    if (data && g_bytes_get_size(data))
        upcall->done.modex(status, g_bytes_get_data(data, NULL), g_bytes_get_size(data),
                           upcall->cbdata, (pmix_release_cbfunc_t)g_bytes_unref, g_bytes_ref(data));
    else
        upcall->done.modex(status, NULL, 0, upcall->cbdata, NULL, NULL);
    g_free(upcall->text);
    g_free(upcall);
}

static void on_fetched(void *arg, const struct outcome *outcome)
{
    struct upcall *upcall = arg;
    bool empty = outcome->status == STATUS_OK && !g_bytes_get_size(outcome->data);

    answer(upcall, empty ? PMIX_ERR_NOT_FOUND : status_to_pmix(outcome->status), outcome->data);
}

static void on_job_known(void *arg, enum status status)
{
    struct upcall *upcall = arg;

    if (status != STATUS_OK || upcall->proc.rank == PMIX_RANK_WILDCARD)
        answer(upcall, status_to_pmix(status), NULL);
    else if (upcall->proc.rank >= PMIX_RANK_VALID)
        answer(upcall, PMIX_ERR_NOT_FOUND, NULL);
    else
        server.host->fetch(server.host, "pmix",
                           (struct member){upcall->proc.nspace, upcall->proc.rank}, upcall->text,
                           upcall->number, on_fetched, upcall);
}

static void run(struct upcall *upcall)
{
    register_when_found(upcall->proc.nspace, on_job_known, upcall);
}

static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t info[],
                                     size_t count, pmix_modex_cbfunc_t done, void *cbdata)
{
    g_mutex_lock(&open_lock);
    bool fresh = g_hash_table_add(open_requests, cbdata);
    g_mutex_unlock(&open_lock);
    if (!fresh)
        return PMIX_SUCCESS;
    return upcall_post(
        (struct upcall){.run = run,
                        .proc = *proc,
                        .text = g_strdup(info_string(info, count, PMIX_REQUIRED_KEY)),
                        .number = (int)info_number(info, count, PMIX_TIMEOUT),
                        .done.modex = done,
                        .cbdata = cbdata});
}

void modex_install(pmix_server_module_t *module)
{
    open_requests = g_hash_table_new(NULL, NULL);
    module->direct_modex = on_direct_modex;
}

/* Serving. */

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
    g_autoptr(GBytes) result = data ? g_bytes_ref(data) : g_bytes_new(NULL, 0);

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
    struct client *client = &server.clients[wanted->local];

    if (!wanted->timeout && !client->settled && !client->requests &&
        (client->connected || !client->lines.length)) {
        timer_start(wanted->patience, PATIENCE_MILLISECONDS);
        return;
    }
    g_clear_pointer(&wanted->key, g_free);
    if (!g_queue_remove(&client->wanted, wanted))
        return;
    if (wanted->timeout)
        conclude(wanted, STATUS_TIMEOUT, NULL);
    else
        look(wanted);
}

static void weigh(struct wanted *wanted, GBytes *data)
{
    struct client *client = &server.clients[wanted->local];

    if (!wanted->key || client->ended || data_has_key(data, wanted->key)) {
        client->for_remote.copied |= !wanted->for_local && client->for_remote.data;
        conclude(wanted, data_has_key(data, NULL) ? STATUS_OK : STATUS_NOT_FOUND, data);
        return;
    }
    g_queue_push_tail(&client->wanted, wanted);
    if (wanted->patience)
        return;
    wanted->patience = timer_new(server.host->loop, on_patience, wanted);
    timer_start(wanted->patience,
                wanted->timeout ? wanted->timeout * 1000ULL : PATIENCE_MILLISECONDS);
}

static void on_data(struct upcall *upcall)
{
    struct wanted *wanted = upcall->cbdata;
    g_autoptr(GBytes) data = upcall->data;

    g_free(upcall);
    if (wanted->commits != server.clients[wanted->local].commits)
        look(wanted);
    else
        weigh(wanted, data);
}

static void on_library_data(pmix_status_t status, char *data, size_t length, void *wanted)
{
    upcall_post((struct upcall){.run = on_data,
                                .data = g_bytes_new(data, status == PMIX_SUCCESS ? length : 0),
                                .cbdata = wanted});
}

static void look(struct wanted *wanted)
{
    const struct client *client = &server.clients[wanted->local];
    pmix_proc_t proc;

    wanted->commits = client->commits;
    PMIX_LOAD_PROCID(&proc, server.step->name, server.step->tasks[wanted->local].rank);
    if (!client->old || PMIx_server_dmodex_request(&proc, on_library_data, wanted) != PMIX_SUCCESS)
        weigh(wanted, wanted->for_local ? client->for_local.data : client->for_remote.data);
}

static void want(struct wanted request, const char *key)
{
    struct wanted *wanted = g_new(struct wanted, 1);

    *wanted = request;
    wanted->key = g_strdup(key);
    look(wanted);
}

void modex_serve(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
                 void *arg)
{
    (void)self;
    want((struct wanted){local_of(rank), .timeout = timeout, .done = done, .arg = arg},
         key ? key : "");
}

void modex_await_local(uint32_t local, const char *key, unsigned timeout, outcome_fn *done,
                       void *arg)
{
    want((struct wanted){local, true, .timeout = timeout, .done = done, .arg = arg},
         key ? key : "");
}

void modex_review(uint32_t local)
{
    GQueue waiting = server.clients[local].wanted;

    g_queue_init(&server.clients[local].wanted);
    for (struct wanted *wanted; (wanted = g_queue_pop_head(&waiting));)
        look(wanted);
}

void modex_bequeath(void *self, uint32_t local, bool all, outcome_fn *done, void *arg)
{
    struct client *client = &server.clients[local];
    const struct committed *committed = &client->for_remote;
    bool carried = committed->data && committed->carried == g_bytes_get_size(committed->data);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    (void)self;
    if (client->commits == client->bequeathed || (carried && !all)) {
        done(arg, &(struct outcome){STATUS_NOT_FOUND, nothing, 0});
        return;
    }
    client->bequeathed = client->commits;
    want((struct wanted){local, .done = done, .arg = arg}, NULL);
}
