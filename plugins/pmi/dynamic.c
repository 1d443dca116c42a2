/* Requests that reach beyond the step: published names, spawn, and connecting to another job. */
#include "plugins/pmi/engine.h"

#include <string.h>

static const char *require_name(const struct pmi_request *request,
                                const struct wire_message *message)
{
    return pmi_require(request, message, message->format == WIRE_FRAME ? "name" : "service",
                       PMI_KEY_MAX);
}

void pmi_publish(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    const char *key = require_name(request, message);
    const char *port = key ? pmi_require(request, message, "port", PMI_VALUE_MAX) : nullptr;

    if (port && (request = pmi_defer(request))) {
        struct name name = {.key = key, .value = port, .length = strlen(port) + 1, .text = true};

        host->publish(host, request->local, &name, 1, RANGE_SESSION, LIFE_JOB, pmi_conclude,
                      request);
    }
}

static void looked_up(void *arg, enum status status, const struct name *found, size_t count)
{
    struct pmi_request *request = arg;
    struct wire_writer *writer;

    if (status != STATUS_OK || count == 0) {
        pmi_conclude(request, status == STATUS_OK ? STATUS_NOT_FOUND : status);
        return;
    }
    if (found->text && found->length > 0) {
        request->detail[0] = g_strndup(found->value, found->length);
        writer = pmi_reply(request);
        /* MPICH's client reads "port", and Slurm's "value". */
        if (request->format == WIRE_FRAME) {
            wire_add_bool(writer, "found", true);
            wire_add(writer, "value", request->detail[0]);
        }
        wire_add(writer, "port", request->detail[0]);
        pmi_send(request, -1);
    } else {
        pmi_fail(request, "the name's value is not a string");
    }
    pmi_release(request);
}

void pmi_lookup(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    char *keys[] = {(char *)require_name(request, message), nullptr};

    if (keys[0] && (request = pmi_defer(request)))
        host->lookup(host, request->local, keys, 0, 0, looked_up, request);
}

void pmi_unpublish(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    char *keys[] = {(char *)require_name(request, message), nullptr};

    if (keys[0] && (request = pmi_defer(request)))
        host->unpublish(host, request->local, keys, pmi_conclude, request);
}

/* A spawn's fields are taken in the order they come. Clients differ on whether arguments are
 * numbered from 0 or 1, and on where the counts go, so neither is used. */
struct spawn_reader {
    struct spawn spawn;
    GArray *apps;
    GPtrArray *argvs; /* for each app, a GPtrArray of the program and its arguments */
    GPtrArray *preput;
    guint preput_block; /* older PMI-1 clients repeat the pairs for every program */
    const char *preput_key, *info_key;
};

static bool is_indexed(const char *key, const char *pmi1_prefix, const char *pmi2_prefix)
{
    size_t length = strcspn(key, "0123456789");

    return key[length] && ((strncmp(key, pmi1_prefix, length) == 0 && !pmi1_prefix[length]) ||
                           (strncmp(key, pmi2_prefix, length) == 0 && !pmi2_prefix[length]));
}

static void read_info(struct spawn *spawn, struct spawn_app *app, const char *key,
                      const char *value)
{
    if (strcmp(key, "wdir") == 0)
        app->wdir = value;
    else if (strcmp(key, "host") == 0 || strcmp(key, "hosts") == 0)
        app->hosts = value;
    else if (strcmp(key, "hostfile") == 0)
        app->hostfile = value;
    else if (strcmp(key, "path") == 0)
        app->path = value;
    else if (strcmp(key, "oversubscribe") == 0)
        spawn->oversubscribe |= wire_to_bool(value, false);
}

static void read_app_field(struct spawn_reader *reader, const char *key, const char *value)
{
    struct spawn_app *app = &g_array_index(reader->apps, struct spawn_app, reader->apps->len - 1);
    GPtrArray *argv = reader->argvs->pdata[reader->apps->len - 1];

    if (strcmp(key, "execname") == 0 || strcmp(key, "subcmd") == 0)
        argv->pdata[0] = (char *)value;
    else if (strcmp(key, "nprocs") == 0 || strcmp(key, "maxprocs") == 0)
        app->count = MAX(wire_to_int(value, 0), 0);
    else if (is_indexed(key, "arg", "argv"))
        g_ptr_array_add(argv, (char *)value);
    else if (is_indexed(key, "info_key_", "infokey"))
        reader->info_key = value;
    else if (is_indexed(key, "info_val_", "infoval") && reader->info_key)
        read_info(&reader->spawn, app, g_steal_pointer(&reader->info_key), value);
}

