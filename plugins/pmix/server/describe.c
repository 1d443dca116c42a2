/* Every client unpacks all that it is told at first, so that is kept small. Of the other ranks it
 * learns where they are, of other nodes only up to a size, and the rest when it asks. */
#include "plugins/pmix/server/server.h"

#include <string.h>

/* Not in every version's public header. */
#define RANK_BLOB "pmix.pblob"
#define WIRE_FORMAT "pmix.bfrops.mod"

enum {
    MOST_MAPPED_RANKS = 4096,
    MOST_VECTOR = 1000
};

struct list {
    enum description_form form;
    GByteArray *bytes;
    uint32_t count;
};

static struct list list_create(enum description_form form)
{
    return (struct list){form, g_byte_array_new(), 0};
}

/* The value is to follow. */
static GByteArray *add(struct list *list, const char *key, pmix_data_type_t type)
{
    list->count++;
    pack_string(list->form != FORM_INFOS ? pack_one(list->bytes) : list->bytes, key);
    if (list->form == FORM_INFOS)
        pack_unsigned(list->bytes, 0); /* flags */
    pack_unsigned(list->bytes, type);
    return list->bytes;
}

static void add_number(struct list *list, const char *key, uint32_t number)
{
    pack_unsigned(add(list, key, PMIX_UINT32), number);
}

static void add_small(struct list *list, const char *key, uint16_t number)
{
    pack_unsigned(add(list, key, PMIX_UINT16), number);
}

static void add_rank(struct list *list, const char *key, pmix_rank_t rank)
{
    pack_unsigned(add(list, key, PMIX_PROC_RANK), rank);
}

static void add_string(struct list *list, const char *key, const char *text)
{
    if (text)
        pack_string(add(list, key, PMIX_STRING), text);
}

static void add_flag(struct list *list, const char *key)
{
    pack_unsigned(add(list, key, PMIX_BOOL), true);
}

/* Uses up the list. */
static void pour(GByteArray *out, const struct list *list)
{
    g_byte_array_append(out, list->bytes->data, list->bytes->len);
    g_byte_array_unref(list->bytes);
}

static void add_array(struct list *list, const char *key, const struct list *infos)
{
    pack_unsigned(add(list, key, PMIX_DATA_ARRAY), PMIX_INFO);
    pack_unsigned(list->bytes, infos->count);
    pour(list->bytes, infos);
}

static GBytes *finish(const struct list *list)
{
    if (list->form != FORM_INFOS)
        return g_byte_array_free_to_bytes(list->bytes);
    GByteArray *array = g_byte_array_new();
    pack_unsigned(pack_one(array), list->count);
    pack_signed(array, list->count);
    pour(array, list);
    return g_byte_array_free_to_bytes(array);
}

static struct list begin_rank(const struct list *outer, uint32_t rank)
{
    struct list list = list_create(outer->form);

    if (list.form != FORM_INFOS)
        pack_unsigned(pack_one(list.bytes), rank);
    else
        add_rank(&list, PMIX_RANK, rank);
    return list;
}

static void end_rank(struct list *outer, const struct list *list)
{
    if (outer->form == FORM_INFOS) {
        add_array(outer, PMIX_PROC_DATA, list);
        return;
    }
    pack_unsigned(add(outer, RANK_BLOB, PMIX_BYTE_OBJECT), list->bytes->len);
    pour(outer->bytes, list);
}

char *describe_pset(uint32_t app)
{
    return g_strdup_printf("wireup://app/%u", app);
}

static void add_sizes(struct list *list, const char *job, const struct map *map)
{
    add_string(list, PMIX_JOBID, job);
    add_number(list, PMIX_JOB_SIZE, map_size(map));
    add_number(list, PMIX_MAX_PROCS, map_size(map));
    add_number(list, PMIX_NUM_NODES, map_node_count(map));
    add_number(list, PMIX_JOB_NUM_APPS, map_app_count(map));
}

static void add_apps(struct list *list, const struct map *map)
{
    g_autoptr(GString) sizes = g_string_new(nullptr), leaders = g_string_new(nullptr);

    for (uint32_t app = 0; app < map_app_count(map); app++) {
        g_autofree char *argv = g_strjoinv(" ", (char **)map_app_argv(map, app));
        g_autofree char *pset = describe_pset(app);
        struct list inner = list_create(FORM_INFOS);

        add_number(&inner, PMIX_APPNUM, app);
        add_number(&inner, PMIX_APP_SIZE, map_app_size(map, app));
        add_rank(&inner, PMIX_APPLDR, map_app_member(map, app, 0));
        add_string(&inner, PMIX_APP_ARGV, *argv ? argv : nullptr);
        add_string(&inner, PMIX_WDIR, server->wdir);
        add_string(&inner, PMIX_PSET_NAME, pset);
        add_array(list, PMIX_APP_INFO_ARRAY, &inner);
        g_string_append_printf(sizes, app ? " %u" : "%u", map_app_size(map, app));
        g_string_append_printf(leaders, app ? " %u" : "%u", map_app_member(map, app, 0));
    }
    add_string(list, "OMPI_APP_SIZES", sizes->str);
    add_string(list, "OMPI_FIRST_RANKS", leaders->str);
}

