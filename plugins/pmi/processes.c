/* libwireup's dynamic processes through a PMI server: names, spawning and, under wireup,
 * connecting. */
#include "common/lib/dynamic.h"

#include "common/lib/status.h"
#include "plugins/library.h"
#include "plugins/pmi/link.h"

#include <stdlib.h>
#include <string.h>

/* Keys that a parent gives its children. */
#define PARENT_JOB "wireup-parent-job"
#define PARENT_RANK "wireup-parent-rank"
#define PARENT_PORT "wireup-parent-port"
#define NO_PORT "none" /* Hydra may never answer a PMI-2 get of a key that is absent */

static int pmi_priority(const void *context, struct error *)
{
    const struct discovery *d = context;

    return d->plugin == &discovery_pmi1 || d->plugin == &discovery_pmi2 ? 40 : CHOICE_UNUSABLE;
}

static int pmi_publish(const char *name, const char *value)
{
    return pmi_link_status(pmi_client_publish(pmi_link, name, value, last_error()),
                           "publish a name");
}

static int pmi_lookup(const char *name, char **value)
{
    char text[PMI_VALUE_SIZE];
    ssize_t length = pmi_client_lookup(pmi_link, name, text, sizeof text, last_error());

    if (length >= 0)
        *value = g_strdup(text);
    return pmi_link_status(length, "look up a name");
}

static int pmi_unpublish(const char *name)
{
    return pmi_link_status(pmi_client_unpublish(pmi_link, name, last_error()), "withdraw a name");
}

/* What one pmi_program points to. */
struct program_parts {
    GPtrArray *words;
    struct pmi_pair info[2];
};

static struct pmi_program describe_app(const wireup_app_t *app, struct program_parts *parts)
{
    struct pmi_program program = {.processes = app->count, .info = parts->info};

    /* PMI has no field for variables. */
    parts->words = g_ptr_array_new();
    if (app->env && *app->env)
        g_ptr_array_add(parts->words, "env");
    for (const char *const *at = app->env; at && *at; at++)
        g_ptr_array_add(parts->words, (char *)*at);
    for (const char *const *at = app->argv; *at; at++)
        g_ptr_array_add(parts->words, (char *)*at);
    program.command = parts->words->pdata[0];
    program.arguments = (const char *const *)parts->words->pdata + 1;
    program.argument_count = (int)parts->words->len - 1;
    if (app->wdir)
        parts->info[program.info_count++] = (struct pmi_pair){"wdir", app->wdir};
    if (app->hosts)
        parts->info[program.info_count++] =
            (struct pmi_pair){strchr(app->hosts, ',') ? "hosts" : "host", app->hosts};
    return program;
}

static int pmi_spawn(const struct identity *me, const wireup_app_t *apps, size_t count,
                     const char *port, char **job)
{
    g_autofree struct pmi_program *programs = g_new0(struct pmi_program, count);
    g_autofree struct program_parts *parts = g_new0(struct program_parts, count);
    g_autofree char *rank = g_strdup_printf("%d", me->rank);
    g_autofree char *action = g_strconcat("spawn ", apps[0].argv[0], nullptr);
    const struct pmi_pair preput[] = {
        {PARENT_JOB, me->job}, {PARENT_RANK, rank}, {PARENT_PORT, port ? port : NO_PORT}};
    char name[sizeof me->job] = "";

    for (size_t i = 0; i < count; i++)
        programs[i] = describe_app(&apps[i], &parts[i]);
    int result = pmi_client_spawn(pmi_link, programs, (int)count, preput, G_N_ELEMENTS(preput),
                                  name, sizeof name, last_error());

    for (size_t i = 0; i < count; i++)
        g_ptr_array_unref(parts[i].words);
    *job = *name ? g_strdup(name) : nullptr;
    return pmi_link_status(result, action);
}

static char *inherited(const char *key)
{
    char text[PMI_VALUE_SIZE];

    return pmi_client_get(pmi_link, nullptr, -1, key, text, sizeof text, nullptr) >= 0
               ? g_strdup(text)
               : nullptr;
}

static int pmi_parent(char **job, int *rank, char **port)
{
    const struct pmi_info *info = pmi_client_info(pmi_link);

    if (!info->spawned)
        return WIREUP_ERR_NOT_FOUND;
    g_autofree char *number = inherited(PARENT_RANK);

    /* A parent that is an MPI program leaves none of these keys. */
    *job = number ? inherited(PARENT_JOB) : g_strdup(info->parent);
    *rank = number ? (int)strtol(number, nullptr, 10) : WIREUP_UNKNOWN;
    *port = number ? inherited(PARENT_PORT) : nullptr;
    if (g_strcmp0(*port, NO_PORT) == 0)
        g_clear_pointer(port, g_free);
    return WIREUP_OK;
}

/* Hydra ends the job if it is so much as asked. */
static int pmi_can_join(void)
{
    if (pmi_client_info(pmi_link)->wireup)
        return WIREUP_OK;
    return FAIL(WIREUP_ERR_UNSUPPORTED,
                "connecting jobs is not supported here: this PMI server keeps each job's keys to "
                "that job; start the job with srun --mpi=wireup or wireup run");
}

static int pmi_join(const struct connection *c)
{
    return pmi_link_status(pmi_client_connect(pmi_link, c->job, last_error()), "connect");
}

static int pmi_part(const struct connection *leaving, size_t count)
{
    int result = 0;

    for (size_t i = 0; i < count && result == 0; i++)
        result = pmi_client_disconnect(pmi_link, leaving[i].job, last_error());
    return pmi_link_status(result, "disconnect");
}

const struct dynamic_plugin dynamic_pmi = {
    .choice = {"pmi", pmi_priority},
    .publish = pmi_publish,
    .lookup = pmi_lookup,
    .unpublish = pmi_unpublish,
    .spawn = pmi_spawn,
    .parent = pmi_parent,
    .can_join = pmi_can_join,
    .join = pmi_join,
    .part = pmi_part,
};
