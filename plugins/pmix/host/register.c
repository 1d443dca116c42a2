/* Every client unpacks all that is registered for its job, so what is said of other nodes is kept
 * small: the maps only up to a size, and a remote rank's own data only once somebody asks. */
#include "plugins/pmix/host/host.h"

#include <hwloc.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_MAPPED_RANKS = 4096,
    MOST_VECTOR = 1000,
    JOBS_KEPT = 4
};

static void add_number(void *list, const char *key, uint32_t number)
{
    PMIx_Info_list_add(list, key, &number, PMIX_UINT32);
}

static void add_small(void *list, const char *key, uint16_t number)
{
    PMIx_Info_list_add(list, key, &number, PMIX_UINT16);
}

static void add_rank(void *list, const char *key, pmix_rank_t rank)
{
    PMIx_Info_list_add(list, key, &rank, PMIX_PROC_RANK);
}

static void add_string(void *list, const char *key, const char *text)
{
    if (text)
        PMIx_Info_list_add(list, key, text, PMIX_STRING);
}

static void add_flag(void *list, const char *key)
{
    PMIx_Info_list_add(list, key, &(bool){true}, PMIX_BOOL);
}

static void add_list(void *list, const char *key, void *inner)
{
    pmix_data_array_t array = {0};

    PMIx_Info_list_convert(inner, &array);
    PMIx_Info_list_add(list, key, &array, PMIX_DATA_ARRAY);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    PMIx_Info_list_release(inner);
}

static pmix_status_t submit(const char *job, int local_count, void *list)
{
    pmix_data_array_t array = {0};
    pmix_nspace_t name;

    PMIX_LOAD_NSPACE(name, job);
    PMIx_Info_list_convert(list, &array);
    PMIx_Info_list_release(list);
    pmix_status_t status =
        PMIx_server_register_nspace(name, local_count, array.array, array.size, NULL, NULL);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
}

char *register_pset_name(uint32_t app)
{
    return g_strdup_printf("wireup://app/%u", app);
}

static void append_peers(GString *text, const struct map *map, uint32_t node)
{
    for (uint32_t i = 0; i < map_node_size(map, node); i++)
        g_string_append_printf(text, i ? ",%u" : "%u", map_node_rank(map, node, i));
}

static void add_sizes(void *list, const char *job, const struct map *map)
{
    add_string(list, PMIX_JOBID, job);
    add_number(list, PMIX_JOB_SIZE, map_size(map));
    add_number(list, PMIX_MAX_PROCS, map_size(map));
    add_number(list, PMIX_NUM_NODES, map_node_count(map));
    add_number(list, PMIX_JOB_NUM_APPS, map_app_count(map));
}

/* Parts of a heterogeneous job can share a host, and libpmix would take them for one node. */
static bool names_are_distinct(const struct map *map)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (uint32_t node = 0; node < map_node_count(map); node++)
        g_hash_table_add(names, (char *)map_node_name(map, node));
    return g_hash_table_size(names) == map_node_count(map);
}

static bool add_maps(void *list, const struct map *map)
{
    g_autoptr(GString) nodes = g_string_new(NULL), ranks = g_string_new(NULL);
    g_autofree char *vector = map_to_vector(map, MOST_VECTOR);

    add_string(list, PMIX_ANL_MAP, vector);
    if (map_size(map) > MOST_MAPPED_RANKS || !names_are_distinct(map))
        return false;
    for (uint32_t node = 0; node < map_node_count(map); node++) {
        g_string_append_printf(nodes, node ? ",%s" : "%s", map_node_name(map, node));
        g_string_append(ranks, node ? ";" : "");
        append_peers(ranks, map, node);
    }
    add_string(list, PMIX_NODE_MAP, nodes->str);
    add_string(list, PMIX_PROC_MAP, ranks->str);
    return true;
}

static void add_apps(void *list, const struct map *map)
{
    g_autoptr(GString) sizes = g_string_new(NULL), leaders = g_string_new(NULL);
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", server.step->tasks->pid);
    g_autofree char *wdir = g_file_read_link(link, NULL);

    for (uint32_t app = 0; app < map_app_count(map); app++) {
        g_autofree char *argv = g_strjoinv(" ", (char **)map_app_argv(map, app));
        g_autofree char *pset = register_pset_name(app);
        void *inner = PMIx_Info_list_start();

        add_number(inner, PMIX_APPNUM, app);
        add_number(inner, PMIX_APP_SIZE, map_app_size(map, app));
        add_rank(inner, PMIX_APPLDR, map_app_member(map, app, 0));
        add_string(inner, PMIX_APP_ARGV, *argv ? argv : NULL);
        add_string(inner, PMIX_WDIR, wdir);
        add_string(inner, PMIX_PSET_NAME, pset);
        add_list(list, PMIX_APP_INFO_ARRAY, inner);
        g_string_append_printf(sizes, app ? " %u" : "%u", map_app_size(map, app));
        g_string_append_printf(leaders, app ? " %u" : "%u", map_app_member(map, app, 0));
    }
    add_string(list, "OMPI_APP_SIZES", sizes->str);
    add_string(list, "OMPI_FIRST_RANKS", leaders->str);
}

