/* One step with a task on each node, which has all that the job has there. */
#include "plugins/remote.h"

#include "mapping/hostlist.h"
#include "plugins/allocation.h"
#include "plugins/slurm/launch.h"
#include "plugins/slurm/unbind.h"

static int priority(const void *env, struct error *err)
{
    if (allocation_slurm.choice.priority(env, err) < 0)
        return CHOICE_UNUSABLE;
    return remote_priority_if(env, "SLURM_JOB_ID", "srun", 50, err);
}

static const char *unbinding_option(void)
{
    static char *site;

    if (!site)
        g_spawn_sync(nullptr, (char **)slurm_site_command, nullptr,
                     G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, nullptr, nullptr, &site,
                     nullptr, nullptr, nullptr);
    return slurm_unbinding_option(site ? site : "");
}

static void command(GPtrArray *words, const GPtrArray *hosts, char ***environment)
{
    g_autofree const char **names = g_new(const char *, hosts->len);

    for (guint i = 0; i < hosts->len; i++)
        names[i] = ((const struct allocation_host *)hosts->pdata[i])->name;
    g_autofree char *list = hostlist_fold(names, hosts->len);

    remote_add(words, "srun", "--mpi=none", "--overlap", "--whole", unbinding_option(),
               "--ntasks-per-node=1", "--export=ALL", "--input=all", "--kill-on-bad-exit=0",
               "--wait=0", "--quiet", "--job-name=wireup", nullptr);
    if (allocation_getenv(*environment, "SLURM_JOB_NODELIST_HET_GROUP_0"))
        g_ptr_array_add(words, g_strdup_printf("--het-group=%u", remote_first(hosts)->component));
    g_ptr_array_add(words, g_strdup_printf("--nodes=%u", hosts->len));
    g_ptr_array_add(words, g_strdup_printf("--ntasks=%u", hosts->len));
    g_ptr_array_add(words, g_strdup_printf("--nodelist=%s", list));
    slurm_scrub(*environment);
}

const struct remote remote_slurm = {
    .choice = {"slurm", priority},
    .command = command,
    .name_variable = "SLURMD_NODENAME",
    .address_variable = "SLURM_SRUN_COMM_HOST",
    .passes_environment = true,
    .passes_input = true,
};
