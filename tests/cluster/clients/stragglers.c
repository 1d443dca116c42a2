/* A SPANK plugin that logs how many processes, besides slurmstepd, are in a step's cgroup when a
 * task has been reaped and the plugins before this one have had their turn. */
#include <glob.h>
#include <slurm/spank.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

SPANK_PLUGIN(stragglers, 1)

static int count_others(const char *path)
{
    char line[32];
    int count = 0;
    FILE *file = fopen(path, "r");
    if (!file)
        return -1;
    while (fgets(line, sizeof line, file))
        count += strtol(line, nullptr, 10) != getpid();
    fclose(file);
    return count;
}

int slurm_spank_task_exit(spank_t spank, int, char **)
{
    char pattern[128];
    uint32_t job, step;
    glob_t found;
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_STEPID, &step);
    snprintf(pattern, sizeof pattern,
             "/sys/fs/cgroup/freezer/slurm*/uid_*/job_%u/step_%u/cgroup.procs", job, step);
    if (glob(pattern, 0, nullptr, &found) == 0)
        slurm_info("stragglers: %d", count_others(found.gl_pathv[0]));
    globfree(&found);
    return 0;
}
