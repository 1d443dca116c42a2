#include "mapping/forms.h"

#include "mapping/hostlist.h"
#include "mapping/json.h"
#include "mapping/lines.h"
#include "mapping/place.h"
#include "mapping/ranges.h"
#include "mapping/vector.h"

#include <inttypes.h>
#include <string.h>

static int write_json(GString *out, const struct map *map, const struct machine *,
                      struct error *err)
{
    return map_write_json(out, map, err);
}

static int write_vector(GString *out, const struct map *map, const struct machine *, struct error *)
{
    g_autofree char *vector = map_to_vector(map, SIZE_MAX);

    g_string_append_printf(out, "%s\n", vector);
    return 0;
}

static int write_explicit(GString *out, const struct map *map, const struct machine *,
                          struct error *)
{
    for (uint32_t rank = 0; rank < map_size(map); rank++)
        g_string_append_printf(out, "%s%u", rank ? "," : "", map_node_of(map, rank));
    g_string_append_c(out, '\n');
    return 0;
}

static int write_hostfile(GString *out, const struct map *map, const struct machine *,
                          struct error *)
{
    for (uint32_t rank = 0; rank < map_size(map); rank++)
        g_string_append_c(g_string_append(out, map_node_name(map, map_node_of(map, rank))), '\n');
    return 0;
}

const struct form forms[] = {
    {"json", write_json},         {"vector", write_vector},           {"explicit", write_explicit},
    {"rankfile", rankfile_write}, {"slurm-hostfile", write_hostfile}, {nullptr, nullptr},
};

struct reading {
    struct map *map;
    struct allocation *nodes;
    const struct allocation *hosts;
};

static int assign_numbered(struct reading *reading, uint64_t node, struct error *err)
{
    char generic[32];

    if (!reading->hosts)
        g_snprintf(generic, sizeof generic, "node%" PRIu64, node);
    else if (node >= allocation_size(reading->hosts))
        return errorf(err, "there is a node %" PRIu64 ", but the allocation has nodes 0 to %u",
                      node, allocation_size(reading->hosts) - 1);
    return allocation_assign(reading->nodes, reading->map,
                             reading->hosts ? allocation_host(reading->hosts, node)->name : generic,
                             0, 1, err);
}

static int read_vector(void *arg, char **words, unsigned, struct error *err)
{
    struct reading *reading = arg;

    if (map_size(reading->map))
        return errorf(err, "a vector must be the only line");
    g_autofree char *text = g_strjoinv("", words);
    g_autoptr(Map) numbered = map_from_vector(text, 0, err);

    for (uint32_t rank = 0; numbered && rank < map_size(numbered); rank++)
        if (assign_numbered(reading, map_node_of(numbered, rank), err) < 0)
            return -1;
    return numbered ? 0 : -1;
}

static int read_explicit(void *reading, char **words, unsigned, struct error *err)
{
    for (; *words; words++) {
        for (const char *at = *words; *at; at += *at == ',') {
            const char *start = at;
            uint64_t node = 0;

            if (!ranges_scan_number(&at, UINT32_MAX, &node) || (*at && *at != ','))
                return errorf(err, "expected a node's number at '%.20s'", start);
            if (assign_numbered(reading, node, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Slurm also takes lists, and "HOST*N" for N ranks. */
static int read_hostfile(void *arg, char **words, unsigned, struct error *err)
{
    struct reading *reading = arg;
    g_autoptr(GPtrArray) names = hostlist_expand(words[0], err);

    if (words[1])
        return errorf(err, "unexpected '%.80s'; a SLURM_HOSTFILE names a host for each rank",
                      words[1]);
    for (guint i = 0; names && i < names->len; i++) {
        char *star = strchr(names->pdata[i], '*');
        uint64_t count = 1;

        if (star && g_ascii_string_to_unsigned(star + 1, 10, 1, MAP_MAX_RANKS, &count, nullptr))
            *star = '\0';
        if (allocation_assign(reading->nodes, reading->map, names->pdata[i], 0, count, err) < 0)
            return -1;
    }
    return names ? 0 : -1;
}

static struct map *parse_lines(const char *name, const char *text, lines_fn *read,
                               const struct allocation *hosts, struct error *err)
{
    g_autoptr(Map) map = map_create();
    g_autoptr(Allocation) nodes = allocation_create();

    map_add_app(map, nullptr);
    if (lines_parse(name, text, read, &(struct reading){map, nodes, hosts}, err) < 0)
        return nullptr;
    if (map_size(map))
        return g_steal_pointer(&map);
    errorf(err, "%s has no ranks", name);
    return nullptr;
}

/* A saved map is taken as it is, whatever it overloads. */
static struct map *parse_rankfile(const char *name, const char *text,
                                  const struct allocation *hosts, const struct machine *machine,
                                  struct error *err)
{
    const struct policy policy = {.overload = true};
    g_autoptr(Rankfile) rankfile = rankfile_parse(name, text, machine, &policy, err);

    return rankfile ? place_rankfile(rankfile, hosts, true, &(struct program){}, 1, err) : nullptr;
}

/* Keeps the first line, and stops. */
static int keep_line(void *first, char **words, unsigned, struct error *err)
{
    *(char **)first = g_strjoinv(" ", words);
    return errorf(err, "stop");
}

struct map *forms_parse(const char *name, const char *text, const struct allocation *hosts,
                        const struct machine *machine, struct error *err)
{
    g_autofree char *first = nullptr;

    lines_parse(name, text, keep_line, &first, nullptr);
    if (first && *first == '{')
        return map_parse_json(name, text, err);
    if (first && *first == '(')
        return parse_lines(name, text, read_vector, hosts, err);
    if (first && g_ascii_strncasecmp(first, "rank ", 5) == 0)
        return parse_rankfile(name, text, hosts, machine, err);
    if (first && !first[strspn(first, G_CSET_DIGITS ", ")])
        return parse_lines(name, text, read_explicit, hosts, err);
    return parse_lines(name, text, read_hostfile, hosts, err);
}

struct map *forms_load(const char *path, const struct allocation *hosts,
                       const struct machine *machine, struct error *err)
{
    g_autofree char *text = lines_load(path, err);

    return text ? forms_parse(path, text, hosts, machine, err) : nullptr;
}
