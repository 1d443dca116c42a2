/* Lists of numbers in the form "0-3,8", as used for ranks and CPUs. */
#ifndef WIREUP_RANGES_H
#define WIREUP_RANGES_H

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

/* Joins neighbours that count up by one, keeping the order. Free the result with g_free(). */
char *ranges_fold(const uint32_t *values, size_t count);

/* Returns a new array of uint32_t in the order written, empty for "", or NULL if the text is
 * malformed or lists more than `limit` numbers. */
GArray *ranges_parse(const char *text, size_t limit, struct error *err);

/* For other parsers. Reads digits at *cursor and moves past them; returns false if there are none
 * or they exceed `highest`. */
bool ranges_scan_number(const char **cursor, uint64_t highest, uint64_t *value);

/* Likewise for "N" or "N-M", where M is not below N. */
bool ranges_scan(const char **cursor, uint64_t highest, uint64_t *low, uint64_t *high);

#endif
