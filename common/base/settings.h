/* What a site or a user can choose. Each setting is spelt NAME=VALUE in plugstack.conf,
 * SLURM_WIREUP_NAME in the environment and --wireup-NAME on srun's command line. */
#ifndef WIREUP_SETTINGS_H
#define WIREUP_SETTINGS_H

#include "common/base/error.h"

#include <stddef.h>

#define SETTING_PREFIX "SLURM_WIREUP_"

enum setting_id {
    SETTING_MAP_BY,
    SETTING_BIND_TO,
    SETTING_RANKFILE,
    SETTING_REPORT,
    SETTING_PROTOCOLS,
    SETTING_ON_FAILURE,
    SETTING_TIMEOUT,
    SETTING_PATIENCE,
    SETTING_OVERSUBSCRIBE,
    SETTING_SERVER,
    SETTING_PORTS,
    SETTING_TMPDIR,
    SETTING_FANOUT,
    SETTING_VERBOSE,
    SETTING_COUNT
};

/* Bits, so that a set of them is a step's offer. */
enum dialect {
    DIALECT_NONE = 0,
    DIALECT_PMI1 = 1,
    DIALECT_PMI2 = 2,
    DIALECT_PMIX = 4,
};

enum report {
    REPORT_BINDINGS = 1,
    REPORT_TIMING = 2,
};

struct setting {
    const char *name;
    const char *variable; /* the part after SETTING_PREFIX */
    const char *argument; /* for help texts; NULL for a switch, in brackets if it is optional */
    const char *fallback;
    int (*check)(const char *value, struct error *err);
    const char *help;
};

extern const struct setting setting_table[SETTING_COUNT];

/* The values that one source gives, borrowed from it; NULL where it is silent. */
struct settings {
    const char *values[SETTING_COUNT];
};

/* Checks a value and records it. NULL turns a switch on. */
int settings_set(struct settings *settings, enum setting_id id, const char *value,
                 struct error *err);

/* The same for a word of plugstack.conf: NAME=VALUE, or NAME for a switch. */
int settings_assign(struct settings *settings, const char *word, struct error *err);

/* Gives every setting a value: the option's, else this process's variable's, else the site's, else
 * the fallback. Fails if a variable is malformed. */
int settings_resolve(struct settings *resolved, const struct settings *options,
                     const struct settings *site, struct error *err);

/* map-by, bind-to and rankfile together are one placement policy. */
bool setting_is_placement(enum setting_id id);
bool settings_have_placement(const struct settings *settings);
void settings_drop_placement(struct settings *settings);

bool setting_needs_value(enum setting_id id);

/* Readers for values that have been checked. */
bool setting_is_on(const char *value);
bool setting_survives(const char *on_failure);
unsigned setting_number(const char *value);
unsigned setting_dialects(const char *value);
unsigned setting_reports(const char *value);                          /* of enum report */
bool setting_ports(const char *value, unsigned *low, unsigned *high); /* false if it is empty */

const char *dialect_name(enum dialect dialect);

#endif
