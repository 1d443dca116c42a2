/* The choice of a plugin, published names and spawning. */
#include "client/lib/dynamic.h"

#include "client/lib/handle.h"
#include "common/lib/patience.h"
#include "common/lib/status.h"
#include "plugins/library.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

enum {
    CLAIM_TRIES = 8
};

int dynamic_open(wireup_t *w)
{
    const struct choice *choice =
        select_choice("dynamic-process plugin", dynamic_plugins, g_getenv("WIREUP_DYNAMIC"),
                      &w->discovery, last_error());

    if (!choice)
        return WIREUP_ERR_INVALID;
    w->dynamic = g_new0(struct dynamic, 1);
    w->dynamic->plugin = (const struct dynamic_plugin *)choice;
    w->dynamic->ports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    w->dynamic->connections = g_array_new(FALSE, FALSE, sizeof(struct connection));
    pthread_mutex_init(&w->dynamic->ports_lock, nullptr);
    pthread_mutex_init(&w->dynamic->collective, nullptr);
    return WIREUP_OK;
}

static void withdraw_port(void *key, void *, void *dynamic)
{
    ((struct dynamic *)dynamic)->plugin->unpublish(key);
}

int dynamic_close(wireup_t *w)
{
    struct dynamic *dynamic = w->dynamic;

    if (!dynamic)
        return WIREUP_OK;
    g_hash_table_foreach(dynamic->ports, withdraw_port, dynamic);
    int status = wireup_disconnect(w, nullptr);

    g_hash_table_unref(dynamic->ports);
    g_array_unref(dynamic->connections);
    pthread_mutex_destroy(&dynamic->ports_lock);
    pthread_mutex_destroy(&dynamic->collective);
    g_free(dynamic);
    return status;
}

int dynamic_require(const wireup_t *w, const char *action)
{
    if (!w || !w->dynamic)
        return MISSING("the handle");
    if (w->dynamic->plugin != &dynamic_null)
        return WIREUP_OK;
    struct error why = w->discovery.no_server;

    /* The plugin for the server that there is knows why it has stood down. */
    for (const struct choice *const *at = dynamic_plugins; *at; at++)
        if (*at != &dynamic_null.choice && (*at)->priority(&w->discovery, &why) >= 0)
            errorf(&why, "WIREUP_DYNAMIC is 'null'");
    return FAIL(WIREUP_ERR_UNSUPPORTED,
                "%s is not supported here: %s; start the job with srun --mpi=wireup or wireup run",
                action, why.text);
}

int dynamic_token(char token[TOKEN_SIZE])
{
    uint64_t bits[2];

    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return FAIL(WIREUP_ERR_FAILED, "cannot get random bytes: %s", g_strerror(errno));
    g_snprintf(token, TOKEN_SIZE, "%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", bits[0],
               bits[1]);
    return WIREUP_OK;
}

int name_claim(const struct dynamic_plugin *plugin, const char *name, const char *value)
{
    g_autofree char *holder = nullptr;
    int status = WIREUP_ERR_FAILED;

    /* Some servers take a name twice, so look first. Others refuse without saying why, so look
     * again: a rival may have taken the name meanwhile, and may even have given it up. */
    for (int tries = 0; tries < CLAIM_TRIES && status == WIREUP_ERR_FAILED; tries++) {
        status = plugin->lookup(name, &holder);
        if (status != WIREUP_ERR_NOT_FOUND)
            break;
        status = plugin->publish(name, value);
    }
    if (holder || status == WIREUP_ERR_EXISTS)
        return FAIL(WIREUP_ERR_EXISTS, "the name '%s' is published already", name);
    return status;
}

int name_await_change(const struct dynamic_plugin *plugin, const char *name, const char *value,
                      int timeout)
{
    struct patience patience = patience_start(timeout);

    do {
        g_autofree char *now = nullptr;
        int status = plugin->lookup(name, &now);

        if (status != WIREUP_OK)
            return status == WIREUP_ERR_NOT_FOUND ? WIREUP_OK : status;
        if (value && strcmp(now, value) != 0)
            return WIREUP_OK;
    } while (patience_wait(&patience));
    return FAIL(WIREUP_ERR_TIMEOUT, "the other job has stopped answering");
}

