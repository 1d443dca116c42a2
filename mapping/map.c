#include "mapping/map.h"

#include "mapping/hostlist.h"
#include "mapping/layout.h"

#include <string.h>

/* A host list, argvs, ranks by node, ranks by program, CPU lists, each rank's list, pids. Text
 * travels as bytes, since arguments need not be UTF-8. */
#define MAP_PACKED "(ayaaay" LAYOUT_PACKED LAYOUT_PACKED "aayauau)"

struct map {
    GPtrArray *names;
    GPtrArray *argvs;
    struct layout *nodes;
    struct layout *apps;
    GPtrArray *cpu_lists;    /* each distinct list once */
    GHashTable *cpu_numbers; /* list -> its index in cpu_lists, plus one */
    GArray *cpus;            /* rank -> such a number, or 0; may be shorter than the map */
    GArray *pids;            /* likewise */
};

struct map *map_create(void)
{
    struct map *map = g_new0(struct map, 1);

    map->names = g_ptr_array_new_with_free_func(g_free);
    map->argvs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    map->nodes = layout_create();
    map->apps = layout_create();
    map->cpu_lists = g_ptr_array_new_with_free_func(g_free);
    map->cpu_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    map->cpus = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    map->pids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return map;
}

void map_destroy(struct map *map)
{
    if (!map)
        return;
    g_ptr_array_unref(map->names);
    g_ptr_array_unref(map->argvs);
    layout_destroy(map->nodes);
    layout_destroy(map->apps);
    g_hash_table_unref(map->cpu_numbers);
    g_ptr_array_unref(map->cpu_lists);
    g_array_unref(map->cpus);
    g_array_unref(map->pids);
    g_free(map);
}

uint32_t map_add_node(struct map *map, const char *name)
{
    g_ptr_array_add(map->names, g_strdup(name));
    layout_add_group(map->nodes);
    return map->names->len - 1;
}

uint32_t map_add_app(struct map *map, char *const *argv)
{
    g_ptr_array_add(map->argvs, argv ? g_strdupv((char **)argv) : g_new0(char *, 1));
    layout_add_group(map->apps);
    return map->argvs->len - 1;
}

void map_append(struct map *map, uint32_t node, uint32_t app, uint32_t count)
{
    layout_append(map->nodes, node, count);
    layout_append(map->apps, app, count);
}

uint32_t map_size(const struct map *map)
{
    return layout_size(map->nodes);
}

uint32_t map_node_count(const struct map *map)
{
    return map->names->len;
}

uint32_t map_app_count(const struct map *map)
{
    return map->argvs->len;
}

uint32_t map_node_of(const struct map *map, uint32_t rank)
{
    return layout_group_of(map->nodes, rank);
}

uint32_t map_app_of(const struct map *map, uint32_t rank)
{
    return layout_group_of(map->apps, rank);
}

uint32_t map_local_rank(const struct map *map, uint32_t rank)
{
    return layout_place_of(map->nodes, rank);
}

uint32_t map_app_rank(const struct map *map, uint32_t rank)
{
    return layout_place_of(map->apps, rank);
}

const char *map_node_name(const struct map *map, uint32_t node)
{
    return map->names->pdata[node];
}

uint32_t map_node_size(const struct map *map, uint32_t node)
{
    return layout_group_size(map->nodes, node);
}

uint32_t map_node_rank(const struct map *map, uint32_t node, uint32_t local_rank)
{
    return layout_member(map->nodes, node, local_rank);
}

char *const *map_app_argv(const struct map *map, uint32_t app)
{
    return map->argvs->pdata[app];
}

uint32_t map_app_size(const struct map *map, uint32_t app)
{
    return layout_group_size(map->apps, app);
}

uint32_t map_app_member(const struct map *map, uint32_t app, uint32_t app_rank)
{
    return layout_member(map->apps, app, app_rank);
}

static uint32_t column_get(const GArray *column, uint32_t rank)
{
    return rank < column->len ? g_array_index(column, uint32_t, rank) : 0;
}

static void column_set(const struct map *map, GArray *column, uint32_t rank, uint32_t value)
{
    if (value == column_get(column, rank))
        return;
    if (rank >= column->len)
        g_array_set_size(column, map_size(map));
    g_array_index(column, uint32_t, rank) = value;
}

static uint32_t add_cpu_list(struct map *map, const char *cpus)
{
    char *copy = g_strdup(cpus);

    g_ptr_array_add(map->cpu_lists, copy);
    g_hash_table_insert(map->cpu_numbers, copy, GUINT_TO_POINTER(map->cpu_lists->len));
    return map->cpu_lists->len;
}

void map_set_cpus(struct map *map, uint32_t rank, const char *cpus)
{
    uint32_t number = cpus ? GPOINTER_TO_UINT(g_hash_table_lookup(map->cpu_numbers, cpus)) : 0;

    column_set(map, map->cpus, rank, cpus && !number ? add_cpu_list(map, cpus) : number);
}

const char *map_cpus(const struct map *map, uint32_t rank)
{
    uint32_t number = column_get(map->cpus, rank);

    return number ? map->cpu_lists->pdata[number - 1] : nullptr;
}

void map_set_pid(struct map *map, uint32_t rank, pid_t pid)
{
    column_set(map, map->pids, rank, (uint32_t)pid);
}

pid_t map_pid(const struct map *map, uint32_t rank)
{
    return (pid_t)column_get(map->pids, rank);
}

