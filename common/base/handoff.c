#include "common/base/handoff.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int handoff_put(struct handoff *handoff, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1, at = 0;

    while (at < handoff->count && strncmp(handoff->variables[at], variable, length) != 0)
        at++;
    char *copy = at < HANDOFF_MOST ? strdup(variable) : nullptr;
    if (!copy)
        return -1;
    free(handoff->variables[at]);
    handoff->variables[at] = copy;
    handoff->count += at == handoff->count;
    return 0;
}

int handoff_set(struct handoff *handoff, const char *name, const char *format, ...)
{
    char variable[4096];
    int length = snprintf(variable, sizeof variable, HANDOFF_PREFIX "%s=", name);
    va_list args;

    va_start(args, format);
    length += vsnprintf(variable + length, sizeof variable - length, format, args);
    va_end(args);
    return (size_t)length < sizeof variable ? handoff_put(handoff, variable) : -1;
}

void handoff_clear(struct handoff *handoff)
{
    for (size_t i = 0; i < handoff->count; i++)
        free(handoff->variables[i]);
    memset(handoff, 0, sizeof *handoff);
}

const char *handoff_find(char *const *variables, const char *name)
{
    char start[64];
    int length = snprintf(start, sizeof start, HANDOFF_PREFIX "%s=", name);

    for (; *variables; variables++)
        if (strncmp(*variables, start, length) == 0)
            return *variables + length;
    return "";
}

const char *handoff_get(const char *name)
{
    return handoff_find(environ, name);
}

const char *handoff_setting(enum setting_id id)
{
    const char *value = handoff_get(setting_table[id].variable);

    return *value ? value : setting_table[id].fallback;
}
