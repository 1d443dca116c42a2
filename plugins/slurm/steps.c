#include "plugins/slurm/steps.h"

#include "mapping/hostlist.h"

#include <stdbool.h>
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
    char *output = NULL;

    for (char **at = environ; *at; at++)
        if (g_str_has_prefix(*at, "SLURM_CONF") ||
            !(g_str_has_prefix(*at, "SLURM_") || g_str_has_prefix(*at, "SRUN_") ||
              g_str_has_prefix(*at, "SQUEUE_")))
            g_ptr_array_add(environment, *at);
    g_ptr_array_add(environment, NULL);
    g_spawn_sync(NULL, (char **)command, (char **)environment->pdata,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL,
                 NULL);
    return output;
}

GHashTable *slurm_list_steps(void)
{
    GHashTable *steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());
    g_autofree char *output = output_of((const char *[]){
        "squeue", "--noheader", "--steps", user, "--Format=JobId:0 ,StepId:0 ,Nodes:0", NULL});
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);

    /* The second word names an array's element or a heterogeneous part, and the first the job. */
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        const char *dot = g_strv_length(words) == 3 ? strchr(words[1], '.') : NULL;

        if (dot && g_ascii_isdigit(dot[1]))
            g_hash_table_insert(
                steps, g_strdup_printf("%s.%.*s", words[0], (int)strcspn(dot + 1, "+"), dot + 1),
                g_strdup(words[2]));
    }
    return steps;
}

const char *slurm_unbinding_option(void)
{
    static char *configuration;

    if (!configuration)
        configuration = output_of((const char *[]){"scontrol", "show", "config", NULL});
    bool binds =
        configuration && g_regex_match_simple("^TaskPlugin *= *(?!task/none|none|\\(null\\))[^ ]",
                                              configuration, G_REGEX_MULTILINE, 0);
    return binds ? "--cpu-bind=none" : "--quiet";
}

char *slurm_plain_id(const char *id)
{
    int length = (int)strcspn(id, ".");
    g_autofree char *jobs = g_strdup_printf("--jobs=%.*s", length, id);
    g_autofree char *output =
        strchr(jobs, '_')
            ? output_of((const char *[]){"squeue", "--noheader", jobs, "--Format=JobId", NULL})
            : NULL;

    return output && *output ? g_strconcat(g_strstrip(output), id + length, NULL) : g_strdup(id);
}

char *slurm_run_beside(const char *step, const char *hosts, const char *const *program)
{
    static const char *const start[] = {
        "timeout",       "20",        "srun",       "--mpi=none", "--overlap",
        "--immediate=5", "--nodes=1", "--ntasks=1", "--chdir=/",  "--job-name=wireup-ps"};
    g_autofree char *job = g_strdup_printf("--jobid=%.*s", (int)strcspn(step, "."), step);
    g_autoptr(GPtrArray) names = hostlist_expand(hosts, NULL);

    for (guint i = 0; names && i < MIN(names->len, MOST_HOSTS_TRIED); i++) {
        g_autofree char *node = g_strconcat("--nodelist=", names->pdata[i], NULL);
        g_autoptr(GPtrArray) command = g_ptr_array_new();

        for (size_t w = 0; w < G_N_ELEMENTS(start); w++)
            g_ptr_array_add(command, (char *)start[w]);
        g_ptr_array_add(command, job);
        g_ptr_array_add(command, node);
        for (const char *const *word = program; *word; word++)
            g_ptr_array_add(command, (char *)*word);
        g_ptr_array_add(command, NULL);
        g_autofree char *output = output_of((const char *const *)command->pdata);
        if (output && *output)
            return g_steal_pointer(&output);
    }
    return NULL;
}
