/* libpmix's direct modex, for old clients and other jobs. */
#include "plugins/pmix/host/host.h"

/* When a job is registered, libpmix repeats the upcalls that are open for it. */
static GMutex open_lock;
static GHashTable *open_requests;

static void answer(struct upcall *upcall, pmix_status_t status, GBytes *data)
{
    g_mutex_lock(&open_lock);
    g_hash_table_remove(open_requests, upcall->cbdata);
    g_mutex_unlock(&open_lock);
    if (data && g_bytes_get_size(data))
        upcall->done.modex(status, g_bytes_get_data(data, nullptr), g_bytes_get_size(data),
                           upcall->cbdata, (pmix_release_cbfunc_t)g_bytes_unref, g_bytes_ref(data));
    else
        upcall->done.modex(status, nullptr, 0, upcall->cbdata, nullptr, nullptr);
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
        answer(upcall, status_to_pmix(status), nullptr);
    else if (upcall->proc.rank >= PMIX_RANK_VALID)
        answer(upcall, PMIX_ERR_NOT_FOUND, nullptr);
    else
        server->host->fetch(server->host, "pmix",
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
    open_requests = g_hash_table_new(nullptr, nullptr);
    module->direct_modex = on_direct_modex;
}

struct reading {
    void (*done)(void *arg, GBytes *data);
    void *arg;
};

static void on_data(struct upcall *upcall)
{
    g_autofree struct reading *reading = upcall->cbdata;
    g_autoptr(GBytes) data = upcall->data;

    g_free(upcall);
    reading->done(reading->arg, data);
}

static void on_library_data(pmix_status_t status, char *data, size_t length, void *reading)
{
    upcall_post((struct upcall){.run = on_data,
                                .data = g_bytes_new(data, status == PMIX_SUCCESS ? length : 0),
                                .cbdata = reading});
}

void modex_read(uint32_t rank, void (*done)(void *arg, GBytes *data), void *arg)
{
    struct reading *reading = g_new(struct reading, 1);
    pmix_proc_t proc;

    *reading = (struct reading){done, arg};
    PMIX_LOAD_PROCID(&proc, server->step->name, rank);
    pmix_status_t status = PMIx_server_dmodex_request(&proc, on_library_data, reading);
    if (status != PMIX_SUCCESS)
        on_library_data(status, nullptr, 0, reading);
}
