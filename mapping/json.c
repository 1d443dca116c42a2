#include "mapping/json.h"

#include "mapping/allocation.h"
#include "mapping/machine.h"
#include "mapping/ranges.h"

#include <jansson.h>
#include <string.h>

#define FORMAT "wireup-map"
constexpr int FORMAT_VERSION = 1;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static json_t *list_ranks(const struct map *map, uint32_t group, uint32_t count,
                          uint32_t (*member)(const struct map *, uint32_t, uint32_t))
{
    g_autofree uint32_t *ranks = g_new(uint32_t, count);

    for (uint32_t i = 0; i < count; i++)
        ranks[i] = member(map, group, i);
    g_autofree char *list = ranges_fold(ranks, count);

    return json_string(list);
}

static json_t *describe_program(const struct map *map, uint32_t app)
{
    g_autoptr(json_t) argv = json_array();

    for (char *const *arg = map_app_argv(map, app); *arg; arg++)
        if (json_array_append_new(argv, json_string(*arg)) < 0)
            return nullptr;
    return json_pack("{sO so}", "argv", argv, "ranks",
                     list_ranks(map, app, map_app_size(map, app), map_app_member));
}

static json_t *describe_node(const struct map *map, uint32_t node)
{
    g_autoptr(json_t) cpus = json_array();
    g_autoptr(json_t) pids = json_array();
    bool bound = false;
    bool running = false;

    for (uint32_t i = 0; i < map_node_size(map, node); i++) {
        uint32_t rank = map_node_rank(map, node, i);
        const char *list = map_cpus(map, rank);
        pid_t pid = map_pid(map, rank);

        json_array_append_new(cpus, list ? json_string(list) : json_null());
        json_array_append_new(pids, pid ? json_integer(pid) : json_null());
        bound |= list != nullptr;
        running |= pid != 0;
    }
    return json_pack("{ss so sO* sO*}", "name", map_node_name(map, node), "ranks",
                     list_ranks(map, node, map_node_size(map, node), map_node_rank), "cpus",
                     bound ? cpus : nullptr, "pids", running ? pids : nullptr);
}

static int append(const char *bytes, size_t length, void *out)
{
    g_string_append_len(out, bytes, (gssize)length);
    return 0;
}

/* An element on each line, so that maps can be compared, and a large one is never a tree. */
static int write_array(GString *out, const struct map *map, const char *key, uint32_t count,
                       json_t *(*describe)(const struct map *, uint32_t), struct error *err)
{
    g_string_append_printf(out, ",\n  \"%s\": [", key);
    for (uint32_t i = 0; i < count; i++) {
        g_autoptr(json_t) element = describe(map, i);

        if (!element)
            return errorf(err, "JSON cannot hold %s[%u], whose text is not UTF-8", key, i);
        g_string_append(out, i ? ",\n    " : "\n    ");
        json_dump_callback(element, append, out, 0);
    }
    g_string_append(out, "\n  ]");
    return 0;
}

int map_write_json(GString *out, const struct map *map, struct error *err)
{
    g_string_append_printf(out, "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  \"size\": %u",
                           FORMAT, FORMAT_VERSION, map_size(map));
    if (write_array(out, map, "programs", map_app_count(map), describe_program, err) < 0 ||
        write_array(out, map, "nodes", map_node_count(map), describe_node, err) < 0)
        return -1;
    g_string_append(out, "\n}\n");
    return 0;
}

static int add_program(struct map *map, json_t *program, struct error *err)
{
    json_t *args = json_object_get(program, "argv");
    g_autofree const char **argv = g_new0(const char *, json_array_size(args) + 1);
    bool good = json_is_array(args);

    for (size_t i = 0; good && i < json_array_size(args); i++) {
        argv[i] = json_string_value(json_array_get(args, i));
        good = argv[i];
    }
    if (!good)
        return errorf(err, "\"argv\" must be an array of strings");
    map_add_app(map, (char *const *)argv);
    return 0;
}

static int add_node(struct map *map, json_t *node, struct error *err)
{
    const char *name = json_string_value(json_object_get(node, "name"));

    if (!name || !allocation_is_host_name(name))
        return errorf(err, "\"name\" must be a host name");
    if (g_strcmp0(json_string_value(json_object_get(node, "ranks")), "") == 0)
        return errorf(err, "\"ranks\" must name at least one");
    map_add_node(map, name);
    return 0;
}

/* Notes `owner`, plus one, for each of the element's ranks. */
static int claim_ranks(json_t *element, uint32_t owner, uint32_t *owners, uint32_t size,
                       struct error *err)
{
    const char *list = json_string_value(json_object_get(element, "ranks"));

