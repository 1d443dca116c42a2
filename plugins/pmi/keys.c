/* Puts and gets: the key-value space, job attributes and node attributes. */
#include "plugins/pmi/engine.h"

#include "mapping/map.h"
#include "mapping/ranges.h"

#include <string.h>

enum {
    /* The longest value that MPICH 4.0's client reads whole, given the sizes that we announce. */
    MAPPING_MAX = PMI_VALUE_SIZE - PMI_NAME_SIZE - PMI_KEY_SIZE - 31,
    ENTRY_COST = 64, /* charged for each put beside its text */
};

int pmi_open_kvs(struct pmi_engine *engine, struct error *err)
{
    if (!engine->kvs)
        engine->kvs = kvs_create(engine->step->preput, err);
    return engine->kvs ? 0 : -1;
}

static const char *number(struct pmi_engine *engine, uint32_t value)
{
    g_string_printf(engine->scratch, "%u", value);
    return engine->scratch->str;
}

static const char *rank_list(struct pmi_engine *engine, const GArray *ranks)
{
    g_autofree char *text = ranges_fold((const uint32_t *)ranks->data, ranks->len);

    return g_string_assign(engine->scratch, text)->str;
}

static const char *job_attribute(struct pmi_engine *engine, const char *key)
{
    if (strcmp(key, "PMI_process_mapping") == 0) {
        if (!engine->mapping_known)
            engine->mapping = map_to_vector(engine->step->map, MAPPING_MAX);
        engine->mapping_known = true;
        return engine->mapping;
    }
    if (strcmp(key, "PMI_hwloc_xmlfile") == 0)
        return engine->host->topology(engine->host);
    if (strcmp(key, "PMI_dead_processes") == 0)
        return engine->dead->len ? rank_list(engine, engine->dead) : nullptr;
    if (strcmp(key, "universeSize") == 0)
        return number(engine, engine->step->universe);
    return nullptr;
}

static const char *node_attribute(struct pmi_engine *engine, const char *key)
{
    const struct step *step = engine->step;
    const char *value = g_hash_table_lookup(engine->node_attributes, key);

    if (value)
        return value;
    if (strcmp(key, "localRanksCount") == 0)
        return number(engine, step->task_count);
    if (strcmp(key, "localRanks") != 0)
        return nullptr;
    g_string_truncate(engine->scratch, 0);
    for (uint32_t i = 0; i < step->task_count; i++)
        g_string_append_printf(engine->scratch, "%s%u", i ? "," : "", step->tasks[i].rank);
    return engine->scratch->str;
}

/* PMI-1 has no other way to ask for a job attribute, and MPICH does the same in PMI-2. */
static const char *find(struct pmi_engine *engine, const char *key)
{
    const char *value = kvs_get(engine->kvs, key);

    return value ? value : job_attribute(engine, key);
}

/* A miss is an error in PMI-1. In PMI-2 it is not, or Slurm's client would give up. */
static void answer(const struct pmi_request *request, const char *value)
{
    struct wire_writer *writer;

    if (!value && request->format != WIRE_FRAME) {
        pmi_fail(request, "key not found");
        return;
    }
    writer = pmi_reply(request);
    if (request->format == WIRE_FRAME)
        wire_add_bool(writer, "found", value != nullptr);
    if (value)
        wire_add(writer, "value", value);
    pmi_send(request, -1);
}

/* Returns the job that the message names, or NULL if that is the task's own. */
static const char *other_job(const struct pmi_request *request, const struct wire_message *message)
{
    const char *job = wire_get(message, message->format == WIRE_FRAME ? "jobid" : "kvsname");

    return job && *job && strcmp(job, request->engine->step->name) != 0 ? job : nullptr;
}

/* Reads a put and charges the task for it, or refuses it. */
static bool admit(const struct pmi_request *request, const struct wire_message *message,
                  const char **key, const char **value)
{
    struct pmi_task *task = &request->engine->tasks[request->local];
    size_t cost;

    *key = pmi_require(request, message, "key", PMI_KEY_MAX);
    *value = *key ? pmi_require(request, message, "value", PMI_VALUE_MAX) : nullptr;
    if (!*value)
        return false;
    cost = strlen(*key) + strlen(*value) + ENTRY_COST;
    if (task->charged + cost > PMI_TASK_QUOTA) {
        pmi_refuse(request, "the task's puts have reached the limit of %d MiB",
                   PMI_TASK_QUOTA >> 20);
        return false;
    }
    task->charged += cost;
    return true;
}

