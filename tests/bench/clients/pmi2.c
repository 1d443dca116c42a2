/* Whichever libpmi2.so.0 the loader finds. */
#include "tests/bench/clients/exchange.h"

#include <slurm/pmi2.h>

void start(void)
{
    int spawned, appnum;

    require(PMI2_Init(&spawned, &size, &rank, &appnum) == PMI2_SUCCESS, "PMI2_Init");
}

void put(const char *key, const char *value)
{
    require(PMI2_KVS_Put(key, value) == PMI2_SUCCESS, "PMI2_KVS_Put");
}

void fence(void)
{
    require(PMI2_KVS_Fence() == PMI2_SUCCESS, "PMI2_KVS_Fence");
}

void get(int owner, const char *key, char *value, int capacity)
{
    int length;

    require(PMI2_KVS_Get(nullptr, owner, key, value, capacity, &length) == PMI2_SUCCESS,
            "PMI2_KVS_Get");
}

void finish(void)
{
    require(PMI2_Finalize() == PMI2_SUCCESS, "PMI2_Finalize");
}
