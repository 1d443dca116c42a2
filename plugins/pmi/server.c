/* The PMI server's life and a task's conversation with it: init, who am I, finalize and abort. */
#include "plugins/pmi/server.h"

#include "mapping/map.h"
#include "plugins/pmi/engine.h"

#include <stdlib.h>
#include <string.h>

static uint32_t rank_of(const struct pmi_request *request)
{
    return request->engine->step->tasks[request->local].rank;
}

static uint32_t app_of(const struct pmi_request *request)
{
    return map_app_of(request->engine->step->map, rank_of(request));
}

/* MPICH 5 and Flux send the same init, for PMI-1.1. MPICH uses group barriers only if the answer is
 * 1.2, and Flux gives up unless it is 1.1. So the reply has both. A client takes the first that it
 * sees, and the backslash hides 1.1 from MPICH, whose parser alone lets one escape a space. */
static void add_subversions(struct wire_writer *writer)
{
    wire_add(writer, "compat", "\\");
    wire_add_int(writer, "pmi_subversion", 1);
    wire_add_int(writer, "pmi_subversion", 2);
}

static void on_init(struct pmi_request *request, const struct wire_message *message)
{
    struct pmi_engine *engine = request->engine;
    struct pmi_task *task = &engine->tasks[request->local];
    int version = wire_get_int(message, "pmi_version", 0);
    struct wire_writer *writer;
    struct error err;

    request->conversation = ++task->conversation;
    if (version != 1 && version != 2) {
        pmi_refuse(request, "init asks for a version of PMI other than 1 and 2");
    } else if (!engine->host->begin(engine->host, request->local,
                                    version == 1 ? DIALECT_PMI1 : DIALECT_PMI2)) {
        pmi_fail(request, "this version of PMI is not on offer");
    } else if (pmi_open_kvs(engine, &err) < 0) {
        pmi_refuse(request, "%s", err.text);
    } else {
        task->admitted = task->initialized = true;
        writer = pmi_reply(request);
        wire_add_int(writer, "pmi_version", version);
        if (version == 1 && request->format == WIRE_LINE)
            add_subversions(writer);
        else
            wire_add_int(writer, "pmi_subversion", 0);
        wire_add_int(writer, "wireup", 1);
        pmi_send(request, -1);
    }
}

static struct wire_writer *introduce(const struct pmi_request *request)
{
    const struct step *step = request->engine->step;
    struct wire_writer *writer = pmi_reply(request);

    wire_add_int(writer, "pmi-version", 2);
    wire_add_int(writer, "pmi-subversion", 0);
    wire_add_int(writer, "rank", rank_of(request));
    wire_add_int(writer, "size", step->size);
    wire_add_int(writer, "appnum", app_of(request));
    if (step->parent.job)
        wire_add(writer, "spawner-jobid", step->parent.job);
    wire_add_bool(writer, "debugged", false);
    wire_add_bool(writer, "pmiverbose", false);
    return writer;
}

static void on_fullinit(struct pmi_request *request, const struct wire_message *)
{
    introduce(request);
    pmi_send(request, -1);
}

/* What wireup's own client sends in place of fullinit. The reply brings the store's descriptor. */
static void on_share(struct pmi_request *request, const struct wire_message *)
{
    wire_add(introduce(request), "jobid", request->engine->step->name);
    pmi_send(request, kvs_share(request->engine->kvs));
}

static void on_maxes(struct pmi_request *request, const struct wire_message *)
{
    struct wire_writer *writer = pmi_reply(request);

    wire_add_int(writer, "kvsname_max", PMI_NAME_SIZE);
    wire_add_int(writer, "keylen_max", PMI_KEY_SIZE);
    wire_add_int(writer, "vallen_max", PMI_VALUE_SIZE);
    pmi_send(request, -1);
}

static void on_appnum(struct pmi_request *request, const struct wire_message *)
{
    wire_add_int(pmi_reply(request), "appnum", app_of(request));
    pmi_send(request, -1);
}

static void on_universe(struct pmi_request *request, const struct wire_message *)
{
    wire_add_int(pmi_reply(request), "size", request->engine->step->universe);
    pmi_send(request, -1);
}

static void on_name(struct pmi_request *request, const struct wire_message *message)
{
    wire_add(pmi_reply(request), message->format == WIRE_FRAME ? "jobid" : "kvsname",
             request->engine->step->name);
    pmi_send(request, -1);
}

/* A connection to another job holds nothing, so there is nothing to undo. */
static void on_disconnect(struct pmi_request *request, const struct wire_message *message)
{
    if (pmi_require(request, message, "jobid", JOB_NAME_MAX))
        pmi_acknowledge(request);
}

