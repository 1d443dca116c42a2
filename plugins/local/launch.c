#include "plugins/local/launch.h"

#include "mapping/hostfile.h"
#include "mapping/hostlist.h"
#include "plugins/allocation.h"

static int priority(const void *context G_GNUC_UNUSED, struct error *err G_GNUC_UNUSED)
{
    return 0;
}

char *run_launcher_word(const struct map *map)
{
    g_autoptr(GVariant) boxed = g_variant_ref_sink(g_variant_new_variant(map_pack(map)));

    return g_base64_encode(g_variant_get_data(boxed), g_variant_get_size(boxed));
}

static GPtrArray *read_programs(char *const *words, const GArray *parts G_GNUC_UNUSED,
                                uint32_t size, uint32_t *app_of)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    size_t length;
    guchar *bytes = g_base64_decode(words[0], &length);
    g_autoptr(GVariant) boxed = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE_VARIANT, bytes, length, FALSE, g_free, bytes));
    g_autoptr(GVariant) packed = g_variant_get_variant(boxed);
    g_autoptr(Map) map = map_unpack(packed, NULL);

    g_assert(map && map_size(map) == size);
    for (uint32_t app = 0; app < map_app_count(map); app++)
        g_ptr_array_add(programs, g_strdupv((char **)map_app_argv(map, app)));
    for (uint32_t rank = 0; rank < size; rank++)
        app_of[rank] = map_app_of(map, rank);
    return programs;
}

struct allocation *run_launcher_hosts(char *const *environment, struct error *err)
{
    const char *text = allocation_getenv(environment, RUN_HOSTS_VARIABLE);

    return hostfile_parse(RUN_HOSTS_VARIABLE, text ? text : "", err);
}

static bool is_elastic(char *const *environment)
{
    return allocation_getenv(environment, RUN_ELASTIC_VARIABLE);
}

static char **spawn_command(const struct map *map, char *const *program,
                            char *const *parent G_GNUC_UNUSED, char ***environment G_GNUC_UNUSED)
{
    g_autofree char *list = hostlist_fold_ranks(map);
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    const char *const start[] = {"wireup", "run", "--spawned", list};

    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_ptr_array_add(command, (char *)start[i]);
    for (; *program; program++)
        g_ptr_array_add(command, *program);
    g_ptr_array_add(command, NULL);
    return g_strdupv((char **)command->pdata);
}

/* Open MPI 4 asks PMIx who it is only in what looks like a Slurm step. */
static const char *const task_variables[] = {"?SLURM_JOBID=0", "?SLURM_NODELIST=localhost",
                                             "?SLURM_STEP_ID=0", NULL};

const struct launcher run_launcher = {
    .choice = {"run", priority},
    .programs = read_programs,
    .allocation = run_launcher_hosts,
    .overcommits = is_elastic,
    .spawn_command = spawn_command,
    .task_variables = task_variables,
};
