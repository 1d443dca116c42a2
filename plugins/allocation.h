/* Finds the hosts and slots that a process has been given, from its environment. */
#ifndef WIREUP_PLUGINS_ALLOCATION_H
#define WIREUP_PLUGINS_ALLOCATION_H

#include "common/select.h"
#include "mapping/allocation.h"

struct allocation_reader {
    struct choice choice; /* its context is the environment */
    /* Adds the hosts to an empty allocation. Returns 0, or -1 with err set. */
    int (*read)(char *const *env, struct allocation *allocation, struct error *err);
};

extern const struct allocation_reader allocation_slurm;
extern const struct allocation_reader allocation_pbs;
extern const struct allocation_reader allocation_lsf;
extern const struct allocation_reader allocation_gridengine;
extern const struct allocation_reader allocation_local;

/* Returns a new allocation from the reader named `forced`, such as "slurm", or if that is NULL from
 * the best that applies; "local" always does. Sets *reader, unless that is NULL, to the one used.
 */
struct allocation *allocation_read(char *const *env, const char *forced,
                                   const struct allocation_reader **reader, struct error *err);

/* For the readers. A variable's value, or NULL if it is unset or empty. */
const char *allocation_getenv(char *const *env, const char *name);

/* `priority` if the variable has a value, else CHOICE_UNUSABLE. */
int allocation_priority_if(char *const *env, const char *name, int priority, struct error *err);

/* allocation_add() for a count that is still text, or NULL if it is missing. */
int allocation_add_counted(struct allocation *allocation, const char *name, const char *slots,
                           struct error *err);

/* Reads a file that names a host on each line, once for each slot. */
int allocation_add_file(struct allocation *allocation, const char *path, struct error *err);

#endif
