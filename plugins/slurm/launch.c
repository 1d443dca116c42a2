/* The daemons reach Slurm through its commands, whose options stay the same from release to release
 * while libslurm's calls do not. */
#include "plugins/slurm/launch.h"

#include "common/words.h"
#include "mapping/hostlist.h"
#include "plugins/allocation.h"
#include "plugins/slurm/options.h"
#include "plugins/slurm/unbind.h"

#include <string.h>
#include <unistd.h>

static int priority(const void *, struct error *)
{
    return 50;
}

/* A job that srun has made, or has been given with --jobid, is described only by what srun itself
 * has set, under names that depend on the case and the release. */
static char **job_from_srun(char *const *environment)
{
    static const char *const sources[][2] = {
        {"SLURM_JOB_NODELIST", "SLURM_NODELIST"},
        {"SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"},
        {"SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE_PACK_GROUP_0"},
        {"SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE_HET_GROUP_0"},
    };
    char **job = g_strdupv((char **)environment);

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        const char *value = allocation_getenv(environment, sources[i][1]);

        if (value)
            job = g_environ_setenv(job, sources[i][0], value, TRUE);
    }
    return job;
}

/* By now srun has overwritten the job's task counts with its step's. */
static struct allocation *read_allocation(char *const *environment, struct error *err)
{
    g_auto(GStrv) original = words_of_process(getppid(), "environ");
    const char *job = allocation_getenv(original, "SLURM_JOB_ID");
    struct allocation *allocation = nullptr;

    if (job && g_strcmp0(job, allocation_getenv(environment, "SLURM_JOB_ID")) == 0)
        allocation = allocation_read(original, "slurm", nullptr, err);
    if (allocation)
        return allocation;
    g_auto(GStrv) described = job_from_srun(environment);
    return allocation_read(described, "slurm", nullptr, err);
}

static bool overcommits(char *const *environment)
{
    return allocation_getenv(environment, "SLURM_OVERCOMMIT");
}

/* Reads a variable of one component of a heterogeneous job. srun sets only the older name. */
static const char *of_component(char *const *environment, const char *name, unsigned component)
{
    g_autofree char *newer = g_strdup_printf("%s_HET_GROUP_%u", name, component);
    g_autofree char *older = g_strdup_printf("%s_PACK_GROUP_%u", name, component);
    const char *value = allocation_getenv(environment, newer);

    return value ? value : allocation_getenv(environment, older);
}

static bool is_heterogeneous(char *const *environment)
{
    return of_component(environment, "SLURM_JOB_ID", 1);
}

/* srun reads most SLURM_ variables as options, and here they describe the parent's step. */
static bool is_inherited(const char *variable)
{
    static const char *const kept[] = {"SLURM_CONF",
                                       "SLURM_JOB_ID",
                                       "SLURM_EXPORT_ENV=",
                                       "SRUN_EXPORT_ENV=",
                                       "SLURM_CLUSTER",
                                       "SLURM_RESTART_",
                                       "SLURM_WIREUP_",
                                       "SLURM_SUBMIT_",
                                       "SLURM_JOB_NODELIST",
                                       "SLURM_JOB_CPUS_PER_NODE=",
                                       "SLURM_JOB_NAME=",
                                       "SLURM_ARRAY_",
                                       "SLURM_WORKING_CLUSTER="};

    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_str_has_prefix(variable, kept[i]))
            return true;
    return !g_str_has_prefix(variable, "SLURM_") && !g_str_has_prefix(variable, "SRUN_") &&
           !g_str_has_prefix(variable, "_SLURM_SPANK_OPTION_wireup_");
}

void slurm_scrub(char **environment)
{
    bool heterogeneous = is_heterogeneous(environment);
    char **kept = environment;

    for (char **at = environment; *at; at++) {
        if (is_inherited(*at) || (heterogeneous && g_str_has_prefix(*at, "SLURM_HET_SIZE=")))
            *kept++ = *at;
        else
            g_free(*at);
    }
    *kept = nullptr;
}

/* Returns a table from each node's name to the first component that has it. */
static GHashTable *read_components(char *const *environment)
{
    GHashTable *components = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    const char *list;

    for (unsigned index = 0; (list = of_component(environment, "SLURM_JOB_NODELIST", index));
         index++) {
        g_autoptr(GPtrArray) names = hostlist_expand(list, nullptr);

        for (guint i = 0; names && i < names->len; i++)
            if (!g_hash_table_contains(components, names->pdata[i]))
                g_hash_table_insert(components, g_strdup(names->pdata[i]), GUINT_TO_POINTER(index));
    }
    return components;
}

