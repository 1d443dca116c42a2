/* Reaching the user's running steps from any host that has Slurm's commands. */
#ifndef WIREUP_SLURM_STEPS_H
#define WIREUP_SLURM_STEPS_H

#include <glib.h>

/* Returns a new table from JOB.STEP to the step's host list. It is empty where there is no Slurm.
 */
GHashTable *slurm_list_steps(void);

/* Runs a program on one of those hosts, beside the step. Returns its output, or NULL. */
char *slurm_run_beside(const char *step, const char *hosts, const char *const *program);

#endif
