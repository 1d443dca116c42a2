/* Without a scheduler's starter: ssh, or a command that takes a host and words as it does. */
#include "plugins/remote.h"

#include "plugins/allocation.h"

static char **read_command(char *const *env)
{
    const char *given = allocation_getenv(env, REMOTE_SSH_VARIABLE);
    char **words = nullptr;

    /* Many hosts cannot share one terminal to ask for passwords. */
    g_shell_parse_argv(given ? given : "ssh -x -T -o BatchMode=yes", nullptr, &words, nullptr);
    return words;
}

static int priority(const void *env, struct error *err)
{
    g_auto(GStrv) words = read_command(env);

    if (words)
        return 0;
    errorf(err, "the ssh command '%.80s' is empty or has an open quote",
           allocation_getenv(env, REMOTE_SSH_VARIABLE));
    return CHOICE_BROKEN;
}

static void command(GPtrArray *words, const GPtrArray *hosts, char ***environment)
{
    const struct allocation_host *host = remote_first(hosts);
    g_auto(GStrv) start = read_command(*environment);

    for (char **word = start; *word; word++)
        remote_add(words, *word, nullptr);
    if (host->user)
        remote_add(words, "-l", host->user, nullptr);
    remote_add(words, host->name, nullptr);
}

const struct remote remote_ssh = {
    .choice = {"ssh", priority},
    .command = command,
    .address_variable = "SSH_CONNECTION",
    .uses_shell = true,
    .passes_input = true,
};
