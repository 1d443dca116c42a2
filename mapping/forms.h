/* The text forms of a map, in which it is saved and loaded. */
#ifndef WIREUP_FORMS_H
#define WIREUP_FORMS_H

#include "mapping/allocation.h"
#include "mapping/machine.h"

struct form {
    const char *name;
    /* Appends the map. Only a rankfile needs the machine. */
    int (*write)(GString *out, const struct map *map, const struct machine *machine,
                 struct error *err);
};

/* json, vector, explicit, rankfile and slurm-hostfile; the last entry has no name. */
extern const struct form forms[];

/* Reads any of the forms, which it tells apart by their first word. `name` is for messages. The
 * machine has a rankfile's cores. `hosts` names the nodes of the forms that only number them; if it
 * is NULL they are node0, node1 and so on. Every form but JSON gives one nameless program. */
struct map *forms_parse(const char *name, const char *text, const struct allocation *hosts,
                        const struct machine *machine, struct error *err);
struct map *forms_load(const char *path, const struct allocation *hosts,
                       const struct machine *machine, struct error *err);

#endif
