/* LSF starts a job's tasks with blaunch. */
#include "plugins/remote.h"

static int priority(const void *env, struct error *err)
{
    return remote_priority_if(env, "LSB_JOBID", "blaunch", 30, err);
}

static void command(GPtrArray *words, const GPtrArray *hosts, char ***)
{
    remote_add(words, "blaunch", remote_first(hosts)->name, nullptr);
}

const struct remote remote_lsf = {
    .choice = {"lsf", priority},
    .command = command,
    .uses_shell = true,
    .passes_environment = true,
    .passes_input = true,
};
