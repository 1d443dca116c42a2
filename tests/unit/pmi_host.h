/* A stand-in for the node daemons of one step, all in this process, around the real PMI server.
 * It is all in this header because a fuzz target is one source file. */
#ifndef WIREUP_TEST_PMI_HOST_H
#define WIREUP_TEST_PMI_HOST_H

#include "mapping/map.h"
#include "plugins/pmi/server.h"

#include <string.h>

enum {
    FAKE_NODES_MAX = 4,
    FAKE_RANKS_MAX = 16
};

struct fake_node {
    struct host host;
    struct step step;
    struct task tasks[FAKE_RANKS_MAX];
    struct fake_job *job;
    void *engine;
};

struct fake_job {
    struct map *map;
    struct fake_node nodes[FAKE_NODES_MAX];
    GString *input[FAKE_RANKS_MAX], *output[FAKE_RANKS_MAX];
    int passed;           /* the last descriptor sent to a task */
    GString *log;         /* what the host was asked to do, a line for each call */
    size_t carried;       /* bytes given to collect() */
    enum status status;   /* of collectives and spawns */
    GQueue contributions; /* to collectives that are not complete */
    GHashTable *names;
    struct fake_job *other; /* the job that fetch() and describe() can find */
};

struct fake_contribution {
    struct fake_node *node;
    char *key;
    GBytes *data;
    outcome_fn *done;
    void *arg;
};

static inline struct fake_job *job_of(struct host *host)
{
    return ((struct fake_node *)host)->job;
}

#define FAKE_LOG(host, ...) g_string_append_printf(job_of(host)->log, __VA_ARGS__)

static inline void fake_send(struct host *host, uint32_t local, const void *bytes, size_t length,
                             int fd)
{
    g_string_append_len(job_of(host)->output[host->step->tasks[local].rank], bytes, (gssize)length);
    if (fd >= 0)
        job_of(host)->passed = fd;
}

static inline void fake_say(struct host *host, const char *text)
{
    FAKE_LOG(host, "say %s\n", text);
}

static inline const char *fake_topology(struct host *host)
{
    FAKE_LOG(host, "topology\n");
    return "/topology.xml";
}

static inline bool fake_begin(struct host *host, uint32_t local, enum dialect dialect)
{
    FAKE_LOG(host, "begin %u %d\n", host->step->tasks[local].rank, dialect);
    return host->step->offer & dialect;
}

static inline void fake_finish(struct host *host, uint32_t local, status_fn *done, void *arg)
{
    FAKE_LOG(host, "finish %u\n", host->step->tasks[local].rank);
    done(arg, STATUS_OK);
}

static inline void fake_abort(struct host *host, uint32_t local, int code, const char *message)
{
    FAKE_LOG(host, "abort %u %d %s\n", host->step->tasks[local].rank, code, message);
}

static inline char *fake_key(const struct collective *collective)
{
    GString *key = g_string_new(collective->kind == COLLECTIVE_PMI_RING ? "ring" : "fence");

    for (size_t i = 0; i < collective->member_count; i++)
        g_string_append_printf(key, " %u", collective->members[i].rank);
    if (collective->tag)
        g_string_append_printf(key, " tag %s", collective->tag);
    return g_string_free(key, FALSE);
}

static inline void fake_enter(struct host *host, uint32_t local,
                              const struct collective *collective)
{
    g_autofree char *key = fake_key(collective);

    FAKE_LOG(host, "enter %u %s\n", host->step->tasks[local].rank, key);
}

static inline void fake_leave(struct host *host, uint32_t local,
                              const struct collective *collective, bool timed_out)
{
    g_free(fake_key(collective));
    g_assert(local < host->step->task_count && !timed_out);
}

static inline void fake_contribution_free(struct fake_contribution *contribution)
{
    g_free(contribution->key);
    g_bytes_unref(contribution->data);
    g_free(contribution);
}

/* Every node gets the parts in a different order. */
static inline void fake_complete(struct fake_job *job, struct fake_contribution **parts,
                                 unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        g_queue_remove(&job->contributions, parts[i]);
    for (unsigned i = 0; i < count; i++) {
        GByteArray *joined = g_byte_array_new();
        struct outcome outcome = {.status = job->status};

        for (unsigned k = 0; k < count; k++) {
            GBytes *data = parts[(i + k) % count]->data;

            g_byte_array_append(joined, g_bytes_get_data(data, nullptr), g_bytes_get_size(data));
        }
        outcome.data = g_byte_array_free_to_bytes(joined);
        parts[i]->done(parts[i]->arg, &outcome);
        g_bytes_unref(outcome.data);
    }
    for (unsigned i = 0; i < count; i++)
        fake_contribution_free(parts[i]);
}