static void read_field(struct spawn_reader *reader, const char *key, const char *value)
{
    if (strcmp(key, "mcmd") == 0 || strcmp(key, "subcmd") == 0) {
        GPtrArray *argv = g_ptr_array_new();

        g_ptr_array_add(argv, "");
        g_ptr_array_add(reader->argvs, argv);
        g_array_set_size(reader->apps, reader->argvs->len);
    }
    if (is_indexed(key, "preput_key_", "ppkey")) {
        if (reader->preput->len == 0)
            reader->preput_block = reader->apps->len;
        reader->preput_key = reader->preput_block == reader->apps->len ? value : nullptr;
    } else if (is_indexed(key, "preput_val_", "ppval") && reader->preput_key) {
        g_ptr_array_add(reader->preput, (char *)g_steal_pointer(&reader->preput_key));
        g_ptr_array_add(reader->preput, (char *)value);
    } else if (reader->apps->len > 0) {
        read_app_field(reader, key, value);
    }
}

static int complete_spawn(struct spawn_reader *reader, struct error *err)
{
    if (reader->apps->len == 0)
        return errorf(err, "a spawn names no program");
    for (guint i = 0; i < reader->apps->len; i++) {
        struct spawn_app *app = &g_array_index(reader->apps, struct spawn_app, i);
        GPtrArray *argv = reader->argvs->pdata[i];

        g_ptr_array_add(argv, nullptr);
        app->argv = (char *const *)argv->pdata;
        if (!*app->argv[0])
            return errorf(err, "part %u of a spawn names no program", i + 1);
        if (app->count == 0)
            return errorf(err, "a spawn of %s has no positive number of processes", app->argv[0]);
    }
    /* MPICH leaves its port for the children, and then waits for them to connect to it. */
    for (guint i = 0; i < reader->preput->len; i += 2)
        reader->spawn.must_init |=
            g_strcmp0(reader->preput->pdata[i], "PARENT_ROOT_PORT_NAME") == 0;
    g_ptr_array_add(reader->preput, nullptr);
    reader->spawn.preput = (char *const *)reader->preput->pdata;
    reader->spawn.apps = (const struct spawn_app *)reader->apps->data;
    reader->spawn.app_count = reader->apps->len;
    return 0;
}

/* Answers a deferred request about a job with one field, unless it has failed. */
static void conclude_with(struct pmi_request *request, enum status status, const char *key,
                          const char *value)
{
    if (status != STATUS_OK) {
        pmi_conclude(request, status);
        return;
    }
    wire_add(pmi_reply(request), key, value);
    pmi_send(request, -1);
    pmi_release(request);
}

static void spawned(void *request, enum status status, const char *job, const struct map *)
{
    conclude_with(request, status, "jobid", job);
}

void pmi_spawn(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    g_autoptr(GArray) apps = g_array_new(FALSE, TRUE, sizeof(struct spawn_app));
    g_autoptr(GPtrArray) argvs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) preput = g_ptr_array_new();
    struct spawn_reader reader = {.apps = apps, .argvs = argvs, .preput = preput};
    struct error err;

    for (struct wire_field field = {}; wire_next(message, &field);)
        read_field(&reader, field.key, field.value);
    if (complete_spawn(&reader, &err) < 0)
        pmi_refuse(request, "%s", err.text);
    else if ((request = pmi_defer(request)))
        host->spawn(host, request->local, &reader.spawn, spawned, request);
}

/* The client need not copy the other job's keys, since a get can name that job. */
static void described(void *request, enum status status, const char *, const struct map *)
{
    conclude_with(request, status, "kvscopy", "FALSE");
}

void pmi_connect(struct pmi_request *request, const struct wire_message *message)
{
    struct host *host = request->engine->host;
    const char *job = pmi_require(request, message, "jobid", JOB_NAME_MAX);

    if (job && (request = pmi_defer(request)))
        host->describe(host, job, described, request);
}
