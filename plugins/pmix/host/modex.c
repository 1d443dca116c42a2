#include "plugins/pmix/host/line.h"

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

    readahead_drop(upcall->proc.rank);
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
    char *key;        /* NULL if any data will do */
    uint64_t commits; /* as of the last look */
    struct timer *patience;
    outcome_fn *done;
    void *arg;
};

static void look(struct wanted *wanted);

static void conclude(struct wanted *wanted, GBytes *data)
{
    g_autoptr(GBytes) result = data ? g_bytes_ref(data) : g_bytes_new(NULL, 0);

    wanted->done(
        wanted->arg,
        &(struct outcome){g_bytes_get_size(result) ? STATUS_OK : STATUS_NOT_FOUND, result, 0});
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

    if (!client->settled && !client->requests && (client->connected || !client->lines.length)) {
        timer_start(wanted->patience, PATIENCE_MILLISECONDS);
        return;
    }
    g_clear_pointer(&wanted->key, g_free);
    if (g_queue_remove(&client->wanted, wanted))
        look(wanted);
}

static void wait_for_commit(struct wanted *wanted)
{
    g_queue_push_tail(&server.clients[wanted->local].wanted, wanted);
    if (wanted->patience)
        return;
    wanted->patience = timer_new(server.host->loop, on_patience, wanted);
    timer_start(wanted->patience, PATIENCE_MILLISECONDS);
}

/* The data is opaque, but its keys are in it as they are spelt. A false match only ends the wait.
 */
static void on_data(struct upcall *upcall)
{
    struct wanted *wanted = upcall->cbdata;
    const struct client *client = &server.clients[wanted->local];
    g_autoptr(GBytes) data = upcall->data;
    size_t length;
    const void *bytes = g_bytes_get_data(data, &length);

    g_free(upcall);
    if (!wanted->key || (length && memmem(bytes, length, wanted->key, strlen(wanted->key) + 1)))
        conclude(wanted, data);
    else if (wanted->commits != client->commits || client->ended)
        look(wanted);
    else
        wait_for_commit(wanted);
}

static void on_library_data(pmix_status_t status, char *data, size_t length, void *wanted)
{
    upcall_post((struct upcall){.run = on_data,
                                .data = g_bytes_new(data, status == PMIX_SUCCESS ? length : 0),
                                .cbdata = wanted});
}

/* libpmix would hold a request for a rank that has never committed, with no limit. */
static void look(struct wanted *wanted)
{
    const struct client *client = &server.clients[wanted->local];
    pmix_proc_t proc;

    if (client->ended)
        g_clear_pointer(&wanted->key, g_free);
    wanted->commits = client->commits;
    PMIX_LOAD_PROCID(&proc, server.step->name, server.step->tasks[wanted->local].rank);
    if (!client->commits && wanted->key)
        wait_for_commit(wanted);
    else if (!client->commits ||
             PMIx_server_dmodex_request(&proc, on_library_data, wanted) != PMIX_SUCCESS)
        conclude(wanted, NULL);
}

static void want(uint32_t local, const char *key, outcome_fn *done, void *arg)
{
    struct wanted *wanted = g_new(struct wanted, 1);

    *wanted = (struct wanted){local, g_strdup(key), 0, NULL, done, arg};
    look(wanted);
}

void modex_serve(void *self, uint32_t rank, const char *key, outcome_fn *done, void *arg)
{
    (void)self;
    want(local_of(rank), key ? key : "", done, arg);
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
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    (void)self;
    if (client->commits == client->bequeathed || (!all && client->commits == client->carried)) {
        done(arg, &(struct outcome){STATUS_NOT_FOUND, nothing, 0});
        return;
    }
    client->bequeathed = client->commits;
    want(local, NULL, done, arg);
}
