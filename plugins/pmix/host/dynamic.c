#include "plugins/pmix/host/host.h"

#include <string.h>

static void on_status(void *arg, enum status status)
{
    g_autofree struct upcall *upcall = arg;

    upcall->done.op(status_to_pmix(status), upcall->cbdata);
}

static enum name_range read_range(const struct upcall *upcall)
{
    const pmix_value_t *value = info_find(upcall->info, upcall->info_count, PMIX_RANGE);

    switch (value ? value->data.range : PMIX_RANGE_SESSION) {
    case PMIX_RANGE_PROC_LOCAL:
        return RANGE_RANK;
    case PMIX_RANGE_LOCAL:
        return RANGE_NODE;
    case PMIX_RANGE_NAMESPACE:
        return RANGE_JOB;
    default:
        return RANGE_SESSION;
    }
}

static enum name_life read_life(const struct upcall *upcall)
{
    const pmix_value_t *value = info_find(upcall->info, upcall->info_count, PMIX_PERSISTENCE);

    switch (value ? value->data.persist : PMIX_PERSIST_APP) {
    case PMIX_PERSIST_FIRST_READ:
        return LIFE_FIRST_READ;
    case PMIX_PERSIST_PROC:
        return LIFE_RANK;
    case PMIX_PERSIST_APP:
        return LIFE_JOB;
    default:
        return LIFE_SESSION;
    }
}

/* A string is stored as such, so that PMI-1 and PMI-2 can read it. */
static void publish(struct upcall *upcall)
{
    g_autofree struct name *names = g_new0(struct name, upcall->info_count);
    g_autoptr(GPtrArray) packed = g_ptr_array_new_with_free_func(free);
    size_t count = 0;

    for (const pmix_info_t *at = upcall->info; at < upcall->info + upcall->info_count; at++) {
        const char *text = info_string(at, 1, at->key);
        pmix_data_buffer_t buffer = {};

        if (g_str_has_prefix(at->key, "pmix."))
            continue;
        if (!text)
            PMIx_Data_pack(nullptr, &buffer, (void *)&at->value, 1, PMIX_VALUE);
        g_ptr_array_add(packed, buffer.base_ptr);
        names[count++] = (struct name){at->key,
                                       text ? text : buffer.base_ptr,
                                       text ? strlen(text) + 1 : buffer.bytes_used,
                                       text,
                                       {}};
    }
    server->host->publish(server->host, local_of(upcall->proc.rank), names, count,
                          read_range(upcall), read_life(upcall), on_status, upcall);
}

static void on_names(void *arg, enum status status, const struct name *found, size_t count)
{
    g_autofree struct upcall *upcall = arg;
    g_autofree pmix_pdata_t *data = g_new0(pmix_pdata_t, count);

    for (size_t i = 0; i < count; i++) {
        pmix_data_buffer_t buffer = buffer_over(found[i].value, found[i].length);

        PMIX_LOAD_PROCID(&data[i].proc, found[i].owner.job, found[i].owner.rank);
        g_strlcpy(data[i].key, found[i].key, sizeof data[i].key);
        if (found[i].text)
            PMIx_Value_load(&data[i].value, found[i].value, PMIX_STRING);
        else
            buffer_take(&buffer, &data[i].value, 1, PMIX_VALUE);
    }
    upcall->done.lookup(status_to_pmix(status), data, count, upcall->cbdata);
    for (size_t i = 0; i < count; i++)
        PMIX_VALUE_DESTRUCT(&data[i].value);
}

/* The standard says that PMIX_WAIT is a count, with 0 for all. Open MPI sends a flag. */
static void look_up(struct upcall *upcall)
{
    const pmix_info_t *info = upcall->info;
    const pmix_value_t *wait = info_find(info, upcall->info_count, PMIX_WAIT);
    unsigned count = info_number(info, upcall->info_count, PMIX_WAIT);
    bool waits = wait && (wait->type != PMIX_BOOL || wait->data.flag);

    server->host->lookup(server->host, local_of(upcall->proc.rank), upcall->items,
                         waits && !count ? UINT32_MAX : count,
                         info_number(info, upcall->info_count, PMIX_TIMEOUT), on_names, upcall);
}

