/* The schedulers that the wireup command knows. */
#ifndef WIREUP_PLUGINS_SCHEDULER_H
#define WIREUP_PLUGINS_SCHEDULER_H

#include "common/scheduler.h"

extern const struct scheduler scheduler_slurm;

/* Returns NULL if this host has the commands of none. */
const struct scheduler *scheduler_find(struct error *err);

#endif
