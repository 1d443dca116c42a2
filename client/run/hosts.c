#include "client/run/run.h"

#include "mapping/hostfile.h"
#include "plugins/allocation.h"
#include "plugins/launcher.h"

#include <unistd.h>

/* Adds a host with what is known of it. One without a count takes that of `known`, if any. */
static int add_host(struct allocation *hosts, const struct allocation_host *named,
                    const struct allocation_host *known, struct error *err)
{
    const struct allocation_host *source = known && !named->counted ? known : named;
    uint32_t before = allocation_size(hosts);
    struct allocation_host *host =
        allocation_add(hosts, known ? known->name : named->name, source->slots, err);

    if (!host)
        return -1;
    host->counted = source->counted && (host->index == before || host->counted);
    host->max_slots = named->max_slots;
    host->component = known ? known->component : 0;
    if (!host->user)
        host->user = g_strdup(named->user);
    return 0;
}

/* With `within`, the hosts must be among those. */
static int add_hosts(struct allocation *hosts, const struct allocation *named,
                     const struct allocation *within, struct error *err)
{
    for (uint32_t i = 0; named && i < allocation_size(named); i++) {
        const struct allocation_host *host = allocation_host(named, i);
        const struct allocation_host *known =
            within ? allocation_find(within, host->name, err) : nullptr;

        if ((within && !known) || add_host(hosts, host, known, err) < 0)
            return -1;
    }
    return 0;
}

struct allocation *hosts_find(const struct wishes *wishes, const struct remote *remote,
                              bool *anywhere, struct error *err)
{
    const struct allocation_reader *reader;
    g_autoptr(Allocation) found = allocation_read(environ, nullptr, &reader, err);
    g_autoptr(Allocation) hosts = allocation_create(), named = nullptr;

    if (!found || (wishes->spawned && !(named = run_launcher.allocation(environ, err))) ||
        (wishes->hosts && !(named = hostfile_parse_list(wishes->hosts, err))) ||
        (wishes->hostfile && !(named = hostfile_read(wishes->hostfile, err))))
        return nullptr;
    bool scheduled = reader != &allocation_local;

    if (add_hosts(hosts, named, scheduled && remote != &remote_ssh ? found : nullptr, err) < 0)
        return nullptr;
    for (guint i = 0; !named && !scheduled && i < wishes->programs->len; i++)
        if (add_hosts(hosts, programs_at(wishes->programs, i)->hosts, nullptr, err) < 0)
            return nullptr;
    *anywhere = !scheduled && !allocation_size(hosts);
    if (!allocation_size(hosts))
        return g_steal_pointer(&found);
    g_autoptr(Allocation) here = allocation_read(environ, "local", nullptr, err);

    for (uint32_t i = 0; here && i < allocation_size(hosts); i++)
        if (!allocation_host(hosts, i)->counted)
            allocation_host(hosts, i)->slots = allocation_host(here, 0)->slots;
    return here ? g_steal_pointer(&hosts) : nullptr;
}

int hosts_limit(struct allocation *hosts, uint32_t each, bool oversubscribe, struct error *err)
{
    for (uint32_t i = 0; each && i < allocation_size(hosts); i++) {
        struct allocation_host *host = allocation_host(hosts, i);

        if (host->counted && host->slots && each > host->slots && !oversubscribe)
            return errorf(err,
                          "--ppn is %u, but %s has %u slot%s; lower it, or add --oversubscribe",
                          each, host->name, host->slots, host->slots == 1 ? "" : "s");
        host->slots = host->slots ? each : 0;
        host->counted = true;
    }
    return 0;
}
