/* A port's name is "wireup:TOKEN:RANK:JOB". It is open while its token is in the store of names. */
#include "client/lib/dynamic.h"
#include "client/lib/handle.h"
#include "common/lib/status.h"

#include <limits.h>
#include <string.h>

enum {
    FIELD_SCHEME,
    FIELD_TOKEN,
    FIELD_RANK,
    FIELD_JOB,
    FIELDS
};

/* Returns the fields, or NULL. A port that has been through a file may end in a newline. */
static char **split(const char *port, int *rank)
{
    g_autofree char *bare = g_strndup(port ? port : "", 2 * (size_t)NAME_VALUE_MAX);
    g_auto(GStrv) fields = g_strsplit(g_strstrip(bare), ":", FIELDS);
    guint64 number;

    if (strlen(bare) > NAME_VALUE_MAX || g_strv_length(fields) != FIELDS ||
        strcmp(fields[FIELD_SCHEME], "wireup") != 0 ||
        strlen(fields[FIELD_TOKEN]) != TOKEN_SIZE - 1 ||
        strspn(fields[FIELD_TOKEN], "0123456789abcdef") != TOKEN_SIZE - 1 ||
        !g_ascii_string_to_unsigned(fields[FIELD_RANK], 10, 0, INT_MAX, &number, nullptr) ||
        !*fields[FIELD_JOB] || strpbrk(fields[FIELD_JOB], " \t\r\n")) {
        errorf(last_error(), "'%.100s' is not the name of a port from wireup_port_open", bare);
        return nullptr;
    }
    if (rank)
        *rank = (int)number;
    return g_steal_pointer(&fields);
}

int wireup_port_parse(const char *port, char **job, int *rank)
{
    g_auto(GStrv) fields = split(port, rank);

    if (fields && job)
        *job = g_strdup(fields[FIELD_JOB]);
    return fields ? WIREUP_OK : WIREUP_ERR_INVALID;
}

char *port_key(const char *port, const char *suffix)
{
    g_auto(GStrv) fields = split(port, nullptr);

    return fields ? g_strconcat("wireup.", fields[FIELD_TOKEN], suffix, nullptr) : nullptr;
}

int wireup_port_open(wireup_t *w, char **port)
{
    char token[TOKEN_SIZE];
    int status = port ? dynamic_require(w, "opening a port") : MISSING("the place for the port");

    if (status == WIREUP_OK)
        status = dynamic_token(token);
    if (status != WIREUP_OK)
        return status;
    g_autofree char *name =
        g_strdup_printf("wireup:%s:%d:%s", token, wireup_rank(w), wireup_job(w));
    g_autofree char *key = port_key(name, "");

    status = key ? w->dynamic->plugin->publish(key, "open") : WIREUP_ERR_FAILED;
    if (status != WIREUP_OK)
        return status;
    pthread_mutex_lock(&w->dynamic->ports_lock);
    g_hash_table_add(w->dynamic->ports, g_steal_pointer(&key));
    pthread_mutex_unlock(&w->dynamic->ports_lock);
    *port = g_steal_pointer(&name);
    return WIREUP_OK;
}

int wireup_port_close(wireup_t *w, const char *port)
{
    int status = dynamic_require(w, "closing a port");
    g_autofree char *key = status ? nullptr : port_key(port, "");

    if (!key)
        return status ? status : WIREUP_ERR_INVALID;
    pthread_mutex_lock(&w->dynamic->ports_lock);
    bool mine = g_hash_table_remove(w->dynamic->ports, key);

    pthread_mutex_unlock(&w->dynamic->ports_lock);
    if (!mine)
        return FAIL(WIREUP_ERR_NOT_FOUND, "this process does not have the port %s open", port);
    return w->dynamic->plugin->unpublish(key);
}

int wireup_port_route(wireup_t *w, const char *port)
{
    int status = dynamic_require(w, "reaching a port");
    g_autofree char *key = status ? nullptr : port_key(port, "");
    g_autofree char *value = nullptr;

    if (!key)
        return status ? status : WIREUP_ERR_INVALID;
    status = w->dynamic->plugin->lookup(key, &value);
    if (status == WIREUP_ERR_NOT_FOUND)
        return FAIL(status,
                    "there is no route to the port %s: it is closed, or the two jobs share no "
                    "store of names (see wireup serve)",
                    port);
    return status;
}
