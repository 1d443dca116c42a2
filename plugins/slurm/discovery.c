/* The variables of a Slurm task, heterogeneous steps included.
 *
 * srun and sbatch pass on their caller's whole environment. SLURM_TASK_PID names the process that
 * Slurm started, and comparing with its environment tells what came through Slurm from what a
 * launcher inside the task has set since. */
#include "common/lib/discovery.h"

#include "common/lib/lineage.h"
#include "common/lib/status.h"
#include "common/words.h"
#include "mapping/hostlist.h"
#include "plugins/slurm/ids.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A launcher's variables, and one of them that it always sets. */
static const struct {
    const char *witness, *prefix;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_"}, {"MPI_LOCALRANKID", "MPI_LOCAL"}, {"PMI_RANK", "PMI_"},
    {"FLUX_TASK_RANK", "FLUX_"},       {"WIREUP_RANK", "WIREUP_"},
};

static const char *job_variable(const struct discovery *d)
{
    return discovery_get(d, "SLURM_JOBID") ? "SLURM_JOBID" : "SLURM_JOB_ID";
}

static const char *step_variable(const struct discovery *d)
{
    return discovery_get(d, "SLURM_STEPID") && !discovery_get(d, "SLURM_STEP_ID") ? "SLURM_STEPID"
                                                                                  : "SLURM_STEP_ID";
}

/* Returns the environment of the task that this process belongs to, or NULL. */
static char **task_environment(const struct discovery *d, pid_t *task)
{
    const char *text = discovery_get(d, "SLURM_TASK_PID");

    *task = text ? (pid_t)strtol(text, nullptr, 10) : 0;
    if (*task <= 0 || !lineage_includes(*task))
        return nullptr;
    g_auto(GStrv) env = *task == getpid() ? g_strdupv(d->env) : words_of_process(*task, "environ");

    return g_environ_getenv(env, "SLURM_TASK_PID") ? g_steal_pointer(&env) : nullptr;
}

static bool came_through(const struct discovery *d, char **task_env, const char *name)
{
    const char *value = discovery_get(d, name);

    return value && g_strcmp0(value, g_environ_getenv(task_env, name)) == 0;
}

/* A script that was submitted from a step has that step's variables; only the title of its
 * slurmstepd shows what it is. */
static bool is_batch_script(pid_t task)
{
    g_auto(GStrv) title = words_of_process(lineage_parent(task), "cmdline");

    return *title && g_pattern_match_simple("slurmstepd*.batch*", *title);
}

/* Whether a PMIx server whose variables came through Slurm is known to serve some other step. */
static bool pmix_is_stale(const struct discovery *d, char **task_env)
{
    const char *name = discovery_get(d, "PMIX_NAMESPACE");
    const char *job = discovery_get(d, job_variable(d));
    const char *step = discovery_get(d, step_variable(d));

    if (!job || !step)
        return true;
    unsigned long number = strtoul(step, nullptr, 10);
    g_autofree char *slurms = g_strdup_printf("slurm.pmix.%s.%s", job, step);
    g_autofree char *ours =
        g_strdup_printf("wireup.%s.*.%lu@%lu", job, STEP_NAME_HIGH(number), STEP_NAME_LOW(number));

    if (strcmp(name, slurms) == 0 || g_pattern_match_simple(ours, name) ||
        (discovery_from_wireup(d, "PMIX_NAMESPACE") && discovery_has_socket(d, "PMI_FD", nullptr)))
        return false;
    return g_str_has_prefix(name, "slurm.pmix.") || discovery_from_wireup(d, "PMIX_NAMESPACE") ||
           came_through(d, task_env, "OMPI_COMM_WORLD_RANK");
}

