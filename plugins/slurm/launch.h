/* srun as the daemons' launcher. */
#ifndef WIREUP_SLURM_LAUNCH_H
#define WIREUP_SLURM_LAUNCH_H

#include "plugins/launcher.h"

/* Its `programs`: the words are srun's command line, since no mpi hook is told the programs. */
GPtrArray *slurm_programs(char *const *words, const GArray *parts, uint32_t size, uint32_t *app_of);

/* Takes out the variables that a new srun would read as options for its own step. */
void slurm_scrub(char **environment);

#endif
