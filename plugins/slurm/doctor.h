/* The part of Slurm's struct scheduler that is for wireup doctor. */
#ifndef WIREUP_SLURM_DOCTOR_H
#define WIREUP_SLURM_DOCTOR_H

void slurm_check_host(void);
const char *slurm_node_name(void);
unsigned slurm_count_nodes(void);
char **slurm_each_node(unsigned count, bool with_wireup);

#endif
