/* Discovery answers "who am I?" from a copy of the environment.
 *
 * Launchers nest, and each passes on the variables of those around it. So first every plugin
 * removes the variables that it knows to be stale, and then the highest priority wins. */
#ifndef WIREUP_COMMON_DISCOVERY_H
#define WIREUP_COMMON_DISCOVERY_H

#include "common/select.h"

struct map;

enum {
    PRIORITY_SINGLETON = 0,
    PRIORITY_STARTER = 20,
    PRIORITY_SEED = 40,
    PRIORITY_SERVER = 60,
};

/* A number that is not known is WIREUP_UNKNOWN. */
struct identity {
    char job[256];
    int rank, first_rank, size;
    int local_rank, node, app;
};

/* The public wireup_map_t. A node whose name the launcher does not tell is named "". */
struct wireup_map {
    struct map *map;
    bool apps_known;
    const struct identity *me;
};

/* The context for the priority() of every plugin of the library. */
struct discovery {
    char **env;
    bool seed;
    bool repeats; /* this is a command that a script may run many times on one rank */
    const struct discovery_plugin *plugin;
    struct identity me;
    struct error no_server; /* if the plugin has no server: why */
};

struct discovery_plugin {
    struct choice choice;
    /* Removes the variables that this launcher shows to be stale. May be NULL. */
    void (*prune)(struct discovery *);
    /* Fills in `me`. WIREUP_ERR_NO_SERVER lets a plugin without a server try. */
    int (*identify)(struct discovery *);

    /* A plugin has both of these if it has a server, and else neither. */
    int (*map)(const struct identity *, struct wireup_map *);
    void (*leave)(void);
};

/* ---- For plugins ---- */

/* Returns NULL for a variable that is unset, empty or stale. */
const char *discovery_get(const struct discovery *d, const char *name);

/* Forgets the variables whose names start with `prefix`. */
void discovery_drop(struct discovery *d, const char *prefix);

/* Whether both variables are set, and the first has come down through more generations. */
bool discovery_is_older(const struct discovery *d, const char *name, const char *other);

/* Returns `priority` if the variable is set, else CHOICE_UNUSABLE and the reason. */
int discovery_needs(const struct discovery *d, const char *name, int priority, struct error *err);

/* Whether the variable names a socket that this process has inherited. If not, `why` says so. */
bool discovery_has_socket(const struct discovery *d, const char *name, struct error *why);

/* Reads a number from 0 up. An unset variable is an error if it is `required`, and else leaves
 * *number alone, as a NULL name does. */
int discovery_number(const struct discovery *d, const char *name, bool required, int *number);

/* The names of a launcher's variables. Only rank and size are required. */
struct discovery_variables {
    const char *job, *rank, *first_rank, *size, *local_rank, *node, *app;
    const char *label; /* the job is named "LABEL.JOB", or by whichever of them there is */
    int base;          /* what the launcher calls rank 0 */
};

/* Fills in d->me, and checks that the numbers agree. */
int discovery_read(struct discovery *d, const struct discovery_variables *variables);

/* Whether wireup itself set the variable, for this task or one that it descends from. */
bool discovery_from_wireup(const struct discovery *d, const char *name);

#endif
