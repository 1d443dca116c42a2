/* The variables of a task of pbsdsh, which starts one on each of the job's slots. */
#include "common/lib/discovery.h"

#include "common/lib/status.h"

#include <glib.h>

static int pbs_priority(const void *context, struct error *err)
{
    const char *task = discovery_get(context, "PBS_TASKNUM");

    /* The script is task 1. PBS Professional writes the number in hexadecimal. */
    if (task && g_ascii_strtoull(task, nullptr, 16) == 1) {
        errorf(err, "this is the job's script, not one of its tasks");
        return CHOICE_UNUSABLE;
    }
    return discovery_needs(context, "PBS_TASKNUM", PRIORITY_STARTER, err);
}

/* PBS Professional has no PBS_NP; its node file has a line for each slot. */
static int count_slots(struct discovery *d)
{
    const char *path = discovery_get(d, "PBS_NODEFILE");
    g_autofree char *text = nullptr;
    g_autoptr(GError) error = nullptr;
    unsigned slots = 0;

    if (discovery_get(d, "PBS_NP") || !path)
        return WIREUP_OK;
    if (!g_file_get_contents(path, &text, nullptr, &error))
        return FAIL(WIREUP_ERR_INVALID, "PBS_NP is not set, and PBS_NODEFILE is of no use: %s",
                    error->message);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        slots += *g_strstrip(*line) != '\0';
    g_autofree char *count = g_strdup_printf("%u", slots);

    d->env = g_environ_setenv(d->env, "PBS_NP", count, TRUE);
    return WIREUP_OK;
}

static int pbs_identify(struct discovery *d)
{
    /* TORQUE numbers both slots and nodes. For PBS Professional a "node" is a slot. */
    bool torque = discovery_get(d, "PBS_VNODENUM");
    const struct discovery_variables variables = {
        .label = "pbs",
        .job = "PBS_JOBID",
        .rank = torque ? "PBS_VNODENUM" : "PBS_NODENUM",
        .size = "PBS_NP",
        .node = torque ? "PBS_NODENUM" : nullptr,
    };
    int status = count_slots(d);

    return status ? status : discovery_read(d, &variables);
}

const struct discovery_plugin discovery_pbs = {
    .choice = {"pbs", pbs_priority},
    .identify = pbs_identify,
};
