#include "plugins/pmix/host/host.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

const struct library_loan *loan;
const pmix_proc_t own_name = {SERVER_NAME, 0};

static GAsyncQueue *upcalls;
static int bell;

pmix_status_t upcall_post(struct upcall upcall)
{
    struct upcall *kept = g_new(struct upcall, 1);

    *kept = upcall;
    g_async_queue_push(upcalls, kept);
    eventfd_write(bell, 1);
    return PMIX_SUCCESS;
}

static void on_bell(evutil_socket_t fd, short, void *)
{
    eventfd_t count;

    eventfd_read(fd, &count);
    for (struct upcall *upcall; (upcall = g_async_queue_try_pop(upcalls));)
        upcall->run(upcall);
}

static void release_array(void *arg)
{
    pmix_data_array_t *array = arg;

    PMIX_DATA_ARRAY_DESTRUCT(array);
    g_free(array);
}

void info_answer(pmix_info_cbfunc_t done, pmix_status_t status, void *list, void *cbdata)
{
    pmix_data_array_t *array = g_new0(pmix_data_array_t, 1);

    PMIx_Info_list_convert(list, array);
    PMIx_Info_list_release(list);
    done(status, array->array, array->size, cbdata, release_array, array);
}

/* The daemon's environment is its own, and a site's or user's parameter files are for clients. */
static void configure_library(void)
{
    static const char *const variables[][2] = {
        {"HOME", "/nonexistent"},
        {"PMIX_PARAM_FILE_PASSED", "1"},
        {"PMIX_MCA_gds", "hash"},
        {"PMIX_MCA_psec", "native"},
        {"PMIX_MCA_pcompress", "^zlib,zlibng"}, /* a client may have none */
        {"PMIX_MCA_pcompress_base_silence_warning", "1"},
        {"PMIX_MCA_prm", "^slurm"},
        {"PMIX_MCA_bfrops_base_default_type", "1"}, /* the format of clients' messages */
        {"PMIX_MCA_pmix_server_fence_localonly_opt", "0"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_setenv(variables[i][0], variables[i][1], TRUE);
}

static int start_library(struct error *err)
{
    /* A later libpmix copies a longer table. */
    static struct {
        pmix_server_module_t module;
        void *later[32];
    } table;
    struct host *host = server->host;
    const char *directory = host->directory(host);
    pmix_topology_t topology = {"hwloc", host->hardware(host)};
    pmix_info_t info[5];
    size_t count = 0;

    collective_install(&table.module);
    modex_install(&table.module);
    dynamic_install(&table.module);
    service_install(&table.module);
    configure_library();
    memset(info, 0, sizeof info);
    PMIx_Info_load(&info[count++], PMIX_SERVER_NSPACE, own_name.nspace, PMIX_STRING);
    PMIx_Info_load(&info[count++], PMIX_SERVER_RANK, &own_name.rank, PMIX_PROC_RANK);
    PMIx_Info_load(&info[count++], PMIX_HOSTNAME, server->step->hostname, PMIX_STRING);
    PMIx_Info_load(&info[count++], PMIX_SERVER_TMPDIR, directory ? directory : "/", PMIX_STRING);
    if (topology.topology) {
        g_strlcpy(info[count].key, PMIX_TOPOLOGY2, sizeof info->key);
        info[count++].value = (pmix_value_t){.type = PMIX_TOPO, .data.topo = &topology};
    }
    if (loan->capture() < 0)
        return errorf(err, "cannot start libpmix: %s", strerror(errno));
    pmix_status_t status = PMIx_server_init(&table.module, info, count);
    if (status != PMIX_SUCCESS)
        return errorf(err, "cannot start libpmix: %s", PMIx_Error_string(status));
    return 0;
}

static int start(const struct library_loan *lent, struct error *err)
{
    loan = lent;
    server = lent->server;
    /* An arena for libpmix's thread would grow by a system call for each page. */
    mallopt(M_ARENA_MAX, 1);
    upcalls = g_async_queue_new();
    if ((bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return errorf(err, "cannot start libpmix: %s", strerror(errno));
    event_add(event_new(server->host->loop, bell, EV_READ | EV_PERSIST, on_bell, nullptr), nullptr);
    return start_library(err) < 0 ? -1 : register_step(err);
}

/* The daemon removes registered files itself, if it could read the requests. */
static void stop(void)
{
    pmix_proc_t proc;

    for (uint32_t i = 0; server->has_old_clients && i < server->step->task_count; i++) {
        PMIX_LOAD_PROCID(&proc, server->step->name, server->step->tasks[i].rank);
        PMIx_server_deregister_client(&proc, nullptr, nullptr);
    }
    if (server->has_old_clients)
        PMIx_server_deregister_nspace(proc.nspace, nullptr, nullptr);
}

const struct library_module wireup_pmix_module = {
    start,          stop, service_announce_failure, modex_read, buffer_measure, translate_request,
    translate_reply};
