#include "client/lib/discovery.h"

#include "client/lib/lineage.h"
#include "client/lib/status.h"
#include "common/base/attach.h"

#include <glib.h>
#include <limits.h>
#include <string.h>

/* Among equal priorities the earliest wins, so a launcher comes before those that it runs in. */
static const struct choice *const plugins[] = {
    &discovery_pmix.choice,      &discovery_pmi1.choice,       &discovery_pmi2.choice,
    &discovery_seed.choice,      &discovery_starter.choice,    &discovery_openmpi.choice,
    &discovery_hydra.choice,     &discovery_flux.choice,       &discovery_slurm.choice,
    &discovery_pmi_env.choice,   &discovery_lsf.choice,        &discovery_pbs.choice,
    &discovery_singleton.choice, &discovery_gridengine.choice, NULL,
};

const char *discovery_get(const struct discovery *d, const char *name)
{
    const char *value = name ? g_environ_getenv(d->env, name) : NULL;

    return value && *value ? value : NULL;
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
    *kept = NULL;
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

int discovery_number(const struct discovery *d, const char *name, bool required, int *number)
{
    const char *text = discovery_get(d, name);
    guint64 value;

    if (!text && required)
        return FAIL(WIREUP_ERR_INVALID, "the %s variables are incomplete: %s is not set",
                    d->plugin->choice.name, name);
    if (!text)
        return WIREUP_OK;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &value, NULL))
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
    g_autofree char *name = job && v->label ? g_strconcat(v->label, ".", job, NULL)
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
    const char *list = marker ? strrchr(marker, ':') : NULL;
    g_auto(GStrv) names = g_strsplit(list ? list + 1 : "", ",", -1);

    return g_strv_contains((const char *const *)names, name);
}

static int identify(struct discovery *d, const struct choice *const *choices, const char *forced)
{
    d->plugin = (const struct discovery_plugin *)select_choice("discovery plugin", choices, forced,
                                                               d, last_error());
    if (!d->plugin)
        return WIREUP_ERR_INVALID;
    d->me = (struct identity){
        .local_rank = WIREUP_UNKNOWN, .node = WIREUP_UNKNOWN, .app = WIREUP_UNKNOWN};

    int status = d->plugin->identify(d);

    if (status != WIREUP_OK)
        d->plugin = NULL;
    return status;
}

/* The server does not answer. The process may still know its name, but it is not alone. */
static int identify_without_server(struct discovery *d)
{
    const struct choice *choices[G_N_ELEMENTS(plugins)] = {NULL};
    size_t count = 0;

    d->no_server = *last_error();
    /* Ranks that changed protocols on their own would not meet the others in a fence. */
    if (discovery_get(d, "PMIX_NAMESPACE") && discovery_get(d, "PMI_FD"))
        errorf(&d->no_server, "%s; to use PMI on all ranks, set WIREUP_DISCOVERY=pmi1",
               last_error()->text);
    for (const struct choice *const *at = plugins; *at; at++)
        if ((*at)->priority(d, NULL) == PRIORITY_STARTER)
            choices[count++] = *at;
    return count ? identify(d, choices, NULL) : WIREUP_ERR_NO_SERVER;
}

int discovery_open(struct discovery *d, bool seed)
{
    const char *forced = g_getenv("WIREUP_DISCOVERY");

    d->env = g_get_environ();
    d->seed = seed || g_strcmp0(forced, discovery_seed.choice.name) == 0;
    errorf(&d->no_server, "the launcher offers neither PMIx nor PMI");
    for (const struct choice *const *at = plugins; *at; at++) {
        const struct discovery_plugin *plugin = (const struct discovery_plugin *)*at;

        if (plugin->prune)
            plugin->prune(d);
    }
    int status = identify(d, plugins, forced);

    if (forced && *forced)
        errorf(&d->no_server, "WIREUP_DISCOVERY is '%s'", forced);
    else if (status == WIREUP_ERR_NO_SERVER)
        status = identify_without_server(d);
    if (status == WIREUP_OK && d->me.size == 1)
        d->me.local_rank = d->me.node = d->me.app = 0;
    return status;
}

void discovery_close(struct discovery *d)
{
    if (d->plugin && d->plugin->leave)
        d->plugin->leave();
    g_strfreev(d->env);
}
