#include "client/run/run.h"

#include "client/command.h"

#include <stdlib.h>
#include <string.h>

static const char examples[] =
    "--np, --soft, --host, --env, --wdir and --path are for the program that follows them. An "
    "option\n"
    "may have one dash or two, and these spellings of Open MPI and Hydra work too:\n"
    "  -n -H -f -machinefile -N -npernode -x -genv -mca -l -prepend-rank -tag-output -rf\n"
    "  -report-bindings -launcher -launcher-exec\n"
    "'wireup help map' lists the policies. Without one, ranks are not bound.\n\n"
    "Examples:\n"
    "  wireup run -n 4 ./program\n"
    "  wireup run -n 8 ./ocean : -n 2 -env MODEL ice ./ice\n"
    "  wireup run --hosts a:16,b:16 -x OMP_NUM_THREADS=4 --map-by numa:pe=4 --report -n 8 "
    "./hybrid\n";

/* The texts of the options that are checked after GLib has read them. */
static struct {
    char *count, **on, *soft, *directory, *path, **variables; /* for the program at hand */
    char **exports, *per_node, *reader, *file;
    struct settings settings;
} given;

static gboolean take_setting(const char *option, const char *value, void *, GError **error)
{
    g_autofree char *word =
        g_strconcat(option + 2, value && *value ? "=" : nullptr, value, nullptr);
    struct error err;

    if (settings_assign(&given.settings, g_intern_string(word), &err) == 0)
        return TRUE;
    g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, err.text);
    return FALSE;
}

static GArray *list_options(struct wishes *w)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME, texts = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry own[] = {
        {"np", 'n', 0, text, &given.count, "The program's ranks (default: one in each slot)", "N"},
        {"soft", 0, 0, text, &given.soft,
         "Start the most ranks of these that -n and the slots allow", "A:B:STEP,..."},
        {"host", 0, 0, texts, &given.on, "Keep the program to these hosts", "LIST"},
        {"env", 0, 0, texts, &given.variables, "Set a variable for the program", "NAME=VALUE"},
        {"wdir", 0, 0, text, &given.directory, "The program's working directory", "DIRECTORY"},
        {"path", 0, 0, text, &given.path, "Look for the program here before PATH", "A:B"},
        {"hosts", 0, 0, text, &w->hosts, "The job's hosts, such as a:4,n[1-8]", "LIST"},
        {"hostfile", 0, 0, text, &w->hostfile, "The same from an Open MPI or Hydra file", "FILE"},
        {"ppn", 0, 0, text, &given.per_node, "Use N slots of each host", "N"},
        {"export", 0, 0, texts, &given.exports, "Set a variable for all programs", "NAME[=VALUE]"},
        {"label", 0, 0, G_OPTION_ARG_NONE, &w->label, "Start each line with its rank", nullptr},
        {"stdin", 0, 0, text, &given.reader, "The rank that reads input (default: 0)", "RANK|none"},
        {"configfile", 0, 0, text, &given.file, "Read a program from each line of FILE", "FILE"},
        {"remote", 0, 0, text, &w->remote, "Reach hosts by slurm, pbs, lsf, gridengine or ssh",
         "NAME"},
        {"ssh", 0, 0, text, &w->ssh, "Use this in place of ssh", "COMMAND"},
        {"load", 0, 0, text, &w->load, "Run a map that 'wireup map' has saved", "FILE"},
        {"topology", 0, 0, text, &w->topology, "Plan for hosts like this (default: this machine)",
         "TOPOLOGY"},
        {"rank-by", 0, 0, text, &w->rank_by, "The order in which ranks are numbered", "POLICY"},
        {"spawned", 0, G_OPTION_FLAG_HIDDEN, text, &w->spawned, nullptr, nullptr},
    };
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));

    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        const char *help =
            id == SETTING_OVERSUBSCRIBE ? "allow more ranks than slots" : setting->help;
        GOptionEntry entry = {
            setting->name,
            0,
            G_OPTION_FLAG_FILENAME | (setting_needs_value(id) ? 0 : G_OPTION_FLAG_OPTIONAL_ARG),
            G_OPTION_ARG_CALLBACK,
            take_setting,
            g_intern_string(g_strdup_printf("%c%s", g_ascii_toupper(*help), help + 1)),
            setting->argument};

        g_array_append_val(entries, entry);
    }
    return entries;
}

/* A name alone stands for the value that it has here, if any. */
static int add_variables(GPtrArray *variables, char **words, struct error *err)
{
    for (; words && *words; words++) {
        if (!**words || **words == '=')
            return errorf(err, "the variable '%.80s' has no name", *words);
        if (strchr(*words, '='))
            g_ptr_array_add(variables, g_strdup(*words));
        else if (getenv(*words))
            g_ptr_array_add(variables, g_strconcat(*words, "=", getenv(*words), nullptr));
    }
    return 0;
}