static inline void fake_collect(struct host *host, const struct collective *collective,
                                GBytes *data, outcome_fn *done, void *arg)
{
    struct fake_job *job = job_of(host);
    struct fake_contribution *own = g_new(struct fake_contribution, 1), *parts[FAKE_NODES_MAX];
    unsigned needed = collective->member_count ? 0 : (1U << map_node_count(job->map)) - 1;
    unsigned count = 0;

    *own =
        (struct fake_contribution){(struct fake_node *)host, fake_key(collective),
                                   data ? g_bytes_ref(data) : g_bytes_new(nullptr, 0), done, arg};
    job->carried += g_bytes_get_size(own->data);
    g_queue_push_tail(&job->contributions, own);
    for (size_t i = 0; i < collective->member_count; i++)
        needed |= 1U << map_node_of(job->map, collective->members[i].rank);
    for (GList *link = job->contributions.head; link; link = link->next) {
        struct fake_contribution *part = link->data;

        if (needed & 1U << part->node->step.node && strcmp(part->key, own->key) == 0) {
            needed &= ~(1U << part->node->step.node);
            parts[count++] = part;
        }
    }
    if (!needed)
        fake_complete(job, parts, count);
}

static inline struct fake_job *fake_find(struct host *host, const char *name)
{
    struct fake_job *other = job_of(host)->other;

    return other && strcmp(other->nodes[0].step.name, name) == 0 ? other : nullptr;
}

static inline void fake_fetch(struct host *host, const char *protocol, struct member owner,
                              const char *key, unsigned timeout, outcome_fn *done, void *arg)
{
    struct fake_job *other = fake_find(host, owner.job);
    g_autoptr(GBytes) nothing = g_bytes_new(nullptr, 0);

    FAKE_LOG(host, "fetch %s %s %u %s %u\n", protocol, owner.job, owner.rank, key, timeout);
    if (other && owner.rank < map_size(other->map))
        pmi_protocol.serve(other->nodes[map_node_of(other->map, owner.rank)].engine, owner.rank,
                           key, timeout, done, arg);
    else
        done(arg, &(struct outcome){.status = STATUS_UNREACHABLE, .data = nothing});
}

static inline void fake_publish(struct host *host, uint32_t local, const struct name *name,
                                size_t count, enum name_range range, enum name_life life,
                                status_fn *done, void *arg)
{
    bool taken = g_hash_table_contains(job_of(host)->names, name->key);

    FAKE_LOG(host, "publish %u %zu %d %d\n", local, count, range, life);
    if (!taken)
        g_hash_table_insert(job_of(host)->names, g_strdup(name->key), g_strdup(name->value));
    done(arg, taken ? STATUS_EXISTS : STATUS_OK);
}

static inline void fake_lookup(struct host *host, uint32_t local, char *const *keys, uint32_t wait,
                               unsigned timeout, names_fn *done, void *arg)
{
    const char *port = g_hash_table_lookup(job_of(host)->names, keys[0]);
    struct name name = {keys[0], port, port ? strlen(port) + 1 : 0, true, {}};

    FAKE_LOG(host, "lookup %u %u %u\n", local, wait, timeout);
    done(arg, port ? STATUS_OK : STATUS_NOT_FOUND, &name, port != nullptr);
}

static inline void fake_unpublish(struct host *host, uint32_t local, char *const *keys,
                                  status_fn *done, void *arg)
{
    FAKE_LOG(host, "unpublish %u\n", local);
    done(arg, g_hash_table_remove(job_of(host)->names, keys[0]) ? STATUS_OK : STATUS_NOT_FOUND);
}

