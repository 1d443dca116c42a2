/* Names, spawning and connecting through a PMIx server. */
#include "common/lib/dynamic.h"

#include "common/lib/status.h"
#include "plugins/library.h"
#include "plugins/pmix/link.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>

#define PARENT_NAME "WIREUP_PARENT" /* RANK:JOB */
#define PARENT_PORT "WIREUP_PARENT_PORT"

static int pmix_priority(const void *context, struct error *err)
{
    const struct discovery *d = context;

    if (d->plugin != &discovery_pmix)
        return CHOICE_UNUSABLE;
    if (!pmix_link_is_slurms())
        return 60;
    errorf(err, "Slurm's pmix plugin cannot publish names, spawn or connect");
    return CHOICE_UNUSABLE;
}

static int pmix_publish(const char *name, const char *value)
{
    pmix_info_t info = pmix_link_text(name, value);

    return pmix_link_status(pmix_link.Publish(&info, 1), "publish a name");
}

static int pmix_lookup(const char *name, char **value)
{
    pmix_pdata_t data = {};

    g_strlcpy(data.key, name, sizeof data.key);
    int status = pmix_link_status(pmix_link.Lookup(&data, 1, nullptr, 0), "look up a name");

    if (status == WIREUP_OK && data.value.type == PMIX_STRING)
        *value = g_strdup(data.value.data.string ? data.value.data.string : "");
    else if (status == WIREUP_OK && data.value.type == PMIX_UNDEF)
        status = WIREUP_ERR_NOT_FOUND;
    else if (status == WIREUP_OK)
        status = FAIL(WIREUP_ERR_TYPE, "the value of the name '%s' is not a string", name);
    pmix_link_clear(&data.value);
    return status;
}

static int pmix_unpublish(const char *name)
{
    return pmix_link_status(pmix_link.Unpublish((char *[]){(char *)name, nullptr}, nullptr, 0),
                            "withdraw a name");
}

enum {
    APP_INFO_MAX = 2
};

/* libpmix may replace parts of an app, so they are copies from malloc(), as GLib's are. */
static void describe_app(pmix_app_t *out, const wireup_app_t *app, const char *port)
{
    g_autofree char *me = g_strdup_printf("%u:%s", pmix_link.self.rank, pmix_link.self.nspace);

    out->cmd = g_strdup(app->argv[0]);
    out->argv = g_strdupv((char **)app->argv);
    out->env = g_environ_setenv(g_strdupv((char **)app->env), PARENT_PORT, port ? port : "", TRUE);
    out->env = g_environ_setenv(out->env, PARENT_NAME, me, TRUE);
    out->cwd = app->wdir ? g_strdup(app->wdir) : g_get_current_dir();
    out->maxprocs = app->count;
    out->info = g_new0(pmix_info_t, APP_INFO_MAX);
    out->info[out->ninfo++] = pmix_link_text(PMIX_WDIR, out->cwd);
    if (app->hosts)
        out->info[out->ninfo++] = pmix_link_text(PMIX_HOST, app->hosts);
}

static int pmix_spawn(const struct identity *, const wireup_app_t *apps, size_t count,
                      const char *port, char **job)
{
    g_autofree pmix_app_t *described = g_new0(pmix_app_t, count);
    g_autofree char *action = g_strconcat("spawn ", apps[0].argv[0], nullptr);
    pmix_nspace_t name = {};

    for (size_t i = 0; i < count; i++)
        describe_app(&described[i], &apps[i], port);
    pmix_status_t status = pmix_link.Spawn(nullptr, 0, described, count, name);

    for (size_t i = 0; i < count; i++) {
        g_free(described[i].cmd);
        g_strfreev(described[i].argv);
        g_strfreev(described[i].env);
        g_free(described[i].cwd);
        g_free(described[i].info);
    }
    *job = g_strdup(name);
    return pmix_link_status(status, action);
}

