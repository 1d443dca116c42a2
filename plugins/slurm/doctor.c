#include "plugins/slurm/doctor.h"

#include "common/findings.h"
#include "common/trial.h"
#include "common/words.h"
#include "plugins/slurm/hooks.h"

#include <stdlib.h>
#include <string.h>

#define REBUILD "rebuild the plugins against this Slurm, install them and restart slurmd"

struct plugin {
    const char *path;
    const char *option, *sign; /* srun prints the sign if it has loaded the plugin */
    bool needs_micro;          /* Slurm wants the third part of the version to match too */
    const char *enabling;
};

static const struct plugin plugins[] = {
    {WIREUP_SLURM_PLUGINDIR "/mpi_wireup.so", "--mpi=list", "(?m)^(srun: )?\\s*wireup$", true,
     "add :" WIREUP_SLURM_PLUGINDIR " to PluginDir in slurm.conf, and restart slurmd"},
    {WIREUP_SLURM_PLUGINDIR "/spank_wireup.so", "--help", "--wireup-protocols", false,
     "add the line 'optional " WIREUP_SLURM_PLUGINDIR "/spank_wireup.so' to plugstack.conf"},
};

/* Returns wireup's version and Slurm's, as PLUGIN_STAMP has them, or NULL. */
static char **read_stamp(const char *path)
{
    g_autofree char *file = nullptr;
    size_t length;

    if (!g_file_get_contents(path, &file, &length, nullptr))
        return nullptr;
    const char *stamp = memmem(file, length, PLUGIN_STAMP_START, strlen(PLUGIN_STAMP_START));
    if (!stamp)
        return nullptr;
    const char *version = stamp + strlen(PLUGIN_STAMP_START), *end = strchrnul(version, ' ');
    unsigned long slurm = strtoul(end, nullptr, 0);
    char **versions = g_new0(char *, 3);

    versions[0] = g_strndup(version, end - version);
    versions[1] = g_strdup_printf("%lu.%02lu.%lu", slurm >> 16, slurm >> 8 & 0xff, slurm & 0xff);
    return versions;
}

/* `running` may go on, as in 24.11.0-0rc1. */
static bool suits(const struct plugin *plugin, const char *built, const char *running)
{
    size_t length = plugin->needs_micro ? strlen(built) : (size_t)(strrchr(built, '.') - built);

    return strncmp(built, running, length) == 0 && !g_ascii_isdigit(running[length]);
}

static bool is_loaded(const struct plugin *plugin)
{
    /* Releases differ in the stream that they write to. */
    g_auto(trial_t) srun = trial_run(
        (const char *[]){"sh", "-c", "exec srun \"$0\" 2>&1", plugin->option, nullptr}, nullptr);

    return g_regex_match_simple(plugin->sign, srun.output, G_REGEX_RAW, 0);
}

static void check_plugin(const struct plugin *plugin, const char *slurm)
{
    const char *name = strrchr(plugin->path, '/') + 1;
    g_auto(GStrv) built = read_stamp(plugin->path);

    if (built && strcmp(built[0], PACKAGE_VERSION) != 0)
        finding_fault("install the plugins of wireup " PACKAGE_VERSION,
                      "%s is from wireup %s, but this command is " PACKAGE_VERSION, name, built[0]);
    else if (built && !suits(plugin, built[1], slurm))
        finding_fault(REBUILD, "%s was built for Slurm %s, but this is Slurm %s", name, built[1],
                      slurm);
    else if (is_loaded(plugin))
        finding_pass("Slurm %s loads %s", slurm, name);
    else if (built)
        finding_fault(plugin->enabling, "Slurm does not load %s", name);
    else
        finding_fault("install wireup's Slurm plugins", "%s is missing, or is not wireup's",
                      plugin->path);
}

void slurm_check_host(void)
{
    g_auto(trial_t) srun = trial_run((const char *[]){"srun", "--version", nullptr}, nullptr);
    const char *version = strrchr(g_strchomp(srun.output), ' ');

    if (!srun.succeeded || !version) {
        finding_fault("run this on a host of the cluster, or set SLURM_CONF",
                      "srun does not run: %s", srun.complaint);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
        check_plugin(&plugins[i], version + 1);
}

const char *slurm_node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");

    return name ? name : g_get_host_name();
}

unsigned slurm_count_nodes(void)
{
    const char *text = getenv("SLURM_JOB_NUM_NODES");
    guint64 count;

    if (text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &count, nullptr))
        return count;
    finding_note("no node was checked; for that, run: salloc -N2 wireup doctor");
    return 0;
}

char **slurm_each_node(unsigned count, bool with_wireup)
{
    g_autofree char *nodes = g_strdup_printf("--nodes=%u", count);
    g_autofree char *tasks = g_strdup_printf("--ntasks=%u", count);

    g_unsetenv("SLURM_LABELIO");
    return words_join((const char *[]){"srun", with_wireup ? "--mpi=wireup" : "--mpi=none", nodes,
                                       tasks, "--ntasks-per-node=1", "--overlap", "--export=ALL",
                                       "--chdir=/", "--job-name=wireup-doctor", nullptr},
                      nullptr);
}
