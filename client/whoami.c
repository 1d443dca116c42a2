/* wireup whoami: what discovery makes of this process. */
#include "client/command.h"
#include "client/task.h"
#include "common/lib/value.h"

#include <stdio.h>
#include <stdlib.h>

static void add_text(GString *out, const char *name, int number)
{
    if (number != WIREUP_UNKNOWN)
        g_string_append_printf(out, ", %s %d", name, number);
}

static void describe(const wireup_t *w, GString *out)
{
    g_string_printf(out, "job %s, rank %d of %d", wireup_job(w), wireup_rank(w), wireup_size(w));
    if (wireup_first_rank(w) != 0)
        add_text(out, "first rank", wireup_first_rank(w));
    add_text(out, "local rank", wireup_local_rank(w));
    add_text(out, "node", wireup_node(w));
    add_text(out, "app", wireup_app(w));
    g_string_append_printf(out, " (%s)", wireup_plugin(w, WIREUP_DISCOVERY));
}

static wireup_value_t known(int number)
{
    return number == WIREUP_UNKNOWN ? (wireup_value_t){WIREUP_ANY, 0, {}} : wireup_int(number);
}

static void describe_json(const wireup_t *w, GString *out)
{
    const wireup_pair_t facts[] = {
        {"job", wireup_string(wireup_job(w))},
        {"rank", wireup_int(wireup_rank(w))},
        {"first_rank", wireup_int(wireup_first_rank(w))},
        {"size", wireup_int(wireup_size(w))},
        {"local_rank", known(wireup_local_rank(w))},
        {"node", known(wireup_node(w))},
        {"app", known(wireup_app(w))},
        {"plugin", wireup_string(wireup_plugin(w, WIREUP_DISCOVERY))},
        {"db", wireup_string(wireup_plugin(w, WIREUP_DB))},
        {"dynamic", wireup_string(wireup_plugin(w, WIREUP_DYNAMIC))},
    };

    value_format_json(facts, G_N_ELEMENTS(facts), out);
}

static int run_whoami(int argc, char **argv)
{
    gboolean json = FALSE;
    gboolean seed = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one line of JSON", nullptr},
        {"seed", 0, 0, G_OPTION_ARG_NONE, &seed, "Answer as a process that hosts its own job",
         nullptr},
        {nullptr, 0, 0, 0, nullptr, nullptr, nullptr},
    };
    g_autoptr(GString) out = g_string_new(nullptr);
    wireup_t *w;

    if (!command_parse(&command_whoami, nullptr, options,
                       "WIREUP_DISCOVERY=NAME forces a plugin.\n\n"
                       "Examples:\n"
                       "  srun -n 4 wireup whoami\n"
                       "  mpiexec -n 4 wireup whoami --json\n",
                       &argc, &argv))
        return EXIT_USAGE;
    if (task_enter(seed ? WIREUP_SEED : 0, &w) != WIREUP_OK)
        return command_fail(EXIT_FAILURE, "%s", wireup_error());
    (json ? describe_json : describe)(w, out);
    task_leave(w);
    puts(out->str);
    return EXIT_SUCCESS;
}

const struct command command_whoami = {
    "whoami", "Print this process's job and rank, and which plugin found them", run_whoami};
