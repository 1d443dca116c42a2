/* Checks, copies and text forms of typed values. */
#ifndef WIREUP_LIB_VALUE_H
#define WIREUP_LIB_VALUE_H

#include "common/wireup.h"

#include <glib.h>

/* "int", "string" and so on. */
const char *value_type_name(enum wireup_type type);

/* Checks a caller's key and value, and sets the value's size. */
int value_check(const char *key, wireup_value_t *value);

/* Returns a copy for wireup_value_free(). A NUL follows its string or bytes. */
wireup_value_t value_copy(const wireup_value_t *value);

/* Appends a number so that it reads back exactly, a string as it is, or bytes in base64. */
void value_format(const wireup_value_t *value, GString *out);

/* Appends a JSON object with one member for each pair. WIREUP_ANY gives null. */
void value_format_json(const wireup_pair_t *pairs, size_t count, GString *out);

#endif
