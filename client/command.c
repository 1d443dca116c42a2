#include "client/command.h"

#include <stdio.h>
#include <string.h>

bool command_parse(const struct command *command, const char *operands, const GOptionEntry *options,
                   const char *examples, int *argc, char ***argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_autoptr(GError) error = nullptr;

    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, TRUE);
    if (options)
        g_option_context_add_main_entries(context, options, nullptr);
    if (!g_option_context_parse(context, argc, argv, &error)) {
        command_fail(EXIT_USAGE, "%s; see 'wireup help %s'", error->message, command->name);
        return false;
    }
    /* GLib leaves "--" in place when something after it looks like an option. */
    if (*argc > 1 && strcmp((*argv)[1], "--") == 0) {
        (*argv)[1] = (*argv)[0];
        ++*argv;
        --*argc;
    }
    if (!operands && *argc > 1) {
        command_fail(EXIT_USAGE, "unexpected argument '%s'; see 'wireup help %s'", (*argv)[1],
                     command->name);
        return false;
    }
    return true;
}

int command_fail(int status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), message);
    return status;
}

const char *command_self(void)
{
    static char *path;

    if (!path)
        path = g_file_read_link("/proc/self/exe", nullptr);
    return path ? path : "wireup";
}