static void slurm_prune(struct discovery *d)
{
    pid_t task;
    g_auto(GStrv) task_env = task_environment(d, &task);

    if (!task_env) {
        /* Outside Slurm, `wireup run` makes up a step for Open MPI 4. */
        if (discovery_from_wireup(d, "SLURM_STEP_ID"))
            discovery_drop(d, "SLURM_STEP");
        return;
    }
    if (is_batch_script(task))
        discovery_drop(d, "SLURM_STEP");
    if (came_through(d, task_env, "PMIX_NAMESPACE") && pmix_is_stale(d, task_env))
        discovery_drop(d, "PMIX_");
    /* A socket cannot have come through Slurm, however equal the numbers are. */
    if (discovery_has_socket(d, "PMI_FD", nullptr) && !came_through(d, task_env, "PMI_FD")) {
        discovery_drop(d, "SLURM_STEP");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (came_through(d, task_env, launchers[i].witness) &&
            !(strcmp(launchers[i].prefix, "PMI_") == 0 &&
              discovery_has_socket(d, "PMI_FD", nullptr)))
            discovery_drop(d, launchers[i].prefix);
    /* Under a launcher inside the task, Slurm's rank is that launcher's own. */
    if ((discovery_get(d, "PMI_RANK") && !came_through(d, task_env, "PMI_RANK")) ||
        (discovery_get(d, "PMIX_NAMESPACE") && !came_through(d, task_env, "PMIX_NAMESPACE")))
        discovery_drop(d, "SLURM_STEP");
}

static int slurm_priority(const void *context, struct error *err)
{
    const char *name = step_variable(context);
    const char *step = discovery_get(context, name);
    guint64 number;

    if (!step)
        return discovery_needs(context, name, PRIORITY_STARTER, err);
    if (!g_ascii_string_to_unsigned(step, 10, 0, G_MAXUINT32, &number, nullptr) ||
        number <= LAST_NORMAL_STEP)
        return PRIORITY_STARTER;
    errorf(err, "this is the job's script or shell, not one of its tasks");
    return CHOICE_UNUSABLE;
}

static GPtrArray *component_nodes(const struct discovery *d, int component)
{
    g_autofree char *name = g_strdup_printf("SLURM_JOB_NODELIST_HET_GROUP_%d", component);
    g_autofree char *old_name = g_strdup_printf("SLURM_JOB_NODELIST_PACK_GROUP_%d", component);
    const char *list = discovery_get(d, discovery_get(d, name) ? name : old_name);

    return list ? hostlist_expand(list, nullptr) : nullptr;
}

static bool has_node(GPtrArray *nodes, const char *name)
{
    return g_ptr_array_find_with_equal_func(nodes, name, g_str_equal, nullptr);
}

/* No variable names a task's component. It is the one that has the task's node, counted among
 * those that the step runs on. */
static int find_component(const struct discovery *d)
{
    const char *node = discovery_get(d, "SLURMD_NODENAME");
    const char *list = discovery_get(d, "SLURM_STEP_NODELIST");
    g_autoptr(GPtrArray) step = list && node ? hostlist_expand(list, nullptr) : nullptr;
    int mine = WIREUP_UNKNOWN;
    int used = 0;

    for (int component = 0; step; component++) {
        g_autoptr(GPtrArray) nodes = component_nodes(d, component);
        bool in_step = false;

        if (!nodes)
            break;
        if (has_node(nodes, node)) {
            if (mine != WIREUP_UNKNOWN)
                return WIREUP_UNKNOWN;
            mine = used;
        }
        for (guint i = 0; i < nodes->len && !in_step; i++)
            in_step = has_node(step, nodes->pdata[i]);
        used += in_step;
    }
    return mine;
}

static int slurm_identify(struct discovery *d)
{
    /* Under --preserve-env SLURM_NTASKS is the job's, so the step's own count comes first. */
    const struct discovery_variables variables = {
        .rank = "SLURM_PROCID",
        .size = discovery_get(d, "SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
        .local_rank = "SLURM_LOCALID",
        .node = "SLURM_NODEID",
    };
    int job;
    int step;

    if (discovery_number(d, job_variable(d), true, &job) ||
        discovery_number(d, step_variable(d), true, &step) || discovery_read(d, &variables))
        return WIREUP_ERR_INVALID;
    g_snprintf(d->me.job, sizeof d->me.job, "slurm.%d.%d", job, step);
    d->me.app = discovery_get(d, "SLURM_HET_SIZE") ? find_component(d) : 0;
    return WIREUP_OK;
}

const struct discovery_plugin discovery_slurm = {
    .choice = {"slurm", slurm_priority},
    .prune = slurm_prune,
    .identify = slurm_identify,
};