static void add_node(struct list *list, const struct step *step, uint32_t node)
{
    g_autoptr(GString) peers = g_string_new(nullptr);
    struct list inner = list_create(FORM_INFOS);
    uint32_t size = map_node_size(step->map, node);
    bool here = node == step->node;

    for (uint32_t i = 0; i < size; i++)
        g_string_append_printf(peers, i ? ",%u" : "%u", map_node_rank(step->map, node, i));
    add_string(&inner, PMIX_HOSTNAME, here ? step->hostname : map_node_name(step->map, node));
    add_number(&inner, PMIX_NODEID, node);
    add_number(&inner, PMIX_LOCAL_SIZE, size);
    add_string(&inner, PMIX_LOCAL_PEERS, peers->str);
    add_rank(&inner, PMIX_LOCALLDR, map_node_rank(step->map, node, 0));
    if (here)
        add_number(&inner, PMIX_NODE_SIZE, size);
    if (here && server->oversubscribed)
        add_flag(&inner, PMIX_NODE_OVERSUBSCRIBED);
    add_array(list, PMIX_NODE_INFO_ARRAY, &inner);
}

/* A client never asks its server where a rank runs. Open MPI needs every rank's node id to reorder
 * a graph. */
static void add_host(struct list *list, const struct map *map, uint32_t rank)
{
    add_string(list, PMIX_HOSTNAME, map_node_name(map, map_node_of(map, rank)));
    if (list->form != FORM_PAIRS_4_2_2 || local_of(rank) != UINT32_MAX)
        add_number(list, PMIX_NODEID, map_node_of(map, rank));
}

/* What clients read of their neighbours without asking the server. */
static void add_place(struct list *list, const struct map *map, uint32_t rank)
{
    add_small(list, PMIX_LOCAL_RANK, map_local_rank(map, rank));
    add_small(list, PMIX_NODE_RANK, map_local_rank(map, rank));
    add_number(list, PMIX_APPNUM, map_app_of(map, rank));
    add_host(list, map, rank);
}

static void add_identity(struct list *list, const struct step *step, uint32_t rank)
{
    const struct map *map = step->map;
    g_autofree char *pset = describe_pset(map_app_of(map, rank));

    add_rank(list, PMIX_GLOBAL_RANK, rank);
    add_string(list, PMIX_PSET_NAME, pset);
    add_rank(list, PMIX_APP_RANK, map_app_rank(map, rank));
    if (step->parent.job) {
        pack_string(add(list, PMIX_PARENT_ID, PMIX_PROC), step->parent.job);
        pack_unsigned(list->bytes, step->parent.rank);
        add_flag(list, PMIX_SPAWNED);
    }
}

static void add_remote_rank(struct list *list, const struct map *map, uint32_t rank)
{
    if (local_of(rank) != UINT32_MAX)
        return;
    struct list inner = begin_rank(list, rank);
    add_host(&inner, map, rank);
    end_rank(list, &inner);
}

/* Parts of a heterogeneous job can share a host, and libpmix would take them for one node. */
static bool names_are_distinct(const struct map *map)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (uint32_t node = 0; node < map_node_count(map); node++)
        g_hash_table_add(names, (char *)map_node_name(map, node));
    return g_hash_table_size(names) == map_node_count(map);
}

static void add_other_nodes(struct list *list, const struct step *step)
{
    g_autofree char *vector = map_to_vector(step->map, MOST_VECTOR);
    g_autoptr(GString) names = g_string_new(nullptr);

    add_string(list, PMIX_ANL_MAP, vector);
    if (step->size > MOST_MAPPED_RANKS || !names_are_distinct(step->map)) {
        /* libpmix refuses every client of a job if it knows nothing of the last rank. */
        add_remote_rank(list, step->map, step->size - 1);
        return;
    }
    for (uint32_t node = 0; node < map_node_count(step->map); node++) {
        g_string_append_printf(names, node ? ",%s" : "%s", map_node_name(step->map, node));
        if (node != step->node)
            add_node(list, step, node);
    }
    add_string(list, PMIX_NODE_LIST, names->str);
    for (uint32_t rank = 0; rank < step->size; rank++)
        add_remote_rank(list, step->map, rank);
}

