/* A SPANK plugin that writes the environment which srun sent, before any task hook has seen it,
 * to the file that its argument names. */
#include <slurm/spank.h>
#include <stdio.h>

SPANK_PLUGIN(environment, 1)

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    char **env;
    if (argc != 1 || !spank_remote(spank) || spank_get_item(spank, S_JOB_ENV, &env))
        return 0;
    FILE *file = fopen(argv[0], "a");
    if (!file)
        return -1;
    while (*env)
        fprintf(file, "%s\n", *env++);
    return fclose(file);
}
