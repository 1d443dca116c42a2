/* Text files as people save them. Every reader of hostfiles, rankfiles and saved maps starts here.
 */
#ifndef WIREUP_LINES_H
#define WIREUP_LINES_H

#include "common/base/error.h"

#include <glib.h>

constexpr int LINES_MAX_MIB = 128;

/* Returns the text of a file or pipe without its byte-order mark, or NULL. Free it with g_free().
 */
char *lines_load(const char *path, struct error *err);

/* Gets the words of a line, at least one, and may change them. Returns 0, or -1 with err set. */
typedef int lines_fn(void *arg, char **words, unsigned line, struct error *err);

/* Calls `handle` for each line that has more than a comment, whatever ends the lines. White space
 * around '=', ':' and ',' does not split a word. An error is prefixed with "NAME:LINE: ". */
int lines_parse(const char *name, const char *text, lines_fn *handle, void *arg, struct error *err);

/* Both of the above. */
int lines_read(const char *path, lines_fn *handle, void *arg, struct error *err);

#endif
