/* Grid Engine numbers only the tasks of an array job. Those are batch scripts, which need not run
 * at the same time, so they count as one job only if WIREUP_DISCOVERY asks for that. */
#include "common/lib/discovery.h"

#include "common/lib/status.h"

#include <glib.h>

static int gridengine_priority(const void *context, struct error *err)
{
    if (g_strcmp0(discovery_get(context, "SGE_TASK_ID"), "undefined") == 0) {
        errorf(err, "this is not an array job");
        return CHOICE_UNUSABLE;
    }
    return discovery_needs(context, "SGE_TASK_ID", PRIORITY_SINGLETON, err);
}

static int gridengine_identify(struct discovery *d)
{
    int job;
    int task;
    int first;
    int last;
    int step = 1;

    if (discovery_number(d, "JOB_ID", true, &job) ||
        discovery_number(d, "SGE_TASK_ID", true, &task) ||
        discovery_number(d, "SGE_TASK_FIRST", true, &first) ||
        discovery_number(d, "SGE_TASK_LAST", true, &last) ||
        discovery_number(d, "SGE_TASK_STEPSIZE", false, &step))
        return WIREUP_ERR_INVALID;
    if (step == 0 || first == 0 || task < first || task > last || (task - first) % step != 0)
        return FAIL(WIREUP_ERR_INVALID, "SGE_TASK_ID=%d is not in the array %d-%d:%d", task, first,
                    last, step);
    g_snprintf(d->me.job, sizeof d->me.job, "gridengine.%d", job);
    d->me.rank = (task - first) / step;
    d->me.size = (last - first) / step + 1;
    return WIREUP_OK;
}

const struct discovery_plugin discovery_gridengine = {
    .choice = {"gridengine", gridengine_priority},
    .identify = gridengine_identify,
};