static int add_program(struct wishes *wishes, int argc, char **argv, struct error *err)
{
    g_auto(GStrv) lists = g_steal_pointer(&given.on);
    g_autofree char *count = g_steal_pointer(&given.count),
                    *on = lists ? g_strjoinv(",", lists) : nullptr;
    g_autofree char *path = g_steal_pointer(&given.path), *soft = g_steal_pointer(&given.soft);
    g_autofree char *named = g_steal_pointer(&given.directory);
    g_autofree char *directory = g_canonicalize_filename(named ? named : ".", nullptr);
    g_auto(GStrv) own = g_steal_pointer(&given.variables);
    g_auto(GStrv) exports = g_steal_pointer(&given.exports);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);

    if (add_variables(wishes->variables, exports, err) < 0 ||
        add_variables(variables, own, err) < 0)
        return -1;
    bool specific = count || on || soft || path || named || own;

    if (!argc && given.file && !specific)
        return 0;
    if (!argc && (!wishes->load || specific))
        return errorf(err, "name a program to run; see 'wireup help run'");
    if (!argc)
        return 0;
    if (soft && soft_choose(soft, 1, &(uint32_t){0}, err) < 0)
        return -1;
    g_ptr_array_add(wishes->softs, g_steal_pointer(&soft));
    g_ptr_array_add(variables, nullptr);
    g_ptr_array_add(wishes->apps, g_variant_ref_sink(g_variant_new("(^aay^ay^ay)", variables->pdata,
                                                                   directory, path ? path : "")));
    return programs_add(wishes->programs, count, on, argv, argc, err);
}

static int read_reader(struct wishes *wishes, struct error *err)
{
    uint64_t rank = 0;

    if (wishes->spawned || g_strcmp0(given.reader, "none") == 0)
        rank = ORDERS_NO_RANK;
    else if (given.reader &&
             !g_ascii_string_to_unsigned(given.reader, 10, 0, MAP_MAX_RANKS, &rank, nullptr))
        return errorf(err, "--stdin '%.80s' is neither a rank nor none", given.reader);
    wishes->reader = rank;
    return 0;
}

static int check(struct wishes *wishes, struct error *err)
{
    const char *const *values = wishes->settings.values;
    struct policy *policy = &wishes->policy;

    if (settings_resolve(&wishes->settings, &given.settings, &(struct settings){}, err) < 0 ||
        programs_read_count("--ppn", given.per_node, &wishes->per_node, err) < 0 ||
        read_reader(wishes, err) < 0)
        return -1;
    if (!wishes->programs->len && !wishes->load)
        return errorf(err, "%s names no program", given.file);
    if (wishes->hosts && wishes->hostfile)
        return errorf(err, "give --hosts or --hostfile, not both");
    if (wishes->load && (settings_have_placement(&given.settings) || wishes->rank_by))
        return errorf(err, "--load reads a finished map; leave out policies");
    if (wishes->load)
        settings_drop_placement(&wishes->settings);
    if (policy_parse(policy, values[SETTING_MAP_BY], wishes->rank_by, values[SETTING_BIND_TO],
                     values[SETTING_RANKFILE], err) < 0)
        return -1;
    if (policy->oversubscribe)
        wishes->settings.values[SETTING_OVERSUBSCRIBE] = "yes";
    policy->oversubscribe = setting_is_on(values[SETTING_OVERSUBSCRIBE]);
    return 0;
}

bool options_read(struct wishes *wishes, char **argv)
{
    g_autoptr(GArray) list = list_options(wishes);
    const GOptionEntry *entries = &g_array_index(list, GOptionEntry, 0);
    struct error err;
    g_autoptr(GPtrArray) parts = spelling_split(argv, entries, &err);
    int status = parts ? 0 : -1;

    wishes->programs = programs_create();
    wishes->apps = g_ptr_array_new();
    wishes->softs = g_ptr_array_new();
    wishes->variables = g_ptr_array_new();
    for (guint i = 0; status == 0 && i < parts->len; i++) {
        const GPtrArray *part = parts->pdata[i];
        int count = (int)part->len;
        g_autofree char **copy = g_new0(char *, count + 1);
        char **words = memcpy(copy, part->pdata, count * sizeof *copy);

        if (!command_parse(&command_run, "PROGRAM [ARGUMENT...] [: OPTION... PROGRAM...]...",
                           entries, examples, &count, &words))
            return false;
        status = add_program(wishes, count - 1, words + 1, &err);
    }
    if (status == 0 && check(wishes, &err) == 0)
        return true;
    command_fail(EXIT_USAGE, "%s", err.text);
    return false;
}
