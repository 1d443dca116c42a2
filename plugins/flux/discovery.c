/* The variables of a Flux task, for when the job shell's PMI server cannot be reached. A batch
 * script, which is the first program of a nested instance, has none of them. */
#include "common/lib/discovery.h"

static const struct discovery_variables variables = {
    .label = "flux",
    .job = "FLUX_JOB_ID",
    .rank = "FLUX_TASK_RANK",
    .size = "FLUX_JOB_SIZE",
    .local_rank = "FLUX_TASK_LOCAL_ID",
};

static int flux_priority(const void *context, struct error *err)
{
    return discovery_needs(context, variables.rank, PRIORITY_STARTER, err);
}

static int flux_identify(struct discovery *d)
{
    return discovery_read(d, &variables);
}

const struct discovery_plugin discovery_flux = {
    .choice = {"flux", flux_priority},
    .identify = flux_identify,
};
