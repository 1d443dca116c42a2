/* A map as JSON, the one text form that keeps all of it. docs/mapping.md has the format. */
#ifndef WIREUP_MAPPING_JSON_H
#define WIREUP_MAPPING_JSON_H

#include "mapping/map.h"

/* Fails if a name or an argument is not UTF-8. */
int map_write_json(GString *out, const struct map *map, struct error *err);

/* `name` is for messages. */
struct map *map_parse_json(const char *name, const char *text, struct error *err);

#endif
