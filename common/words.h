/* NULL-terminated lists of strings, such as commands and environments. Free each with g_strfreev().
 */
#ifndef WIREUP_WORDS_H
#define WIREUP_WORDS_H

#include <glib.h>
#include <sys/types.h>

/* Copies the words of `first`, and then those of `second`, which may be NULL. */
char **words_join(const char *const *first, const char *const *second);

/* Splits text at its NULs. */
char **words_split(const char *text, size_t length);

/* The same for a process's file in /proc, such as "environ". One that is hidden has no words. */
char **words_of_process(pid_t pid, const char *file);

#endif