    if (!list)
        return errorf(err, "\"ranks\" must be a string such as \"0-3,8\"");
    g_autoptr(GArray) ranks = ranges_parse(list, size, err);

    for (guint i = 0; ranks && i < ranks->len; i++) {
        uint32_t rank = g_array_index(ranks, uint32_t, i);

        if (rank >= size)
            return errorf(err, "there is a rank %u, but the size is %u", rank, size);
        if (owners[rank])
            return errorf(err, "rank %u is listed twice", rank);
        if (i && rank < g_array_index(ranks, uint32_t, i - 1))
            return errorf(err, "the ranks must be in rising order");
        owners[rank] = owner + 1;
    }
    return ranks ? 0 : -1;
}

static int read_array(struct map *map, json_t *root, const char *key, uint32_t *owners,
                      uint32_t size, int (*add)(struct map *, json_t *, struct error *),
                      struct error *err)
{
    json_t *array = json_object_get(root, key);
    struct error why;

    for (size_t i = 0; i < json_array_size(array); i++)
        if (add(map, json_array_get(array, i), &why) < 0 ||
            claim_ranks(json_array_get(array, i), i, owners, size, &why) < 0)
            return errorf(err, "%s[%zu]: %s", key, i, why.text);
    for (uint32_t rank = 0; rank < size; rank++)
        if (!owners[rank])
            return errorf(err, "rank %u is in none of the \"%s\"", rank, key);
    return 0;
}

static int set_cpus(struct map *map, uint32_t rank, json_t *value)
{
    const char *list = json_string_value(value);
    g_auto(hwloc_bitmap_t) cpus = list && *list ? machine_parse_cpus(list, nullptr) : nullptr;

    if (cpus)
        map_set_cpus(map, rank, list);
    return cpus ? 0 : -1;
}

static int set_pid(struct map *map, uint32_t rank, json_t *value)
{
    json_int_t pid = json_integer_value(value);

    if (pid <= 0 || pid > INT32_MAX)
        return -1;
    map_set_pid(map, rank, (pid_t)pid);
    return 0;
}

static int read_column(struct map *map, json_t *root, const char *key, const char *what,
                       int (*set)(struct map *, uint32_t, json_t *), struct error *err)
{
    for (uint32_t node = 0; node < map_node_count(map); node++) {
        json_t *values = json_object_get(json_array_get(json_object_get(root, "nodes"), node), key);

        if (values &&
            (!json_is_array(values) || json_array_size(values) != map_node_size(map, node)))
            return errorf(err, "nodes[%u]: \"%s\" must have an element for each rank", node, key);
        for (size_t i = 0; i < json_array_size(values); i++) {
            json_t *value = json_array_get(values, i);

            if (!json_is_null(value) && set(map, map_node_rank(map, node, i), value) < 0)
                return errorf(err, "nodes[%u]: %s[%zu] must be null or %s", node, key, i, what);
        }
    }
    return 0;
}

static int read_map(struct map *map, json_t *root, struct error *err)
{
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    json_int_t size = json_integer_value(json_object_get(root, "size"));

    if (g_strcmp0(json_string_value(json_object_get(root, "format")), FORMAT) != 0)
        return errorf(err, "it is not a map: \"format\" is not \"%s\"", FORMAT);
    if (version != FORMAT_VERSION)
        return errorf(err, "it has version %lld of the format, and this wireup reads version %d",
                      version, FORMAT_VERSION);
    if (size < 1 || size > MAP_MAX_RANKS)
        return errorf(err, "\"size\" must be from 1 to %u", MAP_MAX_RANKS);
    g_autofree uint32_t *apps = g_new0(uint32_t, size);
    g_autofree uint32_t *nodes = g_new0(uint32_t, size);

    if (read_array(map, root, "programs", apps, size, add_program, err) < 0 ||
        read_array(map, root, "nodes", nodes, size, add_node, err) < 0)
        return -1;
    for (uint32_t rank = 0; rank < size; rank++)
        map_append(map, nodes[rank] - 1, apps[rank] - 1, 1);
    if (read_column(map, root, "cpus", "a list such as \"0-3,8\"", set_cpus, err) < 0)
        return -1;
    return read_column(map, root, "pids", "a process id", set_pid, err);
}

struct map *map_parse_json(const char *name, const char *text, struct error *err)
{
    json_error_t syntax;
    g_autoptr(json_t) root = json_loads(text, JSON_REJECT_DUPLICATES, &syntax);
    g_autoptr(Map) map = map_create();
    struct error why;

    if (!root)
        errorf(err, "%s:%d: %s", name, syntax.line, syntax.text);
    else if (read_map(map, root, &why) < 0)
        errorf(err, "%s: %s", name, why.text);
    else
        return g_steal_pointer(&map);
    return nullptr;
}
