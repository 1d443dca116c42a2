#include "plugins/pmix/host/host.h"

#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

static void abort_step(struct upcall *upcall)
{
    server->host->abort(server->host, local_of(upcall->proc.rank), upcall->number, upcall->text);
    upcall->done.op(PMIX_SUCCESS, upcall->cbdata);
    g_free(upcall->text);
    g_free(upcall);
}

static pmix_status_t on_abort(const pmix_proc_t *proc, void *, int code, const char message[],
                              pmix_proc_t[], size_t, pmix_op_cbfunc_t done, void *cbdata)
{
    return upcall_post((struct upcall){abort_step, *proc, .text = g_strdup(message), .number = code,
                                       .done.op = done, .cbdata = cbdata});
}

static bool log_item(const pmix_info_t *item)
{
    const char *text = info_string(item, 1, item->key);
    bool to_output = strcmp(item->key, PMIX_LOG_STDOUT) == 0;

    if (text && (to_output || strcmp(item->key, PMIX_LOG_STDERR) == 0))
        dprintf(to_output ? STDOUT_FILENO : STDERR_FILENO, "%s%s", text,
                g_str_has_suffix(text, "\n") ? "" : "\n");
    else if (text && g_str_has_suffix(item->key, "sys"))
        syslog(LOG_USER | LOG_INFO, "%s", text);
    else
        return false;
    return true;
}

/* The daemon shares the output of the node's first task. */
static void write_log(struct upcall *upcall)
{
    bool once = info_flag(upcall->items, upcall->item_count, PMIX_LOG_ONCE), any = false;

    for (size_t i = 0; i < upcall->info_count && !(once && any); i++)
        any |= log_item(&upcall->info[i]);
    if (upcall->done.op)
        upcall->done.op(any ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED, upcall->cbdata);
    g_free(upcall);
}

static void on_log(const pmix_proc_t *proc, const pmix_info_t data[], size_t count,
                   const pmix_info_t directives[], size_t directive_count, pmix_op_cbfunc_t done,
                   void *cbdata)
{
    upcall_post((struct upcall){write_log, *proc, .info = data, .info_count = count,
                                .items = directives, .item_count = directive_count, .done.op = done,
                                .cbdata = cbdata});
}

static bool add_membership(void *list, const char *pset)
{
    const struct map *map = server->step->map;

    for (uint32_t app = 0; pset && app < map_app_count(map); app++) {
        g_autofree char *name = describe_pset(app);

        if (strcmp(name, pset) != 0)
            continue;
        g_autofree pmix_proc_t *procs = g_new(pmix_proc_t, map_app_size(map, app));
        for (uint32_t i = 0; i < map_app_size(map, app); i++)
            PMIX_LOAD_PROCID(&procs[i], server->step->name, map_app_member(map, app, i));
        PMIx_Info_list_add(list, PMIX_QUERY_PSET_MEMBERSHIP,
                           &(pmix_data_array_t){PMIX_PROC, map_app_size(map, app), procs},
                           PMIX_DATA_ARRAY);
        return true;
    }
    return false;
}

/* Each program of the step is a process set. */
static bool answer_query(void *list, const char *key, const pmix_query_t *query)
{
    size_t apps = map_app_count(server->step->map);
    g_autoptr(GString) text = g_string_new(nullptr);

    if (strcmp(key, PMIX_QUERY_PSET_MEMBERSHIP) == 0)
        return add_membership(list, info_string(query->qualifiers, query->nqual, PMIX_PSET_NAME));
    if (strcmp(key, PMIX_QUERY_NUM_PSETS) == 0)
        return PMIx_Info_list_add(list, key, &apps, PMIX_SIZE) == PMIX_SUCCESS;
    if (strcmp(key, PMIX_QUERY_PSET_NAMES) == 0) {
        for (uint32_t app = 0; app < apps; app++) {
            g_autofree char *name = describe_pset(app);
            g_string_append_printf(text, app ? ",%s" : "%s", name);
        }
    } else if (strcmp(key, PMIX_QUERY_NAMESPACES) == 0) {
        g_string_append(text, server->step->name);
        for (const GList *at = other_jobs.head; at; at = at->next)
            g_string_append_printf(text, ",%s", (const char *)at->data);
    } else if (strcmp(key, PMIX_QUERY_SPAWN_SUPPORT) == 0) {
        g_string_append(text, PMIX_WDIR "," PMIX_HOST "," PMIX_HOSTFILE "," PMIX_PREFIX);
    } else {
        return false;
    }
    return PMIx_Info_list_add(list, key, text->str, PMIX_STRING) == PMIX_SUCCESS;
}

static void answer_queries(struct upcall *upcall)
{
    const pmix_query_t *queries = upcall->items;
    void *list = PMIx_Info_list_start();
    size_t asked = 0, answered = 0;

    for (size_t i = 0; i < upcall->item_count; i++)
        for (char **key = queries[i].keys; key && *key; key++, asked++)
            answered += answer_query(list, *key, &queries[i]);
    info_answer(upcall->done.info,
                !answered           ? PMIX_ERR_NOT_FOUND
                : answered == asked ? PMIX_SUCCESS
                                    : PMIX_QUERY_PARTIAL_SUCCESS,
                list, upcall->cbdata);
    g_free(upcall);
}

static pmix_status_t on_query(pmix_proc_t *proc, pmix_query_t *queries, size_t count,
                              pmix_info_cbfunc_t done, void *cbdata)
{
    return upcall_post((struct upcall){answer_queries, *proc, .items = queries, .item_count = count,
                                       .done.info = done, .cbdata = cbdata});
}

/* libpmix accepts requests for clean-up only if the host has this upcall. */
static pmix_status_t on_job_control(const pmix_proc_t *, const pmix_proc_t[], size_t,
                                    const pmix_info_t[], size_t, pmix_info_cbfunc_t, void *)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

void service_install(pmix_server_module_t *module)
{
    module->abort = on_abort;
    module->log = on_log;
    module->query = on_query;
    module->job_control = on_job_control;
}

static void release_event(pmix_status_t, void *info)
{
    g_free(info);
}

/* Open MPI aborts on any event that reaches its default handler. */
void service_announce_failure(uint32_t rank)
{
    struct event_info {
        pmix_info_t info[2];
        pmix_proc_t dead;
    } *event = g_new(struct event_info, 1);

    *event = (struct event_info){
        {{PMIX_EVENT_AFFECTED_PROC, 0, {.type = PMIX_PROC, .data.proc = &event->dead}},
         {PMIX_EVENT_NON_DEFAULT, 0, {.type = PMIX_BOOL, .data.flag = true}}},
        {"", rank}};
    PMIX_LOAD_NSPACE(event->dead.nspace, server->step->name);
    PMIx_Notify_event(PMIX_ERR_PROC_TERM_WO_SYNC, &own_name, PMIX_RANGE_LOCAL, event->info,
                      G_N_ELEMENTS(event->info), release_event, event);
}