static void on_finalize(struct pmi_request *request, const struct wire_message *message)
{
    struct pmi_engine *engine = request->engine;

    if (message->format != WIRE_FRAME)
        request->reply = "finalize_ack";
    /* Two libraries in one process may each init and finalize. */
    if (!engine->tasks[request->local].initialized) {
        pmi_acknowledge(request);
    } else if ((request = pmi_defer(request))) {
        engine->tasks[request->local].initialized = false;
        engine->host->finish(engine->host, request->local, pmi_conclude, request);
    }
}

/* Over PMI-2, MPICH and its kin give MPI_Abort's code only in the text: "MPI_Abort(comm, 42)". */
static int code_in_text(const char *text, int fallback)
{
    const char *call = strstr(text, "MPI_Abort("), *comma = call ? strchr(call, ',') : nullptr;
    char *end;
    long code;

    if (!comma)
        return fallback;
    code = strtol(comma + 1, &end, 10);
    return end > comma + 1 && *end == ')' ? (int)code : fallback;
}

static void on_abort(struct pmi_request *request, const struct wire_message *message)
{
    static const char *const text_keys[] = {"message", "msg", "error_msg"};
    struct host *host = request->engine->host;
    int code = wire_get_int(message, "exitcode", 1);
    const char *text = nullptr;

    for (size_t i = 0; i < G_N_ELEMENTS(text_keys) && !text; i++)
        text = wire_get(message, text_keys[i]);
    if (text && message->format == WIRE_FRAME && wire_get_int(message, "exitcode", -1) == -1)
        code = code_in_text(text, code);
    /* Otherwise the task ends only itself, and the host judges that as any other exit. */
    if (wire_get_bool(message, "isworld", true))
        host->abort(host, request->local, code, text ? text : "");
}

static const struct command {
    const char *name, *reply;
    pmi_handler *handler;
    bool needs_no_init;
} commands[] = {
    {"get", "get_result", pmi_get, false},
    {"kvs-get", "kvs-get-response", pmi_get, false},
    {"put", "put_result", pmi_put, false},
    {"kvs-put", "kvs-put-response", pmi_put, false},
    {"barrier_in", "barrier_out", pmi_barrier, false},
    {"kvs-fence", "kvs-fence-response", pmi_barrier, false},
    {"init", "response_to_init", on_init, true},
    {"fullinit", "fullinit-response", on_fullinit, false},
    {"wireup-share", "wireup-share-response", on_share, false},
    {"finalize", "finalize-response", on_finalize, true},
    {"abort", "", on_abort, true},
    {"get_maxes", "maxes", on_maxes, false},
    {"get_appnum", "appnum", on_appnum, false},
    {"get_universe_size", "universe_size", on_universe, false},
    {"get_my_kvsname", "my_kvsname", on_name, false},
    {"job-getid", "job-getid-response", on_name, false},
    {"info-getjobattr", "info-getjobattr-response", pmi_get_job_attribute, false},
    {"info-getnodeattr", "info-getnodeattr-response", pmi_get_node_attribute, false},
    {"info-putnodeattr", "info-putnodeattr-response", pmi_put_node_attribute, false},
    {"ring", "ring-response", pmi_ring, false},
    {"publish_name", "publish_result", pmi_publish, false},
    {"name-publish", "name-publish-response", pmi_publish, false},
    {"lookup_name", "lookup_result", pmi_lookup, false},
    {"name-lookup", "name-lookup-response", pmi_lookup, false},
    {"unpublish_name", "unpublish_result", pmi_unpublish, false},
    {"name-unpublish", "name-unpublish-response", pmi_unpublish, false},
    {"spawn", "spawn-response", pmi_spawn, false},
    {"job-connect", "job-connect-response", pmi_connect, false},
    {"job-disconnect", "job-disconnect-response", on_disconnect, false},
};

static void dispatch(struct pmi_request *request, const struct wire_message *message)
{
    const struct command *command = commands, *end = commands + G_N_ELEMENTS(commands);

    while (command < end && strcmp(command->name, message->command) != 0)
        command++;
    if (command == end) {
        g_autofree char *reply = g_strdup_printf(
            "%.32s%s", message->command, message->format == WIRE_FRAME ? "-response" : "_result");

        request->reply = reply;
        pmi_refuse(request, "there is no command \"%.32s\"", message->command);
        return;
    }
    request->reply = message->format == WIRE_BLOCK ? "spawn_result" : command->reply;
    if (command->needs_no_init || request->engine->tasks[request->local].admitted)
        command->handler(request, message);
    else
        pmi_refuse(request, "%s came before init", command->name);
}

