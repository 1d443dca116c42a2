/* When one of a node's tasks exits, slurmstepd sleeps for 100 ms so that one message can report
 * many. The ranks of an MPI job end together, so that sleep is most of the time from their end to
 * srun's. This ends it once there is no task left to wait for. */
#ifndef WIREUP_SLURM_PAUSE_H
#define WIREUP_SLURM_PAUSE_H

#include <stdbool.h>
#include <sys/types.h>

/* For the thread that has reaped a task. It does nothing unless the others are that thread's
 * children, which they are not where Slurm runs hooks in a process of their own (contain_spank). */
void pause_note_exit(bool (*is_task)(void *arg, pid_t child), void *arg);

/* Before the plugin is unloaded. */
void pause_stop(void);

#endif
