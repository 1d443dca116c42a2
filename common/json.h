/* Writing JSON. */
#ifndef WIREUP_JSON_H
#define WIREUP_JSON_H

#include <glib.h>

/* Appends text in quotes. Bytes that are not UTF-8 become U+FFFD. */
void json_append_string(GString *out, const char *text);

#endif
