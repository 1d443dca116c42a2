/* The drop-in libpmi.so.0. */
#include "plugins/pmi/dropin/libpmi.h"

#include "tests/bench/clients/exchange.h"

static char space[256];

void start(void)
{
    int spawned;

    require(!PMI_Init(&spawned) && !PMI_Get_rank(&rank) && !PMI_Get_size(&size) &&
                !PMI_KVS_Get_my_name(space, sizeof space),
            "PMI_Init");
}

void put(const char *key, const char *value)
{
    require(!PMI_KVS_Put(space, key, value), "PMI_KVS_Put");
}

void fence(void)
{
    require(!PMI_KVS_Commit(space) && !PMI_Barrier(), "PMI_Barrier");
}

void get(int, const char *key, char *value, int capacity)
{
    require(!PMI_KVS_Get(space, key, value, capacity), "PMI_KVS_Get");
}

void finish(void)
{
    require(!PMI_Finalize(), "PMI_Finalize");
}
