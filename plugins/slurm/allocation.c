/* The nodes and task slots of a Slurm job, from the variables that salloc, sbatch and srun set. */
#include "plugins/allocation.h"

#include "mapping/hostlist.h"
#include "plugins/slurm/ids.h"

/* One component of a job. In a heterogeneous job the names of its variables have a suffix. */
struct component {
    char *const *env;
    uint32_t index;
    char suffix[32];
};

static const char *get(const struct component *component, const char *name)
{
    g_autofree char *full = g_strconcat(name, component->suffix, nullptr);

    return allocation_getenv(component->env, full);
}

static bool in_step(char *const *env)
{
    const char *step = allocation_getenv(env, "SLURM_STEP_ID");

    return step && g_ascii_strtoull(step, nullptr, 10) <= LAST_NORMAL_STEP;
}

static GArray *get_counts(const struct component *component, const char *name, guint nodes,
                          struct error *err)
{
    const char *text = get(component, name);
    struct error why = {"it is not set"};
    g_autoptr(GArray) counts = text ? hostlist_expand_counts(text, &why) : nullptr;

    if (counts && counts->len == nodes)
        return g_steal_pointer(&counts);
    if (counts)
        errorf(&why, "it has %u counts, but the job has %u nodes", counts->len, nodes);
    errorf(err, "%s%s: %s", name, component->suffix, why.text);
    return nullptr;
}

static GArray *slots_from_cpus(const struct component *component, guint nodes, struct error *err)
{
    const char *text = get(component, "SLURM_CPUS_PER_TASK");
    uint64_t each = 1;

    if (text && !g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &each, nullptr)) {
        errorf(err, "SLURM_CPUS_PER_TASK%s: '%.80s' is not a number of CPUs", component->suffix,
               text);
        return nullptr;
    }
    GArray *counts = get_counts(component, "SLURM_JOB_CPUS_PER_NODE", nodes, err);

    for (guint i = 0; counts && i < nodes; i++)
        g_array_index(counts, uint32_t, i) /= each;
    return counts;
}

static GArray *get_slots(const struct component *component, guint nodes, struct error *err)
{
    bool step = in_step(component->env);

    /* srun overwrites the job's task counts with its step's. */
    if (!step && get(component, "SLURM_TASKS_PER_NODE"))
        return get_counts(component, "SLURM_TASKS_PER_NODE", nodes, err);
    GArray *slots = slots_from_cpus(component, nodes, err);

    /* A heterogeneous step in a plain job overwrites the node list too, leaving only itself. */
    if (!slots && step && get(component, "SLURM_HET_SIZE"))
        slots = get_counts(component, "SLURM_STEP_TASKS_PER_NODE", nodes, nullptr);
    return slots;
}

static int add_component(const struct component *component, struct allocation *allocation,
                         struct error *err)
{
    struct error why;
    g_autoptr(GPtrArray) names = hostlist_expand(get(component, "SLURM_JOB_NODELIST"), &why);

    if (!names)
        return errorf(err, "SLURM_JOB_NODELIST%s: %s", component->suffix, why.text);
    g_autoptr(GArray) slots = get_slots(component, names->len, err);

    if (!slots)
        return -1;
    for (guint i = 0; i < names->len; i++) {
        uint32_t known = allocation_size(allocation);
        struct allocation_host *host =
            allocation_add(allocation, names->pdata[i], g_array_index(slots, uint32_t, i), err);

        if (!host)
            return -1;
        if (host->index == known)
            host->component = component->index;
    }
    return 0;
}

static int read_slurm(char *const *env, struct allocation *allocation, struct error *err)
{
    struct component component = {.env = env};

    for (;; component.index++) {
        g_snprintf(component.suffix, sizeof component.suffix, "_HET_GROUP_%u", component.index);
        if (!get(&component, "SLURM_JOB_NODELIST"))
            break;
        if (add_component(&component, allocation, err) < 0)
            return -1;
    }
    return component.index ? 0 : add_component(&(struct component){.env = env}, allocation, err);
}

/* Above the rest, since Slurm's wrappers for other schedulers set their variables as well. */
static int priority(const void *env, struct error *err)
{
    if (allocation_getenv(env, "SLURM_JOB_NODELIST_HET_GROUP_0"))
        return 50;
    return allocation_priority_if(env, "SLURM_JOB_NODELIST", 50, err);
}

const struct allocation_reader allocation_slurm = {{"slurm", priority}, read_slurm};
