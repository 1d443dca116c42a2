/* OpenPBS, PBS Professional and Torque name a host in PBS_NODEFILE once for each MPI process. */
#include "plugins/allocation.h"

static int priority(const void *env, struct error *err)
{
    return allocation_priority_if(env, "PBS_NODEFILE", 40, err);
}

static int read_pbs(char *const *env, struct allocation *allocation, struct error *err)
{
    return allocation_add_file(allocation, allocation_getenv(env, "PBS_NODEFILE"), err);
}

const struct allocation_reader allocation_pbs = {{"pbs", priority}, read_pbs};