void pmi_put(struct pmi_request *request, const struct wire_message *message)
{
    const char *key, *value, *job = other_job(request, message);
    struct error err;

    if (job) {
        pmi_refuse(request, "a put names the key-value space %.*s, but the task's own is %s",
                   JOB_NAME_MAX, job, request->engine->step->name);
    } else if (admit(request, message, &key, &value)) {
        if (kvs_put(request->engine->kvs, key, value, &err) < 0)
            pmi_refuse(request, "%s", err.text);
        else
            pmi_acknowledge(request);
    }
}

static void fetched(void *arg, const struct outcome *outcome)
{
    struct pmi_request *request = arg;
    size_t length;
    const char *bytes = g_bytes_get_data(outcome->data, &length);

    if (outcome->status != STATUS_OK && outcome->status != STATUS_NOT_FOUND) {
        pmi_conclude(request, outcome->status);
        return;
    }
    if (outcome->status == STATUS_OK)
        request->detail[0] = g_strndup(length ? bytes : "", length);
    answer(request, request->detail[0]);
    pmi_release(request);
}

void pmi_get(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    const char *key = pmi_require(request, message, "key", PMI_KEY_MAX);
    const char *job = other_job(request, message);
    int source;

    if (!key)
        return;
    if (!job) {
        answer(request, find(request->engine, key));
    } else if (strlen(job) > JOB_NAME_MAX) {
        answer(request, nullptr);
    } else if ((request = pmi_defer(request))) {
        source = wire_get_int(message, "srcid", 0);
        host->fetch(host, "pmi", (struct member){job, MAX(source, 0)}, key, 0, fetched, request);
    }
}

void pmi_serve(void *self, uint32_t, const char *key, unsigned, outcome_fn *done, void *arg)
{
    const char *value = key && pmi_open_kvs(self, nullptr) == 0 ? find(self, key) : nullptr;
    g_autoptr(GBytes) data = g_bytes_new(value, value ? strlen(value) : 0);

    done(arg, &(struct outcome){.status = value ? STATUS_OK : STATUS_NOT_FOUND, .data = data});
}

void pmi_get_job_attribute(struct pmi_request *request, const struct wire_message *message)
{
    const char *key = pmi_require(request, message, "key", PMI_KEY_MAX);

    if (key)
        answer(request, job_attribute(request->engine, key));
}

/* Answers those that wait for `key`, or all if it is NULL. */
static void wake(struct pmi_engine *engine, const char *key, const char *value)
{
    for (GList *link = engine->attribute_waiters.head, *next; link; link = next) {
        struct pmi_request *waiter = link->data;

        next = link->next;
        if (key && strcmp(waiter->detail[0], key) != 0)
            continue;
        g_queue_delete_link(&engine->attribute_waiters, link);
        answer(waiter, value);
        pmi_release(waiter);
    }
}

void pmi_review_waiters(struct pmi_engine *engine)
{
    uint32_t count = engine->step->task_count;
    uint32_t idle = 0;
    bool *stuck;

    if (engine->attribute_waiters.length == 0)
        return;
    stuck = g_new0(bool, count);
    for (GList *link = engine->attribute_waiters.head; link; link = link->next) {
        const struct pmi_request *waiter = link->data;

        /* A task that sends thrid has other threads, which may yet put. */
        if (!*waiter->thrid && waiter->conversation == engine->tasks[waiter->local].conversation)
            stuck[waiter->local] = true;
    }
    for (uint32_t i = 0; i < count; i++)
        idle += stuck[i] || engine->tasks[i].gone;
    g_free(stuck);
    if (idle == count)
        wake(engine, nullptr, nullptr);
}

void pmi_put_node_attribute(struct pmi_request *request, const struct wire_message *message)
{
    const char *key, *value;

    if (!admit(request, message, &key, &value))
        return;
    g_hash_table_insert(request->engine->node_attributes, g_strdup(key), g_strdup(value));
    pmi_acknowledge(request);
    wake(request->engine, key, value);
}

void pmi_get_node_attribute(struct pmi_request *request, const struct wire_message *message)
{
    struct pmi_engine *engine = request->engine;
    const char *key = pmi_require(request, message, "key", PMI_KEY_MAX), *value;

    if (!key)
        return;
    value = node_attribute(engine, key);
    if (value || !wire_get_bool(message, "wait", false)) {
        answer(request, value);
    } else if ((request = pmi_defer(request))) {
        request->detail[0] = g_strdup(key);
        g_queue_push_tail(&engine->attribute_waiters, request);
        pmi_review_waiters(engine);
    }
}
