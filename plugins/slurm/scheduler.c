/* What Slurm's commands tell about the user's steps. */
#include "plugins/scheduler.h"

#include "common/launcher.h"
#include "common/words.h"
#include "mapping/hostlist.h"
#include "plugins/slurm/doctor.h"

#include <string.h>
#include <unistd.h>

/* A node may be down, or its tasks and their daemon may have ended. */
enum {
    MOST_HOSTS_TRIED = 3
};

/* The caller's own allocation, and its preferences for these commands, would read as options. */
static char *output_of(const char *const *command)
{
    g_autoptr(GPtrArray) environment = g_ptr_array_new();
    char *output = nullptr;

    for (char **at = environ; *at; at++)
        if (g_str_has_prefix(*at, "SLURM_CONF") ||
            !(g_str_has_prefix(*at, "SLURM_") || g_str_has_prefix(*at, "SRUN_") ||
              g_str_has_prefix(*at, "SQUEUE_")))
            g_ptr_array_add(environment, *at);
    g_ptr_array_add(environment, nullptr);
    g_spawn_sync(nullptr, (char **)command, (char **)environment->pdata,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, nullptr, nullptr, &output,
                 nullptr, nullptr, nullptr);
    return output;
}

static GHashTable *list_steps(void)
{
    GHashTable *steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());
    g_autofree char *output = output_of((const char *[]){
        "squeue", "--noheader", "--steps", user, "--Format=JobId:0 ,StepId:0 ,Nodes:0", nullptr});
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);

    /* The second word names an array's element or a heterogeneous part, and the first the job. */
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        const char *dot = g_strv_length(words) == 3 ? strchr(words[1], '.') : nullptr;

        if (dot && g_ascii_isdigit(dot[1]))
            g_hash_table_insert(
                steps, g_strdup_printf("%s.%.*s", words[0], (int)strcspn(dot + 1, "+"), dot + 1),
                g_strdup(words[2]));
    }
    return steps;
}

/* An element of an array may be named ARRAY_INDEX. */
static char *plain_id(const char *id)
{
    g_autofree char *job = launcher_job_of(id), *jobs = g_strconcat("--jobs=", job, nullptr);
    g_autofree char *output =
        strchr(jobs, '_')
            ? output_of((const char *[]){"squeue", "--noheader", jobs, "--Format=JobId", nullptr})
            : nullptr;

    return output && *output ? g_strconcat(g_strstrip(output), id + strlen(job), nullptr)
                             : g_strdup(id);
}

static char *run_beside(const char *step, const char *hosts, const char *const *program)
{
    g_autofree char *id = launcher_job_of(step), *job = g_strconcat("--jobid=", id, nullptr);
    g_autoptr(GPtrArray) names = hostlist_expand(hosts, nullptr);

    for (guint i = 0; names && i < MIN(names->len, MOST_HOSTS_TRIED); i++) {
        g_autofree char *node = g_strconcat("--nodelist=", names->pdata[i], nullptr);
        g_auto(GStrv) command =
            words_join((const char *[]){"timeout", "20", "srun", "--mpi=none", "--overlap",
                                        "--immediate=5", "--nodes=1", "--ntasks=1", "--chdir=/",
                                        "--job-name=wireup-ps", job, node, nullptr},
                       program);
        g_autofree char *output = output_of((const char *const *)command);

        if (output && *output)
            return g_steal_pointer(&output);
    }
    return nullptr;
}

static int priority(const void *, struct error *err)
{
    g_autofree char *path = g_find_program_in_path("srun");

    if (path)
        return 50;
    errorf(err, "srun is not on PATH");
    return CHOICE_UNUSABLE;
}

const struct scheduler scheduler_slurm = {
    .choice = {"slurm", priority},
    .list_steps = list_steps,
    .plain_id = plain_id,
    .run_beside = run_beside,
    .check_host = slurm_check_host,
    .node_name = slurm_node_name,
    .count_nodes = slurm_count_nodes,
    .each_node = slurm_each_node,
    .remedy = "restart slurmd if it has run since before the plugins were installed; "
              "otherwise see the message in troubleshooting.md",
};