static void add_node(void *list, const struct step *step)
{
    g_autoptr(GString) peers = g_string_new(NULL);
    void *inner = PMIx_Info_list_start();

    append_peers(peers, step->map, step->node);
    add_string(inner, PMIX_HOSTNAME, step->hostname);
    add_number(inner, PMIX_NODEID, step->node);
    add_number(inner, PMIX_LOCAL_SIZE, step->task_count);
    add_number(inner, PMIX_NODE_SIZE, step->task_count);
    add_string(inner, PMIX_LOCAL_PEERS, peers->str);
    add_rank(inner, PMIX_LOCALLDR, step->tasks->rank);
    if (server.gate->oversubscribed)
        add_flag(inner, PMIX_NODE_OVERSUBSCRIBED);
    add_list(list, PMIX_NODE_INFO_ARRAY, inner);
}

static void *describe_rank(const struct step *step, uint32_t rank)
{
    const struct map *map = step->map;
    g_autofree char *pset = register_pset_name(map_app_of(map, rank));
    void *list = PMIx_Info_list_start();

    add_rank(list, PMIX_RANK, rank);
    add_rank(list, PMIX_GLOBAL_RANK, rank);
    add_number(list, PMIX_APPNUM, map_app_of(map, rank));
    add_string(list, PMIX_PSET_NAME, pset);
    add_rank(list, PMIX_APP_RANK, map_app_rank(map, rank));
    add_small(list, PMIX_LOCAL_RANK, map_local_rank(map, rank));
    add_small(list, PMIX_NODE_RANK, map_local_rank(map, rank));
    add_number(list, PMIX_NODEID, map_node_of(map, rank));
    add_string(list, PMIX_HOSTNAME, map_node_name(map, map_node_of(map, rank)));
    if (step->parent.job) {
        pmix_proc_t parent;

        PMIX_LOAD_PROCID(&parent, step->parent.job, step->parent.rank);
        PMIx_Info_list_add(list, PMIX_PARENT_ID, &parent, PMIX_PROC);
        add_flag(list, PMIX_SPAWNED);
    }
    return list;
}

/* To Open MPI, a rank that has these keys is bound. */
static void add_binding(void *list, hwloc_topology_t topology, const char *cpus,
                        uint16_t *package_ranks)
{
    pmix_cpuset_t set = {"hwloc", hwloc_bitmap_alloc()};
    char *text = NULL;

    if (topology && *cpus && hwloc_bitmap_list_sscanf(set.bitmap, cpus) == 0 &&
        !hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(topology), set.bitmap)) {
        g_autofree char *named = g_strconcat("hwloc:", cpus, NULL);
        hwloc_obj_t package = hwloc_get_next_obj_covering_cpuset_by_type(topology, set.bitmap,
                                                                         HWLOC_OBJ_PACKAGE, NULL);
        add_string(list, PMIX_CPUSET, named);
        if (PMIx_server_generate_locality_string(&set, &text) == PMIX_SUCCESS)
            add_string(list, PMIX_LOCALITY_STRING, text);
        if (package)
            add_small(list, PMIX_PACKAGE_RANK, package_ranks[package->logical_index]++);
    }
    free(text);
    hwloc_bitmap_free(set.bitmap);
}

static void add_local_ranks(void *list, const struct step *step)
{
    hwloc_topology_t topology = server.host->hardware(server.host);
    int packages = topology ? hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE) : 0;
    g_autofree uint16_t *package_ranks = g_new0(uint16_t, MAX(packages, 1));

    for (const struct task *task = step->tasks; task < step->tasks + step->task_count; task++) {
        void *inner = describe_rank(step, task->rank);

        add_binding(inner, topology, task->cpus, package_ranks);
        add_list(list, PMIX_PROC_DATA, inner);
    }
}

/* The topology goes as text. A shared-memory file would be quicker to adopt, but Open MPI fails if
 * it cannot open one, as in a container. */
