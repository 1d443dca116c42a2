#include "common/lib/lineage.h"

#include "common/words.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pid_t lineage_parent(pid_t pid)
{
    g_auto(GStrv) status = words_of_process(pid, "status");
    const char *line = *status ? strstr(*status, "\nPPid:") : nullptr;

    return line ? (pid_t)strtol(line + strlen("\nPPid:"), nullptr, 10) : 0;
}

bool lineage_includes(pid_t pid)
{
    for (pid_t at = getpid(); at > 0; at = lineage_parent(at))
        if (at == pid)
            return true;
    return false;
}

unsigned lineage_age(const char *name, const char *value)
{
    unsigned age = 0;

    for (pid_t at = getppid(); at > 0 && value; at = lineage_parent(at), age++) {
        g_auto(GStrv) env = words_of_process(at, "environ");

        if (g_strcmp0(g_environ_getenv(env, name), value) != 0)
            break;
    }
    return age;
}
