/* What Slurm's commands tell about the cluster and the user's steps, from any host that has them.
 */
#ifndef WIREUP_SLURM_STEPS_H
#define WIREUP_SLURM_STEPS_H

#include <glib.h>

/* Returns a new table from JOB.STEP to the step's host list. It is empty where there is no Slurm.
 */
GHashTable *slurm_list_steps(void);

/* Returns the option that keeps srun from binding tasks. Where Slurm cannot bind, srun would
 * complain of that option, and a harmless one is returned. */
const char *slurm_unbinding_option(void);

/* Turns ARRAY_INDEX[.STEP] into JOB[.STEP], and copies any other id. */
char *slurm_plain_id(const char *id);

/* Runs a program on one of those hosts, beside the step. Returns its output, or NULL. */
char *slurm_run_beside(const char *step, const char *hosts, const char *const *program);

#endif