static void add_files(void *list)
{
    struct host *host = server.host;
    const char *directory = host->directory(host), *path = host->topology(host);
    g_autofree char *xml = NULL;

    if (path && g_file_get_contents(path, &xml, NULL, NULL)) {
        add_string(list, PMIX_HWLOC_XML_V2, xml);
        add_string(list, "PMI_hwloc_xmlfile", path);
    }
    if (!directory)
        return;
    /* Open MPI 4 has its TMPDIR removed whole, so that is not the daemon's own. */
    g_autofree char *tmpdir = g_build_filename(directory, "tmp", NULL);
    g_autofree char *nsdir = g_build_filename(tmpdir, "job", NULL);
    g_mkdir_with_parents(nsdir, 0700);
    add_string(list, PMIX_TMPDIR, tmpdir);
    add_string(list, PMIX_NSDIR, nsdir);
    add_flag(list, PMIX_TDIR_RMCLEAN);
}

int register_step(struct error *err)
{
    const struct step *step = server.step;
    void *list = PMIx_Info_list_start();

    add_sizes(list, step->name, step->map);
    add_number(list, PMIX_UNIV_SIZE, step->universe);
    add_files(list);
    add_apps(list, step->map);
    add_node(list, step);
    add_local_ranks(list, step);
    /* libpmix refuses every client of a job if it knows nothing of the last rank. */
    if (!add_maps(list, step->map) && local_of(step->size - 1) == UINT32_MAX)
        add_list(list, PMIX_PROC_DATA, describe_rank(step, step->size - 1));
    pmix_status_t status = submit(step->name, (int)step->task_count, list);
    for (uint32_t i = 0; i < step->task_count && status == PMIX_SUCCESS; i++) {
        pmix_proc_t proc;

        /* libpmix handles these in order, and before any connection, so they need no waiting. */
        PMIX_LOAD_PROCID(&proc, step->name, step->tasks[i].rank);
        status =
            PMIx_server_register_client(&proc, geteuid(), getegid(), NULL, ignore_status, NULL);
    }
    if (status != PMIX_SUCCESS)
        return errorf(err, "libpmix refuses the job: %s", PMIx_Error_string(status));
    return 0;
}

void register_remote_rank(uint32_t rank)
{
    if (rank >= server.step->size || local_of(rank) != UINT32_MAX ||
        !g_hash_table_add(server.described, GUINT_TO_POINTER(rank)))
        return;
    void *list = PMIx_Info_list_start();
    add_list(list, PMIX_PROC_DATA, describe_rank(server.step, rank));
    submit(server.step->name, -1, list);
}

static GList *find_job(const char *job)
{
    return g_queue_find_custom(&server.other_jobs, job, (GCompareFunc)strcmp);
}

static void forget_if_ended(void *arg, enum status status, const char *job, const struct map *map)
{
    g_autofree char *asked = arg;
    GList *known = find_job(asked);
    pmix_nspace_t name;

    (void)job, (void)map;
    if (!known)
        return;
    g_queue_unlink(&server.other_jobs, known);
    if (status != STATUS_NOT_FOUND) {
        g_queue_push_tail_link(&server.other_jobs, known);
        return;
    }
    PMIX_LOAD_NSPACE(name, asked);
    PMIx_server_deregister_nspace(name, NULL, NULL);
    g_list_free_full(known, g_free);
}

/* Without maps, so that all ranks agree that its ranks are on other nodes: they have other servers.
 */
void register_other_job(const char *job, const struct map *map)
{
    if (find_job(job))
        return;
    void *list = PMIx_Info_list_start();
    add_sizes(list, job, map);
    submit(job, 0, list);
    g_queue_push_tail(&server.other_jobs, g_strdup(job));
    /* Checking two for each new one keeps the number of those that have ended from growing. */
    for (guint i = 0; i < 2 && server.other_jobs.length > JOBS_KEPT; i++) {
        char *old = g_strdup(g_queue_peek_nth(&server.other_jobs, i));
        server.host->describe(server.host, old, forget_if_ended, old);
    }
}

struct search {
    status_fn *done;
    void *arg;
};

static void on_found(void *arg, enum status status, const char *job, const struct map *map)
{
    g_autofree struct search *search = arg;

    if (status == STATUS_OK)
        register_other_job(job, map);
    search->done(search->arg, status);
}

void register_when_found(const char *job, status_fn *done, void *arg)
{
    if (strcmp(job, server.step->name) == 0 || find_job(job)) {
        done(arg, STATUS_OK);
        return;
    }
    struct search *search = g_new(struct search, 1);
    *search = (struct search){done, arg};
    server.host->describe(server.host, job, on_found, search);
}
