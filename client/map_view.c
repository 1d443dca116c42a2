#include "client/map_view.h"

#include "mapping/bind.h"
#include "mapping/hostlist.h"

static const char *plural(uint32_t count)
{
    return count == 1 ? "" : "s";
}

/* Equal for nodes that look alike. */
static char *signature(const struct map *map, uint32_t node)
{
    GString *text = g_string_new(nullptr);

    for (uint32_t i = 0; i < map_node_size(map, node); i++) {
        uint32_t rank = map_node_rank(map, node, i);
        const char *cpus = map_cpus(map, rank);

        g_string_append(text, cpus ? cpus : "");
        if (map_app_count(map) > 1)
            g_string_append_printf(text, " %u", map_app_of(map, rank));
        g_string_append_c(text, ';');
    }
    return g_string_free(text, FALSE);
}

/* Whether `node` carries on the group's ranks in even steps, so that "0,8,...,56" names them all.
 */
static bool keeps_step(const struct map *map, const GArray *nodes, uint32_t node)
{
    const uint32_t *end = &g_array_index(nodes, uint32_t, nodes->len);

    for (uint32_t i = 0; nodes->len > 1 && i < map_node_size(map, node); i++)
        if (map_node_rank(map, node, i) + map_node_rank(map, end[-2], i) !=
            2 * map_node_rank(map, end[-1], i))
            return false;
    return true;
}

/* Returns arrays of nodes. */
static GPtrArray *fold_nodes(const struct map *map)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);

    for (uint32_t node = 0; node < map_node_count(map); node++) {
        char *key = signature(map, node);
        GArray *nodes = g_hash_table_lookup(latest, key);

        if (!nodes || !keeps_step(map, nodes, node)) {
            nodes = g_array_new(FALSE, FALSE, sizeof node);
            g_ptr_array_add(groups, nodes);
        }
        g_hash_table_insert(latest, key, nodes);
        g_array_append_val(nodes, node);
    }
    return groups;
}

static char *list_ranks(const struct map *map, const GArray *nodes, uint32_t local_rank)
{
    GString *text = g_string_new(nullptr);

    for (guint i = 0; i < nodes->len; i++) {
        if (i == 2 && nodes->len > 4) {
            g_string_append(text, ",...");
            i = nodes->len - 1;
        }
        g_string_append_printf(text, "%s%u", i ? "," : "",
                               map_node_rank(map, g_array_index(nodes, uint32_t, i), local_rank));
    }
    return g_string_free(text, FALSE);
}

static char *group_title(const struct map *map, const GArray *nodes, uint32_t ranks)
{
    g_autofree const char **names = g_new(const char *, nodes->len);

    for (guint i = 0; i < nodes->len; i++)
        names[i] = map_node_name(map, g_array_index(nodes, uint32_t, i));
    g_autofree char *list = hostlist_fold(names, nodes->len);

    return g_strdup_printf("%s: %u rank%s%s", list, ranks, plural(ranks),
                           nodes->len > 1 ? " each" : "");
}

static void clear_row(void *data)
{
    struct view_row *row = data;

    g_free(row->ranks);
    hwloc_bitmap_free(row->cpus);
    g_free(row->device);
}

static void clear_group(void *data)
{
    struct view_group *group = data;

    g_free(group->title);
    g_array_unref(group->rows);
}

static hwloc_bitmap_t drawable_cpus(const struct machine *machine, const char *list)
{
    g_auto(hwloc_bitmap_t) cpus = list ? machine_parse_cpus(list, nullptr) : nullptr;

    if (!cpus ||
        !hwloc_bitmap_isincluded(cpus, hwloc_topology_get_topology_cpuset(machine->topology)))
        return nullptr;
    return g_steal_pointer(&cpus);
}

static void add_group(struct view *view, const struct map *map, const struct policy *policy,
                      const GArray *nodes)
{
    uint32_t node = g_array_index(nodes, uint32_t, 0);
    uint32_t count = map_node_size(map, node);
    struct view_group group = {group_title(map, nodes, count),
                               g_array_new(FALSE, FALSE, sizeof(struct view_row))};
    g_autoptr(GArray) bindings = policy && policy_needs_devices(policy)
                                     ? bind_ranks(view->machine, policy, count, nullptr)
                                     : nullptr;

    g_array_set_clear_func(group.rows, clear_row);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = map_node_rank(map, node, i);
        struct view_row row = {list_ranks(map, nodes, i), map_app_of(map, rank),
                               map_cpus(map, rank),
                               drawable_cpus(view->machine, map_cpus(map, rank)), nullptr};

        if (bindings && bindings->len)
            row.device = g_strdup(g_array_index(bindings, struct binding, i).device);
        g_array_append_val(group.rows, row);
    }
    g_array_append_val(view->groups, group);
}

static char *describe_hardware(const struct machine *machine, const char *origin)
{
    g_autoptr(GPtrArray) cores = machine_parts(machine, POLICY_CORE, machine->usable);
    int cpus = hwloc_bitmap_weight(machine->usable);

    return g_strdup_printf("Nodes are taken to be like %s: %u usable core%s, %d CPU%s.", origin,
                           cores->len, plural(cores->len), cpus, plural(cpus));
}

static char *describe_program(const struct map *map, uint32_t app)
{
    g_autofree char *command = g_strjoinv(" ", (char **)map_app_argv(map, app));
    g_autofree char *valid = g_utf8_make_valid(command, -1);
    GString *text = g_string_new(nullptr);

    g_string_printf(text, "Program %u, %u rank%s%s", app, map_app_size(map, app),
                    plural(map_app_size(map, app)), *valid ? ": " : "");
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(text,
                                g_unichar_isprint(g_utf8_get_char(at)) ? g_utf8_get_char(at) : '?');
    return g_string_free(text, FALSE);
}

struct view *view_create(const struct map *map, const struct machine *machine,
                         const struct policy *policy, const char *origin)
{
    struct view *view = g_new(struct view, 1);
    g_autoptr(GPtrArray) groups = fold_nodes(map);

    view->machine = machine;
    view->title = g_strdup_printf("%u rank%s on %u node%s.", map_size(map), plural(map_size(map)),
                                  map_node_count(map), plural(map_node_count(map)));
    view->hardware = describe_hardware(machine, origin);
    view->programs = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t app = 0; map_app_count(map) > 1 && app < map_app_count(map); app++)
        g_ptr_array_add(view->programs, describe_program(map, app));
    view->groups = g_array_new(FALSE, FALSE, sizeof(struct view_group));
    g_array_set_clear_func(view->groups, clear_group);
    for (guint i = 0; i < groups->len; i++)
        add_group(view, map, policy, groups->pdata[i]);
    return view;
}

void view_destroy(struct view *view)
{
    if (!view)
        return;
    g_free(view->title);
    g_free(view->hardware);
    g_ptr_array_unref(view->programs);
    g_array_unref(view->groups);
    g_free(view);
}