static void unpublish(struct upcall *upcall)
{
    server->host->unpublish(server->host, local_of(upcall->proc.rank), upcall->items, on_status,
                            upcall);
}

static void on_spawned(void *arg, enum status status, const char *job, const struct map *map)
{
    g_autofree struct upcall *upcall = arg;
    pmix_nspace_t name = "";

    if (status == STATUS_OK) {
        register_other_job(job, map);
        PMIX_LOAD_NSPACE(name, job);
    }
    upcall->done.spawn(status == STATUS_OK ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, name,
                       upcall->cbdata);
}

static const char *directive(const struct upcall *upcall, const pmix_app_t *app, const char *key)
{
    const char *text = info_string(app->info, app->ninfo, key);

    return text ? text : info_string(upcall->info, upcall->info_count, key);
}

static bool asks_to_oversubscribe(const char *policy)
{
    g_autofree char *lower = g_ascii_strdown(policy ? policy : "", -1);

    return strstr(lower, "oversubscribe") && !strstr(lower, "nooversubscribe");
}

/* The program may be missing from argv, or be there by another name. */
static char **arguments_of(const pmix_app_t *app)
{
    char **argv = g_strdupv(app->argv && app->argv[0] ? app->argv : (char *[]){"", nullptr});

    if (app->cmd) {
        g_free(argv[0]);
        argv[0] = g_strdup(app->cmd);
    }
    return argv;
}

static void spawn(struct upcall *upcall)
{
    const pmix_app_t *given = upcall->items;
    g_autofree struct spawn_app *apps = g_new(struct spawn_app, upcall->item_count);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    struct spawn request = {.apps = apps, .app_count = upcall->item_count};

    for (size_t i = 0; i < upcall->item_count; i++) {
        const pmix_app_t *app = &given[i];
        const char *wdir = directive(upcall, app, PMIX_WDIR);

        g_ptr_array_add(arguments, arguments_of(app));
        apps[i] = (struct spawn_app){arguments->pdata[i],
                                     app->env,
                                     MAX(app->maxprocs, 0),
                                     wdir ? wdir : app->cwd,
                                     directive(upcall, app, PMIX_HOST),
                                     directive(upcall, app, PMIX_HOSTFILE),
                                     directive(upcall, app, PMIX_PREFIX)};
        request.oversubscribe |= asks_to_oversubscribe(directive(upcall, app, PMIX_MAPBY));
        request.must_init |= app->env && g_environ_getenv(app->env, "OMPI_PARENT_PORT");
    }
    server->host->spawn(server->host, local_of(upcall->proc.rank), &request, on_spawned, upcall);
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                                pmix_op_cbfunc_t done, void *cbdata)
{
    return upcall_post((struct upcall){publish, *proc, .info = info, .info_count = count,
                                       .done.op = done, .cbdata = cbdata});
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                               size_t count, pmix_lookup_cbfunc_t done, void *cbdata)
{
    return upcall_post((struct upcall){look_up, *proc, .info = info, .info_count = count,
                                       .items = keys, .done.lookup = done, .cbdata = cbdata});
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t[], size_t,
                                  pmix_op_cbfunc_t done, void *cbdata)
{
    return upcall_post(
        (struct upcall){unpublish, *proc, .items = keys, .done.op = done, .cbdata = cbdata});
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                              const pmix_app_t apps[], size_t app_count, pmix_spawn_cbfunc_t done,
                              void *cbdata)
{
    return upcall_post((struct upcall){spawn, *proc, .info = info, .info_count = count,
                                       .items = apps, .item_count = app_count, .done.spawn = done,
                                       .cbdata = cbdata});
}

void dynamic_install(pmix_server_module_t *module)
{
    module->publish = on_publish;
    module->lookup = on_lookup;
    module->unpublish = on_unpublish;
    module->spawn = on_spawn;
}
