#include "client/lib/lineage.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pid_t lineage_parent(pid_t pid)
{
    g_auto(GStrv) status = lineage_strings(pid, "status");
    const char *line = *status ? strstr(*status, "\nPPid:") : NULL;

    return line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

bool lineage_includes(pid_t pid)
{
    for (pid_t at = getpid(); at > 0; at = lineage_parent(at))
        if (at == pid)
            return true;
    return false;
}

char **lineage_strings(pid_t pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    g_autofree char *text = NULL;
    GPtrArray *strings = g_ptr_array_new();
    size_t length;

    if (!g_file_get_contents(path, &text, &length, NULL))
        length = 0;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1)
        g_ptr_array_add(strings, g_strdup(text + at));
    g_ptr_array_add(strings, NULL);
    return (char **)g_ptr_array_free(strings, FALSE);
}

unsigned lineage_age(const char *name, const char *value)
{
    unsigned age = 0;

    for (pid_t at = getppid(); at > 0 && value; at = lineage_parent(at), age++) {
        g_auto(GStrv) env = lineage_strings(at, "environ");

        if (g_strcmp0(g_environ_getenv(env, name), value) != 0)
            break;
    }
    return age;
}