/* The limits are those of PMI, so that a program that works under one launcher works under all. */
static int check_word(const char *what, const char *word, size_t limit)
{
    if (!word)
        return MISSING(what);
    if (!*word || strnlen(word, limit + 1) > limit)
        return FAIL(WIREUP_ERR_INVALID, "%s must have 1 to %zu bytes, unlike '%.40s'", what, limit,
                    word);
    for (const char *at = word; *at; at++)
        if (g_ascii_iscntrl(*at) || strchr(" ;\\", *at))
            return FAIL(WIREUP_ERR_INVALID,
                        "%s cannot hold spaces, control characters, ';' or '\\', as '%s' does",
                        what, word);
    return WIREUP_OK;
}

static int check_name(const wireup_t *w, const char *action, const char *name)
{
    int status = dynamic_require(w, action);

    return status ? status : check_word("a name", name, NAME_KEY_MAX);
}

int wireup_publish(wireup_t *w, const char *name, const char *value)
{
    int status = check_name(w, "publishing a name", name);

    if (status == WIREUP_OK)
        status = check_word("a name's value", value, NAME_VALUE_MAX);
    return status ? status : name_claim(w->dynamic->plugin, name, value);
}

int wireup_lookup(wireup_t *w, const char *name, int timeout, char **value)
{
    struct patience patience = patience_start(timeout);
    int status =
        value ? check_name(w, "looking up a name", name) : MISSING("the place for a value");

    if (status != WIREUP_OK)
        return status;
    do
        status = w->dynamic->plugin->lookup(name, value);
    while (status == WIREUP_ERR_NOT_FOUND && patience_wait(&patience));
    if (status != WIREUP_ERR_NOT_FOUND)
        return status;
    if (timeout == 0)
        return FAIL(WIREUP_ERR_NOT_FOUND, "the name '%s' is not published", name);
    return FAIL(WIREUP_ERR_TIMEOUT, "the name '%s' was not published within %d ms", name, timeout);
}

int wireup_unpublish(wireup_t *w, const char *name)
{
    g_autofree char *value = nullptr;
    int status = wireup_lookup(w, name, 0, &value);

    return status ? status : w->dynamic->plugin->unpublish(name);
}

static int check_app(const wireup_app_t *app)
{
    if (!app->argv || !app->argv[0] || !*app->argv[0])
        return FAIL(WIREUP_ERR_INVALID, "cannot spawn: a program has no name");
    if (app->count < 1)
        return FAIL(WIREUP_ERR_INVALID, "cannot spawn %d copies of %s", app->count, app->argv[0]);
    for (const char *const *at = app->env; at && *at; at++)
        if (**at == '=' || !strchr(*at, '='))
            return FAIL(WIREUP_ERR_INVALID, "cannot spawn %s: '%s' is not NAME=value", app->argv[0],
                        *at);
    return WIREUP_OK;
}

int wireup_spawn(wireup_t *w, const wireup_app_t *apps, size_t count, const char *port, char **job)
{
    g_autofree char *name = nullptr;
    g_autofree char *bare = port ? g_strstrip(g_strdup(port)) : nullptr;
    int status = dynamic_require(w, "spawning");

    if (status == WIREUP_OK && (!apps || count == 0))
        status = FAIL(WIREUP_ERR_INVALID, "cannot spawn: there are no programs");
    for (size_t i = 0; status == WIREUP_OK && i < count; i++)
        status = check_app(&apps[i]);
    if (status == WIREUP_OK && port)
        status = wireup_port_parse(port, nullptr, nullptr);
    if (status == WIREUP_OK)
        status = w->dynamic->plugin->spawn(&w->discovery.me, apps, count, bare, &name);
    if (status == WIREUP_OK && job)
        *job = g_steal_pointer(&name);
    return status;
}

int wireup_parent(wireup_t *w, char **job, int *rank, char **port)
{
    g_autofree char *its_job = nullptr;
    g_autofree char *its_port = nullptr;
    int its_rank;

    if (!w || !w->dynamic)
        return MISSING("the handle");
    const struct dynamic_plugin *plugin = w->dynamic->plugin;
    int status =
        plugin->parent ? plugin->parent(&its_job, &its_rank, &its_port) : WIREUP_ERR_NOT_FOUND;

    if (status != WIREUP_OK)
        return status == WIREUP_ERR_NOT_FOUND ? FAIL(status, "this job was not spawned") : status;
    if (job)
        *job = g_steal_pointer(&its_job);
    if (rank)
        *rank = its_rank;
    if (port)
        *port = g_steal_pointer(&its_port);
    return WIREUP_OK;
}
