/* The variables of Open MPI's mpirun, for when its PMIx server cannot be reached. */
#include "common/lib/discovery.h"

static const struct discovery_variables variables = {
    .label = "openmpi",
    .job = "OMPI_MCA_ess_base_jobid",
    .rank = "OMPI_COMM_WORLD_RANK",
    .size = "OMPI_COMM_WORLD_SIZE",
    .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
    .app = "OMPI_MCA_orte_app_num",
};

static int openmpi_priority(const void *context, struct error *err)
{
    return discovery_needs(context, variables.rank, PRIORITY_STARTER, err);
}

static int openmpi_identify(struct discovery *d)
{
    return discovery_read(d, &variables);
}

const struct discovery_plugin discovery_openmpi = {
    .choice = {"openmpi", openmpi_priority},
    .identify = openmpi_identify,
};