static void add_part(GPtrArray *command, const char *const *nodes, uint32_t size,
                     const char *export, const char *site, char *const *program)
{
    /* wireup has counted the slots. Slurm would count the parent's step as using all of them, and
     * might bind the children to the parent's cores. */
    static const char *const options[] = {
        "--mpi=wireup", "--overlap", "--overcommit",     "--immediate=10",
        "--input=none", "--quiet",   "--job-name=spawn", "--distribution=arbitrary"};
    g_autofree char *list = hostlist_fold(nodes, size);

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        g_ptr_array_add(command, g_strdup(options[i]));
    g_ptr_array_add(command, g_strdup(slurm_unbinding_option(site)));
    if (export)
        g_ptr_array_add(command, g_strdup_printf("--export=%s", export));
    g_ptr_array_add(command, g_strdup_printf("--ntasks=%u", size));
    g_ptr_array_add(command, g_strdup_printf("--nodelist=%s", list));
    for (; *program; program++)
        g_ptr_array_add(command, g_strdup(*program));
}

/* The step has a part for each component of the job that it uses. */
static char **spawn_command(const struct map *map, char *const *program, char *const *parent,
                            const char *site, char ***environment)
{
    g_autoptr(GHashTable) components =
        is_heterogeneous(*environment) ? read_components(*environment) : nullptr;
    g_autofree const char **nodes = g_new0(const char *, map_size(map));
    GPtrArray *command = g_ptr_array_new();
    struct srun_options options = {};

    if (*parent)
        srun_options_read(&options, parent + 1);
    for (uint32_t rank = 0; rank < map_size(map); rank++)
        nodes[rank] = map_node_name(map, map_node_of(map, rank));
    for (uint32_t first = 0, end; first < map_size(map); first = end) {
        void *component = components ? g_hash_table_lookup(components, nodes[first]) : nullptr;

        end = components ? first : map_size(map);
        while (end < map_size(map) && g_hash_table_lookup(components, nodes[end]) == component)
            end++;
        g_ptr_array_add(command, g_strdup(first ? ":" : "srun"));
        if (components)
            g_ptr_array_add(command,
                            g_strdup_printf("--het-group=%u", GPOINTER_TO_UINT(component)));
        add_part(command, nodes + first, end - first, options.export, site, program);
    }
    slurm_scrub(*environment);
    g_ptr_array_add(command, nullptr);
    return (char **)g_ptr_array_free(command, FALSE);
}

static char **signal_command(const char *step, int signal)
{
    g_autofree char *option = g_strdup_printf("--signal=%d", signal);

    return words_join((const char *[]){"scancel", "--quiet", option, step, nullptr}, nullptr);
}

static GPtrArray *ending_commands(const char *step)
{
    GPtrArray *commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *job = launcher_job_of(step), *jobs = g_strconcat("--jobs=", job, nullptr);
    g_autofree char *steps = g_strdup_printf("--steps=%s", step);

    g_ptr_array_add(commands,
                    words_join((const char *[]){"squeue", "--noheader", "--states=all", jobs,
                                                "--Format=JobId,State,PreemptTime", nullptr},
                               nullptr));
    g_ptr_array_add(commands, words_join((const char *[]){"squeue", "--noheader", steps,
                                                          "--Format=JobId,StepState", nullptr},
                                         nullptr));
    return commands;
}

static bool shows_end(const char *line)
{
    static const char *const states[] = {"COMPLETING", "CANCELLED", "TIMEOUT", "PREEMPTED",
                                         "DEADLINE",   "REQUEUE",   "PENDING"};

    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (strstr(line, states[i]))
            return true;
    /* During its grace time a preempted job is still running, but has a time of preemption. */
    return strchr(line, ':');
}

/* The last element of an array has the array's own number, which selects its siblings too. */
static bool is_ending(const char *step, const char *output)
{
    g_autofree char *job = launcher_job_of(step), *start = g_strconcat(job, " ", nullptr);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);

    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, start) && shows_end(*line))
            return true;
    return false;
}

/* Asked for one job alone, squeue fails once Slurm has forgotten it, as it does in an outage. */
static char **alive_command(const char *job)
{
    g_autofree char *jobs = g_strdup_printf("--jobs=%s,%s", job, job);
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());

    return words_join((const char *[]){"squeue", "--noheader", jobs, user, "--format=%i", nullptr},
                      nullptr);
}

const struct launcher slurm_launcher = {
    .choice = {"slurm", priority},
    .programs = slurm_programs,
    .allocation = read_allocation,
    .overcommits = overcommits,
    .site_command = slurm_site_command,
    .spawn_command = spawn_command,
    .signal_command = signal_command,
    .ending_commands = ending_commands,
    .is_ending = is_ending,
    .alive_command = alive_command,
};
