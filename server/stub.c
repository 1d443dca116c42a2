/* A spawned task starts here, since its programs may differ in more than a launcher can express:
 * each has its own directory, variables and search path. */
#include "common/base/settings.h"
#include "server/roles.h"
#include "server/spawned.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As an abort, the reason reaches the user once, however many tasks have it. */
static int give_up(const char *what, const char *name)
{
    g_autofree char *text = g_strdup_printf("%s %.800s: %s", what, name, strerror(errno));
    const char *fd = getenv("PMI_FD");

    if (!fd || dprintf((int)setting_number(fd), "cmd=abort exitcode=%d message=%s\n",
                       EXIT_CANNOT_RUN, g_strdelimit(text, "\n\\", ' ')) < 0)
        say("%s", text);
    return EXIT_CANNOT_RUN;
}

/* Some parents pass their whole environment, which says who they are. */
static void set_variables(const char *const *variables)
{
    for (; *variables; variables++) {
        g_autofree char *name = g_strndup(*variables, strcspn(*variables, "="));

        if ((*variables)[strlen(name)] && !g_str_has_prefix(name, "PMI_") &&
            !g_str_has_prefix(name, "PMIX_") && !g_str_has_prefix(name, "SLURM"))
            setenv(name, *variables + strlen(name) + 1, 1);
    }
}

static int run(GVariant *app)
{
    const char *wdir, *path, *parents;
    g_autofree char **argv = nullptr;
    g_autofree const char **variables = nullptr;

    g_variant_get(app, "(^a&ay^a&ayu^&ay^&ay^&ay^&ay^&ay)", &argv, &variables, nullptr, &wdir,
                  nullptr, nullptr, &path, &parents);
    if (chdir(wdir) < 0)
        return give_up("cannot change to the directory", wdir);
    setenv("PWD", wdir, 1);
    set_variables(variables);
    if (!argv[0])
        return EXIT_CANNOT_RUN;
    search_exec(argv, path, parents);
    return give_up("cannot run", argv[0]);
}

int stub_main(void)
{
    const char *text = getenv("PMI_RANK");
    struct spawned spawned;

    if (!text || !spawned_decode(environ, &spawned)) {
        say("this task was not spawned by wireup");
        return EXIT_CANNOT_RUN;
    }
    uint32_t rank = setting_number(text);
    size_t app = 0;

    unsetenv(SPAWNED_VARIABLE);
    while (app + 1 < g_variant_n_children(spawned.apps) &&
           rank >= spawned_app_size(spawned.apps, app))
        rank -= spawned_app_size(spawned.apps, app++);
    return run(g_variant_get_child_value(spawned.apps, app));
}
