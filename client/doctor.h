/* The parts of wireup doctor. */
#ifndef WIREUP_DOCTOR_H
#define WIREUP_DOCTOR_H

#include "common/findings.h"
#include "common/trial.h"

/* Has `launcher` start a task on each of `count` nodes, which checks its host. */
void doctor_nodes(const char *const *launcher, unsigned count);

/* Has `launcher` start `size` tasks, which swap keys over each protocol in turn. */
void doctor_exchanges(const char *const *launcher, unsigned size, const char *remedy);

/* The side of one of those tasks. Returns its exit status. */
int doctor_exchange_task(void);

void doctor_program(const char *program);

#endif
