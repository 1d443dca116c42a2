/* A GVariant as one printable word, for a variable, an argument or a line of a pipe. */
#ifndef WIREUP_ARMOR_H
#define WIREUP_ARMOR_H

#include <glib.h>

/* Consumes a floating reference. Free the result with g_free(). */
char *armor_encode(GVariant *value);

/* Returns a new reference. Any text gives a value of the type. */
GVariant *armor_decode(const char *type, const char *text);

#endif