static bool parent_from_server(char **job, int *rank)
{
    pmix_value_t *value;

    if (pmix_link_get(pmix_link.self, PMIX_PARENT_ID, PMIX_OPTIONAL, &value) != PMIX_SUCCESS)
        pmix_link_get(pmix_link_proc(nullptr, PMIX_RANK_WILDCARD), PMIX_PARENT_ID, PMIX_OPTIONAL,
                      &value);
    bool spawned = value && value->type == PMIX_PROC;

    if (spawned) {
        *job = g_strdup(value->data.proc->nspace);
        *rank = (int)value->data.proc->rank;
    }
    pmix_link_free(value);
    return spawned;
}

/* Open MPI 4's mpirun names no parent. Its jobs are numbers, whose low half is 1 for the first and
 * more for those that are spawned; in any other job the variable would be left over. */
static bool parent_from_variable(char **job, int *rank)
{
    const char *name = g_getenv(PARENT_NAME);
    const char *colon = name ? strchr(name, ':') : nullptr;
    guint64 number;

    if (!colon ||
        !g_ascii_string_to_unsigned(pmix_link.self.nspace, 10, 0, G_MAXUINT32, &number, nullptr) ||
        (number & 0xffff) < 2)
        return false;
    *job = g_strdup(colon + 1);
    *rank = (int)strtol(name, nullptr, 10);
    return true;
}

static int pmix_parent(char **job, int *rank, char **port)
{
    const char *passed = g_getenv(PARENT_PORT);

    if (!parent_from_server(job, rank) && !parent_from_variable(job, rank))
        return WIREUP_ERR_NOT_FOUND;
    *port = passed && *passed ? g_strdup(passed) : nullptr;
    return WIREUP_OK;
}

/* Both sides list the two jobs in the same order, for hosts that compare the lists. */
static void list_jobs(pmix_proc_t both[2], const struct connection *c)
{
    both[c->accepted] = pmix_link_proc(c->job, PMIX_RANK_WILDCARD);
    both[!c->accepted] = pmix_link_proc(nullptr, PMIX_RANK_WILDCARD);
}

static int pmix_join(const struct connection *c)
{
    pmix_proc_t both[2];
    int status = pmix_db_seal(c->job, c->token);

    list_jobs(both, c);
    return status ? status : pmix_link_status(pmix_link.Connect(both, 2, nullptr, 0), "connect");
}

struct parting {
    pmix_proc_t both[2];
    pmix_status_t status;
    sem_t done;
};

static void parted(pmix_status_t status, void *arg)
{
    struct parting *parting = arg;

    parting->status = status;
    sem_post(&parting->done);
}

static int pmix_part(const struct connection *leaving, size_t count)
{
    g_autofree struct parting *partings = g_new0(struct parting, count);
    int status = WIREUP_OK;

    for (size_t i = 0; i < count; i++) {
        pmix_db_unseal(leaving[i].job);
        list_jobs(partings[i].both, &leaving[i]);
        sem_init(&partings[i].done, 0, 0);
        pmix_status_t begun =
            pmix_link.Disconnect_nb(partings[i].both, 2, nullptr, 0, parted, &partings[i]);

        if (begun != PMIX_SUCCESS)
            parted(begun, &partings[i]);
    }
    for (size_t i = 0; i < count; i++) {
        TEMP_FAILURE_RETRY(sem_wait(&partings[i].done));
        sem_destroy(&partings[i].done);
        if (status == WIREUP_OK)
            status = pmix_link_status(partings[i].status, "disconnect");
    }
    return status;
}

const struct dynamic_plugin dynamic_pmix = {
    .choice = {"pmix", pmix_priority},
    .publish = pmix_publish,
    .lookup = pmix_lookup,
    .unpublish = pmix_unpublish,
    .spawn = pmix_spawn,
    .parent = pmix_parent,
    .join = pmix_join,
    .part = pmix_part,
    .part_waits = true,
};
