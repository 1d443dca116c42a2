/* A map as `wireup map` shows it to people: nodes that look alike are folded into one group. */
#ifndef WIREUP_MAP_VIEW_H
#define WIREUP_MAP_VIEW_H

#include "mapping/machine.h"
#include "mapping/map.h"

/* One local rank, on every node of a group. */
struct view_row {
    char *ranks; /* "0,8,...,56" */
    uint32_t app;
    const char *list;    /* its CPUs, or NULL */
    hwloc_bitmap_t cpus; /* NULL if it is not bound, or its CPUs are not in the topology */
    char *device;        /* may be NULL */
};

struct view_group {
    char *title;
    GArray *rows;
};

struct view {
    const struct machine *machine;
    char *title;
    char *hardware;
    GPtrArray *programs; /* a line for each, if there are several */
    GArray *groups;
};

/* `policy` is the one that made the map, or NULL. `origin` says where the topology is from. The
 * view borrows from the map and the machine. */
struct view *view_create(const struct map *map, const struct machine *machine,
                         const struct policy *policy, const char *origin);
void view_destroy(struct view *view);

void view_write_table(GString *out, const struct view *view);
void view_write_svg(GString *out, const struct view *view);

#endif
