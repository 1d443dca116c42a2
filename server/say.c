#include "common/base/handoff.h"
#include "server/roles.h"

#include <stdio.h>
#include <unistd.h>

[[gnu::format(printf, 1, 0)]]
static void say_list(const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);

    /* srun --pty leaves the terminal raw. */
    dprintf(STDERR_FILENO, "wireup: %s%s\n", g_strchomp(text), isatty(STDERR_FILENO) ? "\r" : "");
}

void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

void mention(const char *format, ...)
{
    va_list args;

    if (!setting_is_on(handoff_setting(SETTING_VERBOSE)))
        return;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
}
