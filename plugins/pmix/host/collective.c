#include "plugins/pmix/host/host.h"

#include <string.h>

struct operation {
    struct upcall *upcall;
    struct collective collective;
    bool foreign;
    unsigned unknown_jobs;
};

static void answer_group(const struct operation *operation, const struct outcome *outcome)
{
    const struct upcall *upcall = operation->upcall;
    pmix_data_array_t members = {PMIX_PROC, upcall->proc_count, (void *)upcall->procs};

    /* libpmix 4 lets its own time-out run on, and has then forgotten the operation. */
    if (operation->collective.timeout && operation->collective.kind == COLLECTIVE_GROUP_CONSTRUCT &&
        !loan->any_awaits(COMMAND_GROUP_CONSTRUCT))
        return;
    void *list = PMIx_Info_list_start();
    if (operation->collective.kind == COLLECTIVE_GROUP_CONSTRUCT && outcome->status == STATUS_OK) {
        PMIx_Info_list_add(list, PMIX_GROUP_CONTEXT_ID, &(size_t){outcome->context}, PMIX_SIZE);
        PMIx_Info_list_add(list, PMIX_GROUP_MEMBERSHIP, &members, PMIX_DATA_ARRAY);
        group_add_result(list, outcome->data);
    }
    info_answer(upcall->done.info, status_to_pmix(outcome->status), list, upcall->cbdata);
}

static void answer_fence(const struct operation *operation, const struct outcome *outcome)
{
    const struct upcall *upcall = operation->upcall;
    GBytes *opaque = loan->absorb(outcome->data, &operation->collective);
    size_t length;
    const char *data = g_bytes_get_data(opaque, &length);

    upcall->done.modex(status_to_pmix(outcome->status), length ? data : nullptr, length,
                       upcall->cbdata, (pmix_release_cbfunc_t)g_bytes_unref, opaque);
}

/* An old client's request cannot be read, so it counts as waiting only while libpmix's upcall does.
 */
static bool waits_unseen(const struct operation *operation, uint32_t local)
{
    return server->has_old_clients &&
           collective_includes(&operation->collective, server->step->tasks[local].rank);
}

static void on_outcome(void *arg, const struct outcome *outcome)
{
    g_autofree struct operation *operation = arg;
    g_autofree struct upcall *upcall = operation->upcall;

    for (uint32_t i = 0; i < server->step->task_count; i++)
        if (waits_unseen(operation, i))
            server->host->leave(server->host, i, &operation->collective, false);
    if (operation->collective.kind == COLLECTIVE_PMIX_FENCE)
        answer_fence(operation, outcome);
    else if (operation->collective.kind >= COLLECTIVE_GROUP_CONSTRUCT)
        answer_group(operation, outcome);
    else
        upcall->done.op(status_to_pmix(outcome->status), upcall->cbdata);
    g_clear_pointer(&upcall->data, g_bytes_unref);
    g_free((void *)operation->collective.members);
    g_free(upcall->text);
    if (operation->collective.kind >= COLLECTIVE_GROUP_CONSTRUCT)
        g_free((void *)upcall->procs);
}

/* Another job's data comes by direct modex. */
static GBytes *contribution(const struct operation *operation)
{
    const struct upcall *upcall = operation->upcall;
    const struct collective *collective = &operation->collective;

    if (collective->kind == COLLECTIVE_GROUP_CONSTRUCT)
        return group_contribution(upcall->info, upcall->info_count, operation->foreign);
    return operation->foreign ? nullptr : loan->contribute(collective, upcall->data);
}

/* A job that cannot be found is left for the collective itself to fail on. */
static void on_job_known(void *arg, enum status)
{
    struct operation *operation = arg;
    struct host *host = server->host;

    if (--operation->unknown_jobs)
        return;
    for (uint32_t i = 0; i < server->step->task_count; i++)
        if (waits_unseen(operation, i))
            host->enter(host, i, &operation->collective);
    g_autoptr(GBytes) data = contribution(operation);
    host->collect(host, &operation->collective, data, on_outcome, operation);
}

static void run(struct upcall *upcall)
{
    struct operation *operation = g_new(struct operation, 1);
    const pmix_proc_t *procs = upcall->procs;

    *operation = (struct operation){upcall,
                                    collective_describe(upcall->number, upcall->text, procs,
                                                        upcall->proc_count, upcall->info,
                                                        upcall->info_count),
                                    .unknown_jobs = 1};

    for (size_t i = 0; i < upcall->proc_count; i++) {
        if (strcmp(procs[i].nspace, server->step->name) == 0 ||
            (i && strcmp(procs[i].nspace, procs[i - 1].nspace) == 0))
            continue;
        operation->foreign = true;
        operation->unknown_jobs++;
        register_when_found(procs[i].nspace, on_job_known, operation);
    }
    on_job_known(operation, STATUS_OK);
}

static struct upcall upcall_for(enum collective_kind kind, const pmix_proc_t procs[], size_t count,
                                const pmix_info_t info[], size_t info_count, void *cbdata)
{
    return (struct upcall){.run = run,
                           .number = kind,
                           .procs = procs,
                           .proc_count = count,
                           .info = info,
                           .info_count = info_count,
                           .cbdata = cbdata};
}

static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t done, void *cbdata)
{
    struct upcall upcall =
        upcall_for(COLLECTIVE_PMIX_FENCE, procs, count, info, info_count, cbdata);

    upcall.data = data ? g_bytes_new_with_free_func(data, length, free, data) : nullptr;
    upcall.done.modex = done;
    return upcall_post(upcall);
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                                size_t info_count, pmix_op_cbfunc_t done, void *cbdata)
{
    struct upcall upcall = upcall_for(COLLECTIVE_CONNECT, procs, count, info, info_count, cbdata);

    upcall.done.op = done;
    return upcall_post(upcall);
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
                                   const pmix_info_t info[], size_t info_count,
                                   pmix_op_cbfunc_t done, void *cbdata)
{
    struct upcall upcall =
        upcall_for(COLLECTIVE_DISCONNECT, procs, count, info, info_count, cbdata);

    upcall.done.op = done;
    return upcall_post(upcall);
}

static pmix_status_t on_group(pmix_group_operation_t operation, char name[],
                              const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, pmix_info_cbfunc_t done, void *cbdata)
{
    struct upcall upcall = upcall_for(operation == PMIX_GROUP_CONSTRUCT ? COLLECTIVE_GROUP_CONSTRUCT
                                                                        : COLLECTIVE_GROUP_DESTRUCT,
                                      procs, count, info, info_count, cbdata);

    /* libpmix 5.0 asks twice for a destruct within one node, unless the first is done at once. */
    if (PMIX_VERSION_MAJOR == 5 && operation == PMIX_GROUP_DESTRUCT &&
        info_flag(info, info_count, PMIX_GROUP_LOCAL_ONLY))
        return PMIX_OPERATION_SUCCEEDED;
    /* It also frees a destruct's members when this returns. */
    upcall.procs = memcpy(g_new(pmix_proc_t, count), procs, count * sizeof *procs);
    upcall.text = g_strdup(name);
    upcall.done.info = done;
    return upcall_post(upcall);
}

void collective_install(pmix_server_module_t *module)
{
    module->fence_nb = on_fence;
    module->connect = on_connect;
    module->disconnect = on_disconnect;
    module->group = on_group;
}