static ssize_t feed(void *self, uint32_t local, char *bytes, size_t length, struct error *err)
{
    struct pmi_engine *engine = self;
    struct pmi_request request = {
        .engine = engine, .local = local, .conversation = engine->tasks[local].conversation};
    struct wire_message message;
    ssize_t used = wire_parse(bytes, length, WIRE_REQUEST, &message, err);
    const char *thrid;

    if (used <= 0)
        return used;
    /* A rank that has ended takes no more part, but its last words may still be in the socket. */
    if (engine->tasks[local].gone && strcmp(message.command, "abort") != 0)
        return used;
    request.format = message.format == WIRE_FRAME ? WIRE_FRAME : WIRE_LINE;
    thrid = message.format == WIRE_FRAME ? wire_get(&message, "thrid") : nullptr;
    if (thrid && g_strlcpy(request.thrid, thrid, sizeof request.thrid) >= sizeof request.thrid)
        return errorf(err, "a PMI-2 message has a thrid that is too long to be a pointer");
    dispatch(&request, &message);
    return used;
}

static void *create(struct host *host, struct error *)
{
    struct pmi_engine *engine = g_new0(struct pmi_engine, 1);

    engine->host = host;
    engine->step = host->step;
    engine->node_attributes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    engine->dead = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    engine->scratch = g_string_new(nullptr);
    return engine;
}

static void start(void *self)
{
    struct pmi_engine *engine = self;

    engine->tasks = g_new0(struct pmi_task, engine->step->task_count);
}

static void destroy(void *self)
{
    struct pmi_engine *engine = self;

    if (!engine)
        return;
    while (engine->rounds.head)
        pmi_free_round(engine->rounds.head->data);
    while (engine->deferred.head)
        pmi_release(engine->deferred.head->data);
    g_queue_clear(&engine->attribute_waiters);
    g_hash_table_destroy(engine->node_attributes);
    g_array_unref(engine->dead);
    g_string_free(engine->scratch, TRUE);
    kvs_destroy(engine->kvs);
    free(engine->writer.bytes);
    g_free(engine->mapping);
    g_free(engine->tasks);
    g_free(engine);
}

static void environment(void *self, uint32_t rank, GPtrArray *variables)
{
    const struct step *step = ((struct pmi_engine *)self)->step;
    const char *version = step->offer & DIALECT_PMI1 ? "1" : step->offer & DIALECT_PMI2 ? "2" : "x";

    /* These are set even if PMI is not on offer: its clients must get as far as being told so. */
    g_ptr_array_add(variables, g_strdup_printf("PMI_RANK=%u", rank));
    g_ptr_array_add(variables, g_strdup_printf("PMI_SIZE=%u", step->size));
    g_ptr_array_add(variables, g_strdup_printf("PMI_JOBID=%s", step->name));
    g_ptr_array_add(variables, g_strdup_printf("PMI_SPAWNED=%d", step->parent.job != nullptr));
    /* MPICH 5 will not choose for itself when it finds both PMI and PMIx. */
    g_ptr_array_add(variables, g_strdup_printf("?MPIR_CVAR_PMI_VERSION=%s", version));
    /* Intel MPI would rather guess from Slurm's variables, and is wrong if nodes differ in size. */
    g_ptr_array_add(variables, g_strdup("?I_MPI_NODEMAP_ALGORITHM=pmi_process_mapping"));
}

static void ended(void *self, uint32_t local)
{
    struct pmi_engine *engine = self;

    engine->tasks[local].gone = true;
    pmi_review_waiters(engine);
    pmi_review_rounds(engine);
}

static void failed(void *self, uint32_t rank)
{
    struct pmi_engine *engine = self;
    guint at = engine->dead->len;

    while (at > 0 && g_array_index(engine->dead, uint32_t, at - 1) > rank)
        at--;
    if (at == 0 || g_array_index(engine->dead, uint32_t, at - 1) != rank)
        g_array_insert_val(engine->dead, at, rank);
    for (uint32_t local = 0; local < engine->step->task_count; local++) {
        if (engine->step->tasks[local].rank == rank)
            ended(engine, local);
    }
}

const struct protocol pmi_protocol = {
    .name = "pmi",
    .create = create,
    .destroy = destroy,
    .environment = environment,
    .start = start,
    .feed = feed,
    .serve = pmi_serve,
    .ended = ended,
    .failed = failed,
};
