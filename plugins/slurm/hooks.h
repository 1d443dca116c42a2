/* What the mpi plugin offers the SPANK plugin in the same process. The mpi plugin does the work;
 * SPANK sees a few things that no mpi hook does, and passes them on. */
#ifndef WIREUP_SLURM_HOOKS_H
#define WIREUP_SLURM_HOOKS_H

#include "common/base/settings.h"

#include <stdint.h>

#define HOOKS_LIBRARY "mpi_wireup.so"
#define HOOKS_SYMBOL "wireup_plugin_hooks"

/* Each plugin holds this text, so that its versions can be read without loading it. */
#define PLUGIN_STAMP_START "wireup-plugin "
#define PLUGIN_QUOTE(number) #number
#define PLUGIN_STAMP(slurm_version)                                                                \
    [[gnu::used]] static const char stamp[] =                                                      \
        PLUGIN_STAMP_START PACKAGE_VERSION " " PLUGIN_QUOTE(slurm_version)

struct plugin_hooks {
    const char *version; /* stays first: the rest is used only between equal versions */
    /* In srun, before the launch. The values must outlive it. */
    void (*choose)(const struct settings *options, const struct settings *site);
    /* In slurmstepd. */
    void (*promise_exits)(void);
    void (*note_cores)(const char *cores);
    void (*task_exit)(uint32_t local, int status, uint32_t task_count);
};

#endif