static bool repeats_from(const struct map *map, uint32_t from, uint32_t period)
{
    for (uint32_t rank = from; rank < map_size(map); rank++)
        if (map_node_of(map, rank) != map_node_of(map, rank - period))
            return false;
    return true;
}

/* Writes triples until they cover the map or, with `periodic`, until they repeat to its end. */
static char *write_vector(const struct map *map, const GArray *blocks, size_t limit, bool periodic)
{
    GString *text = g_string_new("(vector");
    uint32_t covered = 0;
    bool done = blocks->len == 0;

    for (uint32_t i = 0; i < blocks->len && !done && text->len < limit; i++) {
        const struct layout_block *block = &g_array_index(blocks, struct layout_block, i);
        uint32_t round = block->width * block->each;

        for (uint32_t n = 0; n < block->rounds && !done && text->len < limit; n++) {
            g_string_append_printf(text, ",(%u,%u,%u)", block->group, block->width, block->each);
            covered += round;
            /* The first block's later rounds are known to repeat its first. */
            uint32_t known = i == 0 ? round * block->rounds : covered;

            done = periodic ? repeats_from(map, known, covered) : covered == map_size(map);
        }
    }
    g_string_append_c(text, ')');
    return g_string_free(text, !done || text->len > limit);
}

char *map_to_vector(const struct map *map, size_t limit)
{
    g_autoptr(GArray) blocks = layout_blocks(map->nodes);
    char *text = write_vector(map, blocks, limit, false);

    /* MPICH repeats from the first triple that names node 0, so that has to be the first one. */
    if (!text && map_size(map) && map_node_of(map, 0) == 0)
        text = write_vector(map, blocks, limit, true);
    return text;
}

static GVariant *pack_strings(const GPtrArray *strings)
{
    return g_variant_new_bytestring_array((const char *const *)strings->pdata, strings->len);
}

static GVariant *pack_column(const GArray *column)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, column->data, column->len,
                                     sizeof(uint32_t));
}

GVariant *map_pack(const struct map *map)
{
    GVariantBuilder argvs;

    g_variant_builder_init(&argvs, G_VARIANT_TYPE("aaay"));
    for (uint32_t app = 0; app < map_app_count(map); app++)
        g_variant_builder_add(&argvs, "^aay", map_app_argv(map, app));

    g_autofree char *hosts = hostlist_fold((const char *const *)map->names->pdata, map->names->len);
    GVariant *parts[] = {g_variant_new_bytestring(hosts), g_variant_builder_end(&argvs),
                         layout_pack(map->nodes),         layout_pack(map->apps),
                         pack_strings(map->cpu_lists),    pack_column(map->cpus),
                         pack_column(map->pids)};
    return g_variant_new_tuple(parts, G_N_ELEMENTS(parts));
}

static bool unpack_column(const struct map *map, GArray *column, GVariant *packed, uint32_t highest)
{
    size_t count = 0;
    const uint32_t *values = g_variant_get_fixed_array(packed, &count, sizeof *values);

    if (count > map_size(map))
        return false;
    for (size_t i = 0; i < count; i++)
        if (values[i] > highest)
            return false;
    g_array_append_vals(column, values, count);
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *unpack_into(struct map *map, GVariant *packed)
{
    const char *hosts;
    g_autofree const char **cpu_lists = nullptr;
    g_autoptr(GVariant) argvs = nullptr;
    g_autoptr(GVariant) nodes = nullptr;
    g_autoptr(GVariant) apps = nullptr;
    g_autoptr(GVariant) cpus = nullptr;
    g_autoptr(GVariant) pids = nullptr;

    if (!g_variant_is_of_type(packed, G_VARIANT_TYPE(MAP_PACKED)))
        return "it has the wrong type";
    g_variant_get(packed, "(^&ay@aaay@" LAYOUT_PACKED "@" LAYOUT_PACKED "^a&ay@au@au)", &hosts,
                  &argvs, &nodes, &apps, &cpu_lists, &cpus, &pids);
    g_autoptr(GPtrArray) names = hostlist_expand(hosts, nullptr);
    if (!names)
        return "its host list is malformed";
    for (guint i = 0; i < names->len; i++)
        map_add_node(map, names->pdata[i]);
    for (const char **list = cpu_lists; *list; list++)
        add_cpu_list(map, *list);
    for (size_t app = 0; app < g_variant_n_children(argvs); app++) {
        g_autofree char **argv = nullptr;

        g_variant_get_child(argvs, app, "^a&ay", &argv);
        map_add_app(map, argv);
    }
    if (!layout_unpack(map->nodes, nodes, MAP_MAX_RANKS))
        return "its ranks do not fit its nodes";
    if (!layout_unpack(map->apps, apps, map_size(map)) || layout_size(map->apps) != map_size(map))
        return "its ranks do not fit its programs";
    if (!unpack_column(map, map->cpus, cpus, map->cpu_lists->len) ||
        !unpack_column(map, map->pids, pids, INT32_MAX))
        return "its CPU sets or pids do not fit its ranks";
    return nullptr;
}

struct map *map_unpack(GVariant *packed, struct error *err)
{
    struct map *map = map_create();
    const char *fault = unpack_into(map, packed);

    if (!fault)
        return map;
    errorf(err, "cannot unpack the map: %s", fault);
    map_destroy(map);
    return nullptr;
}
