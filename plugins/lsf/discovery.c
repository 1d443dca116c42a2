/* The variables of a task of LSF's blaunch or jsrun. The job's script has neither's rank. */
#include "common/lib/discovery.h"

static const struct discovery_variables blaunch = {
    .label = "lsf",
    .job = "LSB_JOBID",
    .rank = "LSF_PM_TASKID",
    .base = 1,
    .size = "LSB_DJOB_NUMPROC",
};

static const struct discovery_variables jsrun = {
    .label = "lsf",
    .job = "LSB_JOBID",
    .rank = "JSM_NAMESPACE_RANK",
    .size = "JSM_NAMESPACE_SIZE",
    .local_rank = "JSM_NAMESPACE_LOCAL_RANK",
};

static const struct discovery_variables *launcher(const struct discovery *d)
{
    return discovery_get(d, jsrun.rank) ? &jsrun : &blaunch;
}

static int lsf_priority(const void *context, struct error *err)
{
    return discovery_needs(context, launcher(context)->rank, PRIORITY_STARTER, err);
}

static int lsf_identify(struct discovery *d)
{
    return discovery_read(d, launcher(d));
}

const struct discovery_plugin discovery_lsf = {
    .choice = {"lsf", lsf_priority},
    .identify = lsf_identify,
};
