/* How a spawned step learns what it is: one variable in its launcher's environment, which reaches
 * both its coordinator and the stub that each of its tasks starts as. */
#ifndef WIREUP_SPAWNED_H
#define WIREUP_SPAWNED_H

#include "common/base/error.h"
#include "server/message.h"

#define SPAWNED_VARIABLE "SLURM_WIREUP_SPAWN"

/* Below what Slurm and the kernel allow for one variable. */
enum {
    SPAWNED_MOST_LENGTH = 120 * 1024
};

struct spawned {
    uint64_t reservation;
    GVariant *slots; /* the job's */
    GVariant *apps;  /* [SPAWN_APP] */
    GVariant *preput;
    bool must_init;
};

/* `request` is a SPAWN_REQUEST. Free the result with g_free(). */
char *spawned_encode(uint64_t reservation, GVariant *slots, GVariant *request);

/* Returns false if the variable is absent. */
bool spawned_decode(char *const *environment, struct spawned *spawned);

uint32_t spawned_app_size(GVariant *apps, size_t app);

/* A job's slots are [host list, the slots of each], so that those of a large job fit the variable.
 * Packing returns a floating reference, and takes NULL for none. */
struct allocation;
GVariant *spawned_pack_slots(const struct allocation *allocation);
struct allocation *spawned_unpack_slots(GVariant *slots, struct error *err);

#endif
