#include "mapping/vector.h"

#include "mapping/hostlist.h"
#include "mapping/ranges.h"

#include <string.h>

struct triple {
    uint64_t first, nodes, each;
};

static bool skip(const char **cursor, const char *word)
{
    const char *start = *cursor + strspn(*cursor, " ");

    if (!g_str_has_prefix(start, word))
        return false;
    *cursor = start + strlen(word);
    *cursor += strspn(*cursor, " ");
    return true;
}

static bool read_triple(const char **cursor, struct triple *t)
{
    return skip(cursor, "(") && ranges_scan_number(cursor, HOSTLIST_MAX_HOSTS, &t->first) &&
           skip(cursor, ",") &&
           ranges_scan_number(cursor, HOSTLIST_MAX_HOSTS - t->first, &t->nodes) &&
           skip(cursor, ",") && ranges_scan_number(cursor, UINT32_MAX, &t->each) &&
           skip(cursor, ")") && t->nodes > 0 && t->each > 0;
}

static bool read_triples(const char *cursor, GArray *triples)
{
    struct triple triple;

    if (!skip(&cursor, "(vector"))
        return false;
    while (skip(&cursor, ",")) {
        if (!read_triple(&cursor, &triple))
            return false;
        g_array_append_val(triples, triple);
    }
    return skip(&cursor, ")") && !*cursor && triples->len > 0;
}

/* Counts no further than just past the limit. */
static uint32_t listed_ranks(const GArray *triples)
{
    uint64_t ranks = 0;

    for (guint i = 0; i < triples->len; i++) {
        const struct triple *t = &g_array_index(triples, struct triple, i);

        ranks = MIN(ranks + t->nodes * t->each, MAP_MAX_RANKS + 1);
    }
    return ranks;
}

struct map *map_from_vector(const char *text, uint32_t size, struct error *err)
{
    g_autoptr(GArray) triples = g_array_new(FALSE, FALSE, sizeof(struct triple));

    if (!read_triples(text, triples)) {
        errorf(err, "'%.60s' is not a map of the form (vector,(NODE,NODES,RANKS),...)", text);
        return nullptr;
    }
    if (!size)
        size = listed_ranks(triples);
    if (size > MAP_MAX_RANKS) {
        errorf(err, "there are more than %u ranks", MAP_MAX_RANKS);
        return nullptr;
    }
    struct map *map = map_create();
    uint32_t app = map_add_app(map, nullptr);

    for (guint i = 0; map_size(map) < size; i = (i + 1) % triples->len) {
        const struct triple *t = &g_array_index(triples, struct triple, i);

        for (uint64_t node = t->first; node < t->first + t->nodes && map_size(map) < size; node++) {
            while (map_node_count(map) <= node)
                map_add_node(map, "");
            map_append(map, node, app, MIN(t->each, size - map_size(map)));
        }
    }
    return map;
}
