/* What wireup doctor asks of Slurm. */
#ifndef WIREUP_SLURM_DOCTOR_H
#define WIREUP_SLURM_DOCTOR_H

#include <stdbool.h>

/* Checks that this host's Slurm loads both plugins. */
void slurm_doctor_host(void);

/* Has each node of the caller's allocation check itself, and then runs jobs on them all.
 * Returns false if there is no allocation. */
bool slurm_doctor_allocation(void);

const char *slurm_doctor_node_name(void);

#endif
