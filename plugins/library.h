/* libwireup's plugins. */
#ifndef WIREUP_PLUGINS_LIBRARY_H
#define WIREUP_PLUGINS_LIBRARY_H

#include "common/lib/db.h"
#include "common/lib/dynamic.h"

/* For select_choice(). */
extern const struct choice *const discovery_plugins[], *const db_plugins[],
                                                           *const dynamic_plugins[];

extern const struct discovery_plugin discovery_pmix, discovery_pmi1, discovery_pmi2, discovery_seed,
    discovery_starter, discovery_openmpi, discovery_hydra, discovery_flux, discovery_slurm,
    discovery_lsf, discovery_pbs, discovery_pmi_env, discovery_singleton, discovery_gridengine;
extern const struct db_plugin db_hash, db_pmix, db_pmi;
extern const struct dynamic_plugin dynamic_pmix, dynamic_pmi, dynamic_null;

/* For the plugins: sets me->node and me->local_rank from a map. */
void library_locate(const struct map *map, struct identity *me);

#endif
