/* What PMI's collectives carry between nodes: records of a number and two strings. Any number of
 * them can be joined with no separator. */
#ifndef WIREUP_PMI_RECORD_H
#define WIREUP_PMI_RECORD_H

#include <glib.h>
#include <stdint.h>

struct records {
    const char *at;
    size_t left;
};

void record_append(GString *out, uint32_t number, const char *first, const char *second);

struct records records_of(GBytes *bytes);
/* Returns false at the end, where records->left is 0 unless the last record is incomplete. */
bool record_next(struct records *records, uint32_t *number, const char **first,
                 const char **second);

#endif
