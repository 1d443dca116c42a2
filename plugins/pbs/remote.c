/* OpenPBS and PBS Professional have pbs_tmrsh, which passes on arguments alone. */
#include "plugins/remote.h"

static int priority(const void *env, struct error *err)
{
    return remote_priority_if(env, "PBS_NODEFILE", "pbs_tmrsh", 40, err);
}

static void command(GPtrArray *words, const GPtrArray *hosts, char ***)
{
    remote_add(words, "pbs_tmrsh", remote_first(hosts)->name, nullptr);
}

const struct remote remote_pbs = {
    .choice = {"pbs", priority},
    .command = command,
};
