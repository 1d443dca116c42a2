/* Where a task's program is looked for. */
#include "server/roles.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns only if the program is in none of the directories. */
static void try_in(const char *directories, char *const *argv, int *error)
{
    char path[PATH_MAX];

    for (const char *at = directories, *end = at; *end; at = end + 1) {
        end = strchrnul(at, ':');
        if (snprintf(path, sizeof path, "%.*s/%s", (int)MAX(end - at, 1), end > at ? at : ".",
                     argv[0]) >= (int)sizeof path)
            continue;
        /* A directory that is closed to the user is no reason to say "Permission denied". */
        if (access(path, F_OK) == 0 && execvp(path, argv) < 0)
            *error = errno;
    }
}

void search_exec(char *const *argv, const char *path, const char *fallback)
{
    const char *usual = getenv("PATH");
    int error = ENOENT;

    if (*argv[0] == '/') {
        execvp(argv[0], argv);
        return;
    }
    try_in(path, argv, &error);
    if (!strchr(argv[0], '/'))
        try_in(usual ? usual : "/bin:/usr/bin", argv, &error);
    try_in(".", argv, &error);
    try_in(fallback, argv, &error);
    errno = error;
}
