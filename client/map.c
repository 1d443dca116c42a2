/* wireup map: shows a placement without running anything. */
#include "client/command.h"

#include "client/map_view.h"
#include "client/programs.h"
#include "mapping/forms.h"
#include "mapping/hostfile.h"
#include "mapping/place.h"
#include "plugins/allocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char examples[] =
    "Policies:\n"
    "  map-by   slot, node, hwthread, core, l1cache, l2cache, l3cache, numa, package, gpu, nic or\n"
    "           ppr:N:OBJECT; then any of :pe=N :span :hwtcpus :corecpus :oversubscribe\n"
    "  rank-by  slot, node, fill or span\n"
    "  bind-to  none, hwthread, core, l1cache, l2cache, l3cache, numa or package; then any of\n"
    "           :overload-allowed :if-supported\n\n"
    "Examples:\n"
    "  wireup map -n 8 --map-by package:pe=2\n"
    "  wireup map --hosts 'n[1-4]' --topology 'package:2 core:8 pu:2' --map-by ppr:2:package\n"
    "  wireup map --topology node.xml --map-by ppr:1:gpu:pe=4 --format svg >map.svg\n"
    "  wireup map --format json -n 8 ./ocean : -n 2 --on n4 ./ice >map.json\n"
    "  wireup map --load map.json --format slurm-hostfile\n";

struct options {
    char *count, *on; /* for the program at hand */
    char *hosts, *hostfile, *topology, *cpus;
    char *map_by, *rank_by, *bind_to, *rankfile;
    char *load, *format;
    gboolean oversubscribe;
};

static void options_clear(struct options *o)
{
    char *texts[] = {o->count,  o->on,      o->hosts,   o->hostfile, o->topology, o->cpus,
                     o->map_by, o->rank_by, o->bind_to, o->rankfile, o->load,     o->format};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

/* Takes one program's words, options first; argv[0] is passed over. */
static int add_program(struct options *o, GArray *programs, int argc, char **argv)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"np", 'n', 0, text, &o->count, "The program's ranks (default: one in each slot)", "N"},
        {"on", 0, 0, text, &o->on, "Keep the program to these of the hosts", "LIST"},
        {"hosts", 'H', 0, text, &o->hosts,
         "The hosts, such as a:4,n[1-8] (default: the allocation)", "LIST"},
        {"hostfile", 0, 0, text, &o->hostfile, "The hosts, from an Open MPI or Hydra hostfile",
         "FILE"},
        {"topology", 0, 0, text, &o->topology,
         "An hwloc XML file or synthetic string (default: this machine)", "TOPOLOGY"},
        {"cpus", 0, 0, text, &o->cpus, "Use only these CPUs of each host, such as 0-3,8", "LIST"},
        {"map-by", 0, 0, text, &o->map_by, "What ranks are dealt to (default: core)", "POLICY"},
        {"rank-by", 0, 0, text, &o->rank_by, "The order in which ranks are numbered", "POLICY"},
        {"bind-to", 0, 0, text, &o->bind_to, "What a rank is bound to (default: as mapped)",
         "POLICY"},
        {"rankfile", 0, 0, text, &o->rankfile, "Place each rank as an Open MPI rankfile says",
         "FILE"},
        {"oversubscribe", 0, 0, G_OPTION_ARG_NONE, &o->oversubscribe, "Allow more ranks than slots",
         nullptr},
        {"load", 0, 0, text, &o->load, "Read a map that was saved in any text format", "FILE"},
        {"format", 'f', 0, text, &o->format,
         "table (default), svg, json, vector, explicit, rankfile or slurm-hostfile", "FORMAT"},
        {},
    };
    struct error err;

    if (!command_parse(&command_map, "[PROGRAM [ARGUMENT...]] [: -n N PROGRAM...]...", entries,
                       examples, &argc, &argv))
        return EXIT_USAGE;
    g_autofree char *count_text = g_steal_pointer(&o->count);
    g_autofree char *on = g_steal_pointer(&o->on);

    if (programs_add(programs, count_text, on, argv + 1, argc - 1, &err) < 0)
        return command_fail(EXIT_USAGE, "%s", err.text);
    return EXIT_SUCCESS;
}

