/* `wireup run` as the daemons' launcher. */
#ifndef WIREUP_LOCAL_LAUNCH_H
#define WIREUP_LOCAL_LAUNCH_H

#include "common/launcher.h"

/* In the environment that it gives its coordinator, and so in that of the runs that it spawns. */
#define RUN_JOB_VARIABLE "SLURM_WIREUP_RUN_JOB"
#define RUN_HOSTS_VARIABLE "SLURM_WIREUP_RUN_HOSTS"     /* with their slots, as in a hostfile */
#define RUN_ELASTIC_VARIABLE "SLURM_WIREUP_RUN_ELASTIC" /* set if nobody has stated those slots */

extern const struct launcher run_launcher;

struct allocation *run_launcher_hosts(char *const *environment, struct error *err);

/* The one word of its launch plan. Free it with g_free(). */
char *run_launcher_word(const struct map *map);

#endif
