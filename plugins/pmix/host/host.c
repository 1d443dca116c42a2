#include "plugins/pmix/host/host.h"

#include "plugins/pmix/host/line.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct server server;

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

static void on_bell(evutil_socket_t fd, short what, void *arg)
{
    eventfd_t count;

    (void)what, (void)arg;
    eventfd_read(fd, &count);
    for (struct upcall *upcall; (upcall = g_async_queue_try_pop(upcalls));)
        upcall->run(upcall);
}

pmix_status_t status_to_pmix(enum status status)
{
    static const pmix_status_t statuses[] = {
        [STATUS_OK] = PMIX_SUCCESS,
        [STATUS_NOT_FOUND] = PMIX_ERR_NOT_FOUND,
        [STATUS_EXISTS] = PMIX_ERR_DUPLICATE_KEY,
        [STATUS_TIMEOUT] = PMIX_ERR_TIMEOUT,
        [STATUS_UNREACHABLE] = PMIX_ERR_UNREACH,
        [STATUS_INVALID] = PMIX_ERR_BAD_PARAM,
        [STATUS_FAILED] = PMIX_ERROR,
    };

    return statuses[status];
}

uint32_t local_of(pmix_rank_t rank)
{
    const struct step *step = server.step;

    if (rank >= step->size || map_node_of(step->map, rank) != step->node)
        return UINT32_MAX;
    return map_local_rank(step->map, rank);
}

const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(info[i].key, key) == 0)
            return &info[i].value;
    return NULL;
}

const char *info_string(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    return value && value->type == PMIX_STRING ? value->data.string : NULL;
}

bool info_flag(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    return value && (value->type == PMIX_UNDEF || (value->type == PMIX_BOOL && value->data.flag));
}

/* Clients do not agree with the standard, or each other, on the types of these. */
unsigned info_number(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    switch (value ? value->type : PMIX_UNDEF) {
    case PMIX_INT:
    case PMIX_INT32:
    case PMIX_UINT:
    case PMIX_UINT32:
        return MAX(value->data.int32, 0);
    case PMIX_INT64:
    case PMIX_UINT64:
    case PMIX_SIZE:
        return CLAMP(value->data.int64, 0, G_MAXINT32);
    default:
        return 0;
    }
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
    struct host *host = server.host;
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
    PMIx_Info_load(&info[count++], PMIX_SERVER_NSPACE, server.self.nspace, PMIX_STRING);
    PMIx_Info_load(&info[count++], PMIX_SERVER_RANK, &server.self.rank, PMIX_PROC_RANK);
    PMIx_Info_load(&info[count++], PMIX_HOSTNAME, server.step->hostname, PMIX_STRING);
    PMIx_Info_load(&info[count++], PMIX_SERVER_TMPDIR, directory ? directory : "/", PMIX_STRING);
    if (topology.topology) {
        g_strlcpy(info[count].key, PMIX_TOPOLOGY2, sizeof info->key);
        info[count++].value = (pmix_value_t){.type = PMIX_TOPO, .data.topo = &topology};
    }
    if (server.gate->capture() < 0)
        return errorf(err, "cannot start libpmix: %s", strerror(errno));
    pmix_status_t status = PMIx_server_init(&table.module, info, count);
    if (status != PMIX_SUCCESS)
        return errorf(err, "cannot start libpmix: %s", PMIx_Error_string(status));
    return 0;
}

static void *create(struct host *host, const struct gate_services *gate, struct error *err)
{
    server = (struct server){.host = host,
                             .step = host->step,
                             .gate = gate,
                             .self = {GATE_SERVER_NAME, 0},
                             .clients = g_new0(struct client, host->step->task_count),
                             .described = g_hash_table_new(NULL, NULL)};
    /* An arena for libpmix's thread would grow by a system call for each page. */
    mallopt(M_ARENA_MAX, 1);
    upcalls = g_async_queue_new();
    if ((bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
        errorf(err, "cannot start libpmix: %s", strerror(errno));
        return NULL;
    }
    event_add(event_new(host->loop, bell, EV_READ | EV_PERSIST, on_bell, NULL), NULL);
    return start_library(err) < 0 || register_step(err) < 0 ? NULL : &server;
}

/* The daemon is about to exit. It removes registered files itself, if it could read the requests.
 */
static void destroy(void *self)
{
    pmix_proc_t proc;

    (void)self;
    for (uint32_t i = 0; server.has_old_clients && i < server.step->task_count; i++) {
        PMIX_LOAD_PROCID(&proc, server.step->name, server.step->tasks[i].rank);
        PMIx_server_deregister_client(&proc, NULL, NULL);
    }
    if (server.has_old_clients)
        PMIx_server_deregister_nspace(proc.nspace, NULL, NULL);
}

static void adopt(void *self, int fd)
{
    (void)self;
    line_adopt(fd);
}

static void ended(void *self, uint32_t local)
{
    (void)self;
    server.clients[local].ended = true;
    modex_review(local);
    fence_review();
    standin_catch_up();
}

const struct pmix_module wireup_pmix_module = {create,
                                               adopt,
                                               {.destroy = destroy,
                                                .serve = modex_serve,
                                                .bequeath = modex_bequeath,
                                                .ended = ended,
                                                .failed = service_announce_failure}};

void ignore_status(pmix_status_t status, void *cbdata)
{
    (void)status, (void)cbdata;
}
