/* The names that need no launcher: a process on its own, a seed, and a name from any starter that
 * sets WIREUP_RANK and WIREUP_SIZE. */
#include "common/lib/discovery.h"

#include "common/wireup.h"

#include <glib.h>
#include <unistd.h>

static int singleton_priority(const void *, struct error *)
{
    return PRIORITY_SINGLETON;
}

static int seed_priority(const void *context, struct error *)
{
    return ((const struct discovery *)context)->seed ? PRIORITY_SEED : CHOICE_UNUSABLE;
}

static int found_job(struct discovery *d)
{
    g_snprintf(d->me.job, sizeof d->me.job, "%s.%s.%d", d->plugin->choice.name, g_get_host_name(),
               getpid());
    d->me.size = 1;
    return WIREUP_OK;
}

const struct discovery_plugin discovery_singleton = {
    .choice = {"singleton", singleton_priority},
    .identify = found_job,
};

const struct discovery_plugin discovery_seed = {
    .choice = {"seed", seed_priority},
    .identify = found_job,
};

static void starter_prune(struct discovery *d)
{
    if (discovery_is_older(d, "PMIX_NAMESPACE", "WIREUP_RANK"))
        discovery_drop(d, "PMIX_");
    if (discovery_is_older(d, "PMI_FD", "WIREUP_RANK"))
        discovery_drop(d, "PMI_");
}

static int starter_priority(const void *context, struct error *err)
{
    if (discovery_get(context, "WIREUP_SIZE"))
        return PRIORITY_STARTER;
    return discovery_needs(context, "WIREUP_RANK", PRIORITY_STARTER, err);
}

static int starter_identify(struct discovery *d)
{
    static const struct discovery_variables variables = {
        .job = "WIREUP_JOB",
        .rank = "WIREUP_RANK",
        .first_rank = "WIREUP_FIRST_RANK",
        .size = "WIREUP_SIZE",
        .local_rank = "WIREUP_LOCAL_RANK",
    };

    return discovery_read(d, &variables);
}

const struct discovery_plugin discovery_starter = {
    .choice = {"starter", starter_priority},
    .prune = starter_prune,
    .identify = starter_identify,
};
