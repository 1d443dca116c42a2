#include "common/lib/discovery.h"

#include "common/base/attach.h"
#include "common/lib/lineage.h"
#include "common/lib/status.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <sys/socket.h>

const char *discovery_get(const struct discovery *d, const char *name)
{
    const char *value = name ? g_environ_getenv(d->env, name) : nullptr;

    return value && *value ? value : nullptr;
}

void discovery_drop(struct discovery *d, const char *prefix)
{
    char **kept = d->env;

    for (char **at = d->env; *at; at++) {
        if (g_str_has_prefix(*at, prefix))
            g_free(*at);
        else
            *kept++ = *at;
    }
    *kept = nullptr;
}

bool discovery_is_older(const struct discovery *d, const char *name, const char *other)
{
    return discovery_get(d, name) && discovery_get(d, other) &&
           lineage_age(name, discovery_get(d, name)) > lineage_age(other, discovery_get(d, other));
}

int discovery_needs(const struct discovery *d, const char *name, int priority, struct error *err)
{
    if (discovery_get(d, name))
        return priority;
    errorf(err,
           g_getenv(name) && *g_getenv(name) ? "%s is left over from an outer launcher"
                                             : "%s is not set",
           name);
    return CHOICE_UNUSABLE;
}

/* If a launcher or wrapper has closed the socket, its number may now be one of the program's own
 * descriptors, which must not be written to. */
bool discovery_has_socket(const struct discovery *d, const char *name, struct error *why)
{
    const char *text = discovery_get(d, name);
    struct sockaddr_storage peer = {};
    guint64 fd;

    if (discovery_needs(d, name, 0, why) < 0)
        return false;
    if (g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &fd, nullptr) &&
        getpeername((int)fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.ss_family == AF_UNIX && fcntl((int)fd, F_GETFD) == 0)
        return true;
    errorf(why, "%s=%.20s is not open (a wrapper may have closed it)", name, text);
    return false;
}

int discovery_number(const struct discovery *d, const char *name, bool required, int *number)
{
    const char *text = discovery_get(d, name);
    guint64 value;

    if (!text && required)
        return FAIL(WIREUP_ERR_INVALID, "the %s variables are incomplete: %s is not set",
                    d->plugin->choice.name, name);
    if (!text)
        return WIREUP_OK;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &value, nullptr))
        return FAIL(WIREUP_ERR_INVALID, "%s is '%.40s', not a number from 0 to %d", name, text,
                    INT_MAX);
    *number = (int)value;
    return WIREUP_OK;
}

static int check_numbers(const struct identity *me, const struct discovery_variables *v)
{
    int place = me->rank - me->first_rank;

    if (me->size == 0 || me->size > INT_MAX - me->first_rank)
        return FAIL(WIREUP_ERR_INVALID, "%s=%d is not a possible size", v->size, me->size);
    if (place < 0 || place >= me->size)
        return FAIL(WIREUP_ERR_INVALID, "%s=%d contradicts %s=%d: it must be from %d to %d",
                    v->rank, me->rank + v->base, v->size, me->size, me->first_rank + v->base,
                    me->first_rank + me->size - 1 + v->base);
    if (me->local_rank >= me->size)
        return FAIL(WIREUP_ERR_INVALID, "%s=%d contradicts %s=%d", v->local_rank, me->local_rank,
                    v->size, me->size);
    return WIREUP_OK;
}

int discovery_read(struct discovery *d, const struct discovery_variables *v)
{
    struct identity *me = &d->me;
    const char *job = discovery_get(d, v->job);
    g_autofree char *name = job && v->label ? g_strconcat(v->label, ".", job, nullptr)
                                            : g_strdup(job ? job : d->plugin->choice.name);

    if (discovery_number(d, v->rank, true, &me->rank) ||
        discovery_number(d, v->size, true, &me->size) ||
        discovery_number(d, v->first_rank, false, &me->first_rank) ||
        discovery_number(d, v->local_rank, false, &me->local_rank) ||
        discovery_number(d, v->node, false, &me->node) ||
        discovery_number(d, v->app, false, &me->app))
        return WIREUP_ERR_INVALID;
    if (g_strlcpy(me->job, name, sizeof me->job) >= sizeof me->job)
        return FAIL(WIREUP_ERR_INVALID, "%s is too long for a job's name", v->job);
    me->rank -= v->base;
    return check_numbers(me, v);
}

bool discovery_from_wireup(const struct discovery *d, const char *name)
{
    const char *marker = discovery_get(d, ATTACH_MARKER);
    const char *list = marker ? strrchr(marker, ':') : nullptr;
    g_auto(GStrv) names = g_strsplit(list ? list + 1 : "", ",", -1);

    return g_strv_contains((const char *const *)names, name);
}
