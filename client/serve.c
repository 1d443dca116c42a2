/* wireup serve: becomes a broker that any of the user's jobs can join. */
#include "client/command.h"

#include "common/base/daemon.h"
#include "common/base/handoff.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int run(int argc, char **argv)
{
    g_autofree char *file = nullptr, *ports = nullptr;
    const GOptionEntry options[] = {{"file", 'f', 0, G_OPTION_ARG_FILENAME, &file,
                                     "Write the address and the secret here", "FILE"},
                                    {"ports", 0, 0, G_OPTION_ARG_STRING, &ports,
                                     "Listen only on one of these TCP ports", "LOW-HIGH"},
                                    {}};
    struct settings given = {}, settings;
    struct handoff handoff = {};
    struct error err;

    if (!command_parse(&command_serve, nullptr, options,
                       "Example:\n"
                       "  wireup serve --file ~/meet &\n"
                       "  srun --mpi=wireup --wireup-server ~/meet ./server    # in one job\n"
                       "  srun --mpi=wireup --wireup-server ~/meet ./client    # in another\n",
                       &argc, &argv))
        return EXIT_USAGE;
    if ((file && settings_set(&given, SETTING_SERVER, file, &err) < 0) ||
        (ports && settings_set(&given, SETTING_PORTS, ports, &err) < 0) ||
        settings_resolve(&settings, &given, &(struct settings){}, &err) < 0)
        return command_fail(EXIT_USAGE, "%s", err.text);
    if (!*settings.values[SETTING_SERVER])
        return command_fail(EXIT_USAGE, "say with --file where jobs will find this server");

    g_autofree char *path = g_canonicalize_filename(settings.values[SETTING_SERVER], nullptr);
    handoff_set(&handoff, HANDOFF_VERSION, "%s", PACKAGE_VERSION);
    handoff_set(&handoff, setting_table[SETTING_SERVER].variable, "%s", path);
    handoff_set(&handoff, setting_table[SETTING_PORTS].variable, "%s",
                settings.values[SETTING_PORTS]);
    /* It asks the scheduler which jobs have ended. */
    for (char **variable = environ; *variable; variable++)
        if (g_str_has_prefix(*variable, "PATH=") || g_str_has_prefix(*variable, "SLURM_CONF"))
            handoff_put(&handoff, *variable);
    execve(DAEMON_PATH, (char *[]){"wireupd", "serve", nullptr}, handoff.variables);
    return command_fail(EXIT_FAILURE, "cannot run " DAEMON_PATH ": %s", strerror(errno));
}

const struct command command_serve = {"serve", "Let several jobs publish names and connect", run};
