/* Reading PMI's form of a map; map_to_vector() writes it. */
#ifndef WIREUP_VECTOR_H
#define WIREUP_VECTOR_H

#include "mapping/map.h"

/* Reads "(vector,(0,2,4))" as a map of `size` ranks of one program, on nodes named "". A vector
 * that lists fewer ranks repeats; a size of 0 takes it as written. Returns NULL if it is malformed.
 */
struct map *map_from_vector(const char *text, uint32_t size, struct error *err);

#endif
