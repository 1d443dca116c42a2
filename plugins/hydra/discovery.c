/* The variables of Hydra, the mpiexec of MPICH and Intel MPI, for a process that has lost PMI_FD.
 */
#include "common/lib/discovery.h"

#include "common/lib/status.h"

static const struct discovery_variables variables = {
    .rank = "PMI_RANK",
    .size = "PMI_SIZE",
    .local_rank = "MPI_LOCALRANKID",
};

static bool hydra_applies(const struct discovery *d)
{
    return discovery_get(d, variables.local_rank) &&
           !discovery_from_wireup(d, variables.local_rank);
}

/* Hydra has no PMIx server, so one that its proxy knew already is an outer launcher's. */
static void hydra_prune(struct discovery *d)
{
    if (hydra_applies(d) && discovery_is_older(d, "PMIX_NAMESPACE", variables.local_rank)) {
        discovery_drop(d, "PMIX_");
        discovery_drop(d, "OMPI_");
    }
}

static int hydra_priority(const void *context, struct error *err)
{
    if (hydra_applies(context))
        return PRIORITY_STARTER;
    errorf(err, "Hydra has not set %s", variables.local_rank);
    return CHOICE_UNUSABLE;
}

static int hydra_identify(struct discovery *d)
{
    if (discovery_get(d, "PMI_PORT") && !discovery_get(d, variables.rank))
        return FAIL(WIREUP_ERR_UNSUPPORTED,
                    "PMI_PORT is not supported; start the job without mpiexec's -pmi-port");
    return discovery_read(d, &variables);
}

const struct discovery_plugin discovery_hydra = {
    .choice = {"hydra", hydra_priority},
    .prune = hydra_prune,
    .identify = hydra_identify,
};
