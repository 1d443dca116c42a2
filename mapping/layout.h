/* A layout deals ranks, in order, to numbered groups. A map has one for nodes and one for programs.
 *
 * Runs of ranks fold into blocks as they arrive, so a regular layout stays small however it is
 * fed. Lookups change nothing and are binary searches. */
#ifndef WIREUP_LAYOUT_H
#define WIREUP_LAYOUT_H

#include <glib.h>
#include <stdint.h>

/* From rank `first` on: `each` ranks to each of `width` adjacent groups, `rounds` times over. */
struct layout_block {
    uint32_t first;
    uint32_t group;
    uint32_t width;
    uint32_t each;
    uint32_t rounds;
};

struct layout;

struct layout *layout_create(void);
void layout_destroy(struct layout *layout);

void layout_add_group(struct layout *layout);
void layout_append(struct layout *layout, uint32_t group, uint32_t count);

uint32_t layout_size(const struct layout *layout);
uint32_t layout_group_size(const struct layout *layout, uint32_t group);
uint32_t layout_group_of(const struct layout *layout, uint32_t rank);
uint32_t layout_place_of(const struct layout *layout, uint32_t rank);
uint32_t layout_member(const struct layout *layout, uint32_t group, uint32_t place);

/* Returns a new array of struct layout_block that covers every rank. */
GArray *layout_blocks(const struct layout *layout);

#define LAYOUT_PACKED "a(uuuu)"

GVariant *layout_pack(const struct layout *layout);

/* Fills a layout that has its groups and no ranks. Returns false if a block is empty, names a
 * group that does not exist or takes the size past `limit`. */
bool layout_unpack(struct layout *layout, GVariant *packed, uint32_t limit);

#endif
