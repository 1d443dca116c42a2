/* When one of a node's tasks exits, slurmstepd sleeps for 100 ms so that one message can
 * report many. The ranks of an MPI job end together, so that sleep is most of the time from their
 * end to srun's. These end it as soon as there is no task left to wait for.
 *
 * Both are called in slurmstepd's main thread.
 */
#ifndef WIREUP_SLURM_PAUSE_H
#define WIREUP_SLURM_PAUSE_H

#include <sys/types.h>

void pause_note_task(pid_t pid);
void pause_note_exit(pid_t pid); /* when slurmstepd has reaped it */

#endif
