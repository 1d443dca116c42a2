#include "client/lib/discovery.h"

#include "common/lib/status.h"
#include "plugins/library.h"

#include <glib.h>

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
        d->plugin = nullptr;
    return status;
}

/* The server does not answer. The process may still know its name, but it is not alone. */
static int identify_without_server(struct discovery *d)
{
    g_autoptr(GPtrArray) starters = g_ptr_array_new();

    d->no_server = *last_error();
    for (const struct choice *const *at = discovery_plugins; *at; at++)
        if ((*at)->priority(d, nullptr) == PRIORITY_STARTER)
            g_ptr_array_add(starters, (void *)*at);
    if (!starters->len)
        return WIREUP_ERR_NO_SERVER;
    g_ptr_array_add(starters, nullptr);
    return identify(d, (const struct choice *const *)starters->pdata, nullptr);
}

int discovery_open(struct discovery *d, bool seed, bool repeats)
{
    const char *forced = g_getenv("WIREUP_DISCOVERY");

    d->env = g_get_environ();
    d->repeats = repeats;
    d->seed = seed || g_strcmp0(forced, discovery_seed.choice.name) == 0;
    errorf(&d->no_server, "the launcher offers neither PMIx nor PMI");
    for (const struct choice *const *at = discovery_plugins; *at; at++) {
        const struct discovery_plugin *plugin = (const struct discovery_plugin *)*at;

        if (plugin->prune)
            plugin->prune(d);
    }
    int status = identify(d, discovery_plugins, forced);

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
