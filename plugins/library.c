#include "plugins/library.h"

#include "mapping/map.h"

/* Among equal priorities the earliest wins, so a launcher comes before those that it runs in. */
const struct choice *const discovery_plugins[] = {
    &discovery_pmix.choice,      &discovery_pmi1.choice,       &discovery_pmi2.choice,
    &discovery_seed.choice,      &discovery_starter.choice,    &discovery_openmpi.choice,
    &discovery_hydra.choice,     &discovery_flux.choice,       &discovery_slurm.choice,
    &discovery_pmi_env.choice,   &discovery_lsf.choice,        &discovery_pbs.choice,
    &discovery_singleton.choice, &discovery_gridengine.choice, nullptr,
};

const struct choice *const db_plugins[] = {&db_pmix.choice, &db_pmi.choice, &db_hash.choice,
                                           nullptr};

const struct choice *const dynamic_plugins[] = {&dynamic_pmix.choice, &dynamic_pmi.choice,
                                                &dynamic_null.choice, nullptr};

void library_locate(const struct map *map, struct identity *me)
{
    me->node = (int)map_node_of(map, me->rank);
    me->local_rank = (int)map_local_rank(map, me->rank);
}