static int parse_arguments(struct options *o, GArray *programs, int argc, char **argv)
{
    for (int start = 0, end = 1; start < argc; start = end++) {
        while (end < argc && strcmp(argv[end], ":") != 0)
            end++;
        if (add_program(o, programs, end - start, argv + start) != EXIT_SUCCESS)
            return EXIT_USAGE;
    }
    const struct program *first = programs_at(programs, 0);

    if (o->hosts && o->hostfile)
        return command_fail(EXIT_USAGE, "give --hosts or --hostfile, not both");
    if (o->load && (o->map_by || o->rank_by || o->bind_to || o->rankfile || programs->len > 1 ||
                    first->count || first->hosts || *first->argv))
        return command_fail(EXIT_USAGE,
                            "--load reads a finished map; leave out programs, -n and policies");
    return EXIT_SUCCESS;
}

/* Sets *given unless the hosts are only this machine, for want of any others. */
static struct allocation *find_hosts(const struct options *o, bool *given, struct error *err)
{
    const struct allocation_reader *reader = nullptr;
    struct allocation *hosts = nullptr;

    if (o->hosts)
        hosts = hostfile_parse_list(o->hosts, err);
    else if (o->hostfile)
        hosts = hostfile_read(o->hostfile, err);
    else
        hosts = allocation_read(environ, nullptr, &reader, err);
    *given = reader != &allocation_local;
    return hosts;
}

static struct map *make_map(const struct options *o, const GArray *programs,
                            const struct machine *machine, const struct policy *policy,
                            struct error *err)
{
    bool given = false;
    g_autoptr(Allocation) hosts = find_hosts(o, &given, err);

    if (!hosts)
        return nullptr;
    /* Files name their own hosts, and can be looked at where there is no allocation. */
    if (!o->load)
        return place_job(given || !policy->rankfile ? hosts : nullptr, machine, policy,
                         programs_at(programs, 0), programs->len, err);
    g_autoptr(Map) map = forms_load(o->load, given ? hosts : nullptr, machine, err);

    if (!map || !given)
        return g_steal_pointer(&map);
    return place_check(hosts, map, o->oversubscribe, err) < 0 ? nullptr
                                                              : place_respell(hosts, map, err);
}

/* A text form, a picture, or with neither the table. */
struct format {
    const struct form *form;
    bool svg;
};

static int find_format(const char *name, struct format *format, struct error *err)
{
    g_autoptr(GString) names = g_string_new("table, svg");
    bool table = !name || g_ascii_strcasecmp(name, "table") == 0;

    format->svg = name && g_ascii_strcasecmp(name, "svg") == 0;
    for (const struct form *form = forms; name && form->name; form++) {
        if (g_ascii_strcasecmp(name, form->name) == 0)
            format->form = form;
        g_string_append_printf(names, ", %s", form->name);
    }
    if (!table && !format->svg && !format->form)
        return errorf(err, "there is no format '%.80s'; use one of %s", name, names->str);
    return 0;
}

static int write_map(GString *out, const struct options *o, const GArray *programs,
                     const struct policy *policy, struct format format, struct error *err)
{
    g_auto(hwloc_topology_t) topology =
        machine_load_topology(o->topology, policy_needs_devices(policy), err);
    g_autoptr(Machine) machine = topology ? machine_create(topology, o->cpus, err) : nullptr;
    g_autoptr(Map) map = machine ? make_map(o, programs, machine, policy, err) : nullptr;

    if (!map)
        return -1;
    if (format.form)
        return format.form->write(out, map, machine, err);
    struct view *view =
        view_create(map, machine, policy, o->topology ? "the topology" : "this machine");

    (format.svg ? view_write_svg : view_write_table)(out, view);
    view_destroy(view);
    return 0;
}

static int show(const struct options *o, const GArray *programs)
{
    g_autoptr(GString) out = g_string_new(nullptr);
    struct format format = {};
    struct policy policy;
    struct error err;

    if (find_format(o->format, &format, &err) < 0 ||
        policy_parse(&policy, o->map_by, o->rank_by, o->bind_to, o->rankfile, &err) < 0)
        return command_fail(EXIT_USAGE, "%s", err.text);
    policy.oversubscribe |= o->oversubscribe;
    if (write_map(out, o, programs, &policy, format, &err) < 0)
        return command_fail(EXIT_FAILURE, "%s", err.text);
    fwrite(out->str, 1, out->len, stdout);
    return EXIT_SUCCESS;
}

static int run_map(int argc, char **argv)
{
    g_autoptr(GArray) programs = programs_create();
    struct options options = {};

    int status = parse_arguments(&options, programs, argc, argv);

    if (status == EXIT_SUCCESS)
        status = show(&options, programs);
    options_clear(&options);
    return status;
}

const struct command command_map = {"map", "Show where ranks would run, without running anything",
                                    run_map};
