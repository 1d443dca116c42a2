/* libwireup for the commands that a task's script may run many times, and several at once. */
#ifndef WIREUP_TASK_H
#define WIREUP_TASK_H

#include "common/wireup.h"

/* Waits until the rank's other commands have ended, then calls wireup_init(). The turn lasts until
 * this process ends or calls task_leave(), so nothing in between may wait on a pipe. */
int task_enter(unsigned flags, wireup_t **w);
void task_leave(wireup_t *w);

#endif
