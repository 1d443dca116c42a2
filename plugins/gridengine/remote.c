/* Grid Engine allows qrsh -inherit in a parallel environment that has control_slaves. */
#include "plugins/remote.h"

static int priority(const void *env, struct error *err)
{
    return remote_priority_if(env, "PE_HOSTFILE", "qrsh", 20, err);
}

static void command(GPtrArray *words, const GPtrArray *hosts, char ***)
{
    remote_add(words, "qrsh", "-inherit", "-V", remote_first(hosts)->name, nullptr);
}

const struct remote remote_gridengine = {
    .choice = {"gridengine", priority},
    .command = command,
    .uses_shell = true,
    .passes_environment = true,
    .passes_input = true,
};