static inline void fake_spawn(struct host *host, uint32_t local, const struct spawn *spawn,
                              job_fn *done, void *arg)
{
    struct fake_job *job = job_of(host);
    g_autofree char *preput = g_strjoinv("|", (char **)spawn->preput);

    FAKE_LOG(host, "spawn %u [%s]%s%s", local, preput, spawn->must_init ? " must_init" : "",
             spawn->oversubscribe ? " oversubscribe" : "");
    for (const struct spawn_app *app = spawn->apps; app < spawn->apps + spawn->app_count; app++) {
        g_autofree char *argv = g_strjoinv("|", (char **)app->argv);
        const char *info[] = {app->wdir, app->hosts, app->hostfile, app->path};

        FAKE_LOG(host, " %ux[%s]", app->count, argv);
        for (size_t i = 0; i < G_N_ELEMENTS(info); i++)
            FAKE_LOG(host, "/%s", info[i] ? info[i] : "");
    }
    FAKE_LOG(host, "\n");
    done(arg, job->status, job->status ? nullptr : "child", job->status ? nullptr : job->map);
}

static inline void fake_describe(struct host *host, const char *name, job_fn *done, void *arg)
{
    struct fake_job *other = fake_find(host, name);

    done(arg, other ? STATUS_OK : STATUS_NOT_FOUND, other ? name : nullptr,
         other ? other->map : nullptr);
}

/* Ranks are dealt to the nodes in turn, and the last runs a second program. `model` gives the
 * step's name, size and settings. */
static inline struct fake_job *fake_job_create(uint32_t nodes, struct step model)
{
    struct fake_job *job = g_new0(struct fake_job, 1);

    job->map = map_create();
    job->log = g_string_new(nullptr);
    job->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    job->passed = -1;
    map_add_app(job->map, nullptr);
    map_add_app(job->map, nullptr);
    for (uint32_t i = 0; i < nodes; i++)
        map_add_node(job->map, "host");
    for (uint32_t rank = 0; rank < model.size; rank++) {
        map_append(job->map, rank % nodes, rank == model.size - 1, 1);
        job->nodes[rank % nodes].tasks[rank / nodes].rank = rank;
        job->input[rank] = g_string_new(nullptr);
        job->output[rank] = g_string_new(nullptr);
    }
    model.hostname = "host";
    model.map = job->map;
    model.universe = 2 * model.size;
    model.offer = model.offer ? model.offer : DIALECT_PMI1 | DIALECT_PMI2;
    for (model.node = 0; model.node < nodes; model.node++) {
        struct fake_node *node = &job->nodes[model.node];

        model.tasks = node->tasks;
        model.task_count = map_node_size(job->map, model.node);
        node->job = job;
        node->step = model;
        node->host = (struct host){.step = &node->step,
                                   .send = fake_send,
                                   .say = fake_say,
                                   .topology = fake_topology,
                                   .begin = fake_begin,
                                   .finish = fake_finish,
                                   .abort = fake_abort,
                                   .enter = fake_enter,
                                   .leave = fake_leave,
                                   .collect = fake_collect,
                                   .fetch = fake_fetch,
                                   .publish = fake_publish,
                                   .lookup = fake_lookup,
                                   .unpublish = fake_unpublish,
                                   .spawn = fake_spawn,
                                   .describe = fake_describe};
        node->engine = pmi_protocol.create(&node->host, nullptr);
        pmi_protocol.start(node->engine);
    }
    return job;
}

static inline void fake_job_destroy(struct fake_job *job)
{
    for (uint32_t node = 0; node < map_node_count(job->map); node++)
        pmi_protocol.destroy(job->nodes[node].engine);
    for (uint32_t rank = 0; rank < map_size(job->map); rank++) {
        g_string_free(job->input[rank], TRUE);
        g_string_free(job->output[rank], TRUE);
    }
    while (job->contributions.head)
        fake_contribution_free(g_queue_pop_head(&job->contributions));
    g_hash_table_destroy(job->names);
    g_string_free(job->log, TRUE);
    map_destroy(job->map);
    g_free(job);
}

static inline void *fake_engine(const struct fake_job *job, uint32_t rank)
{
    return job->nodes[map_node_of(job->map, rank)].engine;
}

/* Delivers bytes from a rank's socket. Returns false if the server gives up on the stream. */
static inline bool fake_feed(struct fake_job *job, uint32_t rank, const char *bytes, size_t length,
                             struct error *err)
{
    GString *input = g_string_append_len(job->input[rank], bytes, (gssize)length);
    ssize_t used = 1;

    while (input->len && used > 0) {
        /* A copy of the exact size, so that the sanitizers see any step beyond it. */
        g_autofree char *copy = memcpy(g_malloc(input->len), input->str, input->len);

        used = pmi_protocol.feed(fake_engine(job, rank), map_local_rank(job->map, rank), copy,
                                 input->len, err);
        g_string_erase(input, 0, used);
    }
    return used >= 0;
}

#endif
