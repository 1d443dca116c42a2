/* `wireup run` as the daemons' launcher. */
#include "plugins/launcher.h"

#include "common/armor.h"
#include "common/run.h"
#include "common/words.h"
#include "mapping/hostfile.h"
#include "mapping/hostlist.h"
#include "plugins/allocation.h"

static int priority(const void *, struct error *)
{
    return 0;
}

static GPtrArray *read_programs(char *const *words, const GArray *, uint32_t size, uint32_t *app_of)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GVariant) boxed = armor_decode("v", words[0]);
    g_autoptr(GVariant) packed = g_variant_get_variant(boxed);
    g_autoptr(Map) map = map_unpack(packed, nullptr);

    g_assert(map && map_size(map) == size);
    for (uint32_t app = 0; app < map_app_count(map); app++)
        g_ptr_array_add(programs, g_strdupv((char **)map_app_argv(map, app)));
    for (uint32_t rank = 0; rank < size; rank++)
        app_of[rank] = map_app_of(map, rank);
    return programs;
}

static struct allocation *read_hosts(char *const *environment, struct error *err)
{
    const char *text = allocation_getenv(environment, RUN_HOSTS_VARIABLE);

    return hostfile_parse(RUN_HOSTS_VARIABLE, text ? text : "", err);
}

static bool is_elastic(char *const *environment)
{
    return allocation_getenv(environment, RUN_ELASTIC_VARIABLE);
}

static char **spawn_command(const struct map *map, char *const *program, char *const *,
                            const char *, char ***)
{
    g_autofree char *list = hostlist_fold_ranks(map);

    return words_join((const char *[]){"wireup", "run", "--spawned", list, nullptr},
                      (const char *const *)program);
}

/* Open MPI 4 asks PMIx who it is only in what looks like a Slurm step. */
static const char *const task_variables[] = {"?SLURM_JOBID=0", "?SLURM_NODELIST=localhost",
                                             "?SLURM_STEP_ID=0", nullptr};

const struct launcher run_launcher = {
    .choice = {RUN_LAUNCHER, priority},
    .programs = read_programs,
    .allocation = read_hosts,
    .overcommits = is_elastic,
    .spawn_command = spawn_command,
    .task_variables = task_variables,
};