/* To Open MPI, a rank that has these keys is bound. `packages` counts the ranks in each so far. */
static void add_binding(struct list *list, const char *cpus, GHashTable *packages)
{
    static const char *const levels[][2] = {{"SK", "package"}, {"L3", "l3"},   {"L2", "l2"},
                                            {"L1", "l1"},      {"CR", "core"}, {"HT", "pu"},
                                            {"NM", "numa"}};
    g_autoptr(GString) locality = g_string_new(nullptr);

    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        g_autofree char *objects = server->host->locate(server->host, cpus, levels[i][1]);

        if (!objects)
            return;
        if (!*objects)
            continue;
        g_string_append_printf(locality, locality->len ? ":%s%s" : "%s%s", levels[i][0], objects);
        if (i == 0) {
            void *package = GUINT_TO_POINTER(strtoul(objects, nullptr, 10));
            unsigned earlier = GPOINTER_TO_UINT(g_hash_table_lookup(packages, package));

            add_small(list, PMIX_PACKAGE_RANK, earlier);
            g_hash_table_insert(packages, package, GUINT_TO_POINTER(earlier + 1));
        }
    }
    g_autofree char *named = g_strconcat("hwloc:", cpus, nullptr);
    add_string(list, PMIX_CPUSET, named);
    add_string(list, PMIX_LOCALITY_STRING, locality->str);
}

static void add_local_ranks(struct list *list, const struct step *step)
{
    g_autoptr(GHashTable) packages = g_hash_table_new(nullptr, nullptr);

    for (const struct task *task = step->tasks; task < step->tasks + step->task_count; task++) {
        struct list inner = begin_rank(list, task->rank);

        add_place(&inner, step->map, task->rank);
        if (list->form == FORM_INFOS)
            add_identity(&inner, step, task->rank);
        add_binding(&inner, task->cpus, packages);
        end_rank(list, &inner);
    }
}

/* The topology goes as text. A shared-memory file would be quicker to adopt, but Open MPI fails if
 * it cannot open one, as in a container. */
static void add_files(struct list *list)
{
    struct host *host = server->host;
    const char *directory = host->directory(host), *path = host->topology(host);
    g_autofree char *xml = nullptr;

    if (path && g_file_get_contents(path, &xml, nullptr, nullptr)) {
        add_string(list, PMIX_HWLOC_XML_V2, xml);
        add_string(list, "PMI_hwloc_xmlfile", path);
    }
    if (!directory)
        return;
    /* Open MPI 4 has its TMPDIR removed whole, so that is not the daemon's own. */
    g_autofree char *tmpdir = g_build_filename(directory, "tmp", nullptr);
    g_autofree char *nsdir = g_build_filename(tmpdir, "job", nullptr);
    g_mkdir_with_parents(nsdir, 0700);
    add_string(list, PMIX_TMPDIR, tmpdir);
    add_string(list, PMIX_NSDIR, nsdir);
    add_flag(list, PMIX_TDIR_RMCLEAN);
}

GBytes *describe_step(enum description_form form)
{
    const struct step *step = server->step;
    struct list list = list_create(form);

    if (form != FORM_INFOS) {
        pack_string(pack_one(list.bytes), step->name);
        add_string(&list, WIRE_FORMAT, "v41"); /* for PMIx_Data_pack() to a peer */
    }
    add_sizes(&list, step->name, step->map);
    add_number(&list, PMIX_UNIV_SIZE, step->universe);
    add_files(&list);
    add_apps(&list, step->map);
    add_node(&list, step, step->node);
    add_local_ranks(&list, step);
    add_other_nodes(&list, step);
    return finish(&list);
}

GBytes *describe_self(uint32_t rank)
{
    struct list list = list_create(FORM_PAIRS), inner = begin_rank(&list, rank);

    add_identity(&inner, server->step, rank);
    end_rank(&list, &inner);
    return finish(&list);
}

GBytes *describe_rank(uint32_t rank)
{
    struct list list = list_create(FORM_PAIRS);

    add_place(&list, server->step->map, rank);
    add_identity(&list, server->step, rank);
    return finish(&list);
}

/* Without nodes, so that all ranks agree that its ranks are elsewhere: they have other servers. */
GBytes *describe_other_job(const char *job, const struct map *map)
{
    struct list list = list_create(FORM_INFOS);

    add_sizes(&list, job, map);
    return finish(&list);
}
