/* A policy deals out the CPUs that the node's tasks have between them, so no task may run until all
 * have attached. They also wait for the coordinator, which explains a refusal once for all nodes.
 */
#include "common/base/attach.h"
#include "common/stream.h"
#include "mapping/step.h"
#include "server/node/tasks.h"
#include "server/node/topology.h"

#include <string.h>

static bool wants_report(void)
{
    return setting_reports(handoff_setting(SETTING_REPORT)) & REPORT_BINDINGS;
}

static bool has_policy(void)
{
    return *handoff_setting(SETTING_MAP_BY) || *handoff_setting(SETTING_BIND_TO) ||
           *handoff_setting(SETTING_RANKFILE);
}

bool placement_is_wanted(void)
{
    return has_policy() || wants_report();
}

/* The tasks that have attached, and what they are to get. */
struct seating {
    GPtrArray *locals;
    char **cpus, **reports;
};

static int place(struct node *node, struct seating *seating, bool by_policy, struct error *err)
{
    struct host *host = &node->served[0].host;
    const struct topology_module *module = hardware_module(node, err);
    guint count = seating->locals->len;
    g_autofree uint32_t *ranks = g_new(uint32_t, count);
    g_autofree const char **masks = g_new(const char *, count);
    struct step_node here = {
        .topology = host->hardware(host),
        .name = node->step.hostname,
        .index = setting_number(handoff_get(HANDOFF_INDEX)),
        .gpus = *handoff_get(HANDOFF_GPUS) ? handoff_get(HANDOFF_GPUS) : nullptr,
        .count = count,
        .ranks = ranks,
        .masks = masks,
    };

    for (guint i = 0; i < count; i++) {
        const struct local *local = seating->locals->pdata[i];

        ranks[i] = node->step.tasks[local->index].rank;
        masks[i] = node->step.tasks[local->index].cpus;
    }
    if (by_policy) {
        here.map_by = handoff_setting(SETTING_MAP_BY);
        here.bind_to = handoff_setting(SETTING_BIND_TO);
        here.rankfile = handoff_setting(SETTING_RANKFILE);
        here.dealt = *handoff_get(HANDOFF_DEALT);
        here.rank_by = handoff_get(HANDOFF_RANK_BY);
        here.oversubscribe = setting_is_on(handoff_setting(SETTING_OVERSUBSCRIBE));
    }
    return module ? module->place(&here, by_policy ? handoff_get(HANDOFF_CORES) : "",
                                  &seating->cpus, &seating->reports, err)
                  : -1;
}

static void bind_task(const struct local *local, const char *cpus)
{
    struct task *task = &local->node->tasks->public[local->index];
    if (strcmp(task->cpus, cpus) == 0)
        return;
    g_free(task->cpus);
    task->cpus = g_strdup(cpus);
    stream_queue(local->socket, &(char){ATTACH_BIND}, 1);
    stream_queue(local->socket, cpus, strlen(cpus) + 1);
}

/* Returns false if the tasks must not run. What the user did not ask for never stops them. */
static bool seat(struct node *node, struct seating *seating)
{
    struct host *host = &node->served[0].host;
    bool demanded = has_policy() && !*handoff_get(HANDOFF_BY_SITE);
    struct error err;

    if (place(node, seating, has_policy(), &err) == 0)
        return true;
    if (demanded) {
        node_fail(node, "%s", err.text);
        return false;
    }
    if (!wants_report())
        return true;
    if (has_policy())
        errorf(&err, "the site's placement gives way to Slurm's on %s", err.text);
    host->say(host, err.text);
    place(node, seating, false, nullptr);
    return true;
}

void placement_try(struct node *node)
{
    static const char refusal[] = {ATTACH_REFUSE, '\0', '\0'};
    struct host *host = &node->served[0].host;

    if (!node->unplaced || !tasks_accounted(node) || !(node->step.map || node->cut_off))
        return;
    node->unplaced = false;
    g_autoptr(GPtrArray) locals = g_ptr_array_new();
    struct seating seating = {.locals = locals};

    for (uint32_t i = 0; i < node->step.task_count; i++)
        if (node->tasks->locals[i].attached)
            g_ptr_array_add(locals, &node->tasks->locals[i]);
    bool allowed = !locals->len || seat(node, &seating);

    for (guint i = 0; i < locals->len; i++) {
        const struct local *local = locals->pdata[i];

        if (seating.cpus)
            bind_task(local, seating.cpus[i]);
        if (seating.reports && wants_report())
            host->say(host, seating.reports[i]);
        if (allowed)
            attach_answer(local);
        else
            stream_write(local->socket, refusal, sizeof refusal);
    }
    g_strfreev(seating.cpus);
    g_strfreev(seating.reports);
}
