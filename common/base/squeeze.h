/* PMI carries only text, so MPIs spell their addresses in hexadecimal digits. wireup keeps and
 * sends each run of those in four sevenths of its length. The result is still a C string. */
#ifndef WIREUP_SQUEEZE_H
#define WIREUP_SQUEEZE_H

#include <stddef.h>

/* The most bytes, with its NUL, that a value of this length may become. */
#define SQUEEZED_SIZE(length) (2 * (length) + 1)

/* Returns `room`. */
char *squeeze(const char *value, char *room);

/* As snprintf() does, returns the value's whole length and stores at most `size` bytes. */
size_t unsqueeze(const char *squeezed, char *value, size_t size);

#endif
