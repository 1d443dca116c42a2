/* What `wireup run` tells its launcher table in the daemons. The one word of its launch plan is the
 * packed map, boxed and armored. */
#ifndef WIREUP_COMMON_RUN_H
#define WIREUP_COMMON_RUN_H

#define RUN_LAUNCHER "run"

/* In the environment that it gives its coordinator, and so in that of the runs that it spawns. */
#define RUN_JOB_VARIABLE "SLURM_WIREUP_RUN_JOB"
#define RUN_HOSTS_VARIABLE "SLURM_WIREUP_RUN_HOSTS"     /* with their slots, as in a hostfile */
#define RUN_ELASTIC_VARIABLE "SLURM_WIREUP_RUN_ELASTIC" /* set if nobody has stated those slots */

#endif
