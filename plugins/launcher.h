/* The launchers that the daemons know. */
#ifndef WIREUP_PLUGINS_LAUNCHER_H
#define WIREUP_PLUGINS_LAUNCHER_H

#include "common/launcher.h"

extern const struct launcher slurm_launcher, run_launcher;

/* Returns the one with this name, or NULL. */
const struct launcher *launcher_find(const char *name, struct error *err);

#endif
