#include "mapping/slots.h"

#include <inttypes.h>

/* A host, as one program may use it. */
struct candidate {
    const struct allocation_host *host;
    uint32_t listed; /* the most that the program's host list asks for there */
    uint32_t ranks;
    uint32_t room; /* for the pour at hand: how many more it takes, */
    uint32_t load; /* and how full it counts as being */
};

struct placing {
    const struct allocation *allocation;
    struct dealing dealing;
    uint32_t *placed; /* by host */
    uint64_t total;
};

/* Ranks go to free slots, then up to the counts of the program's host list, then anywhere. */
enum stage {
    STAGE_FREE,
    STAGE_LISTED,
    STAGE_ANY
};

static struct candidate *candidate_at(const GArray *candidates, uint32_t index)
{
    return &g_array_index(candidates, struct candidate, index);
}

static uint32_t less(uint32_t a, uint32_t b)
{
    return a > b ? a - b : 0;
}

/* Sets *counted if any of the hosts has a stated count. */
static int list_candidates(const struct allocation *allocation, const struct allocation *list,
                           GArray *candidates, bool *counted, struct error *err)
{
    const struct allocation *source = list ? list : allocation;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);

    for (uint32_t i = 0; i < allocation_size(source); i++) {
        const struct allocation_host *named = allocation_host(source, i);
        struct candidate candidate = {.host = named, .listed = MAP_MAX_RANKS};

        *counted |= named->counted;
        if (list) {
            candidate.host = allocation_find(allocation, named->name, err);
            if (!candidate.host)
                return -1;
            if (!g_hash_table_add(seen, (void *)candidate.host))
                return errorf(err, "%s is listed under two names, one of them %s",
                              candidate.host->name, named->name);
            if (named->counted)
                candidate.listed = named->slots;
        }
        g_array_append_val(candidates, candidate);
    }
    return 0;
}

/* Sets each candidate's room and load, and returns all the room. */
static uint64_t survey(const struct placing *placing, GArray *candidates, enum stage stage)
{
    uint64_t total = 0;

    for (uint32_t i = 0; i < candidates->len; i++) {
        struct candidate *candidate = candidate_at(candidates, i);
        const struct allocation_host *host = candidate->host;
        uint32_t busy = host->used + placing->placed[host->index];
        uint32_t room = stage == STAGE_FREE ? less(host->slots, busy) : MAP_MAX_RANKS;

        if (stage != STAGE_ANY)
            room = MIN(room, less(candidate->listed, candidate->ranks));
        if (host->max_slots)
            room = MIN(room, less(host->max_slots, busy));
        if (placing->dealing.per_host)
            room = MIN(room, less(placing->dealing.per_host, placing->placed[host->index]));
        candidate->room = host->slots && candidate->listed ? room : 0;
        candidate->load = stage == STAGE_FREE ? busy : less(busy, host->slots);
        total += candidate->room;
    }
    return total;
}

static uint32_t intake(const struct candidate *candidate, uint32_t level)
{
    return MIN(candidate->room, less(level, candidate->load));
}

/* The highest load that all candidates can be brought up to with `ranks`. */
static uint32_t even_level(const GArray *candidates, uint32_t ranks)
{
    uint32_t level = 0;

    for (uint32_t step = MAP_MAX_RANKS * 2; step; step /= 2) {
        uint64_t taken = 0;

        for (uint32_t i = 0; i < candidates->len && taken <= ranks; i++)
            taken += intake(candidate_at(candidates, i), level + step);
        if (taken <= ranks)
            level += step;
    }
    return level;
}

/* Brings candidates up to `level`, in order, while the ranks last. Returns those left over. */
static uint32_t pour(struct placing *placing, GArray *candidates, uint32_t ranks, uint32_t level)
{
    for (uint32_t i = 0; i < candidates->len && ranks; i++) {
        struct candidate *candidate = candidate_at(candidates, i);
        uint32_t taken = MIN(ranks, intake(candidate, level));

        candidate->ranks += taken;
        candidate->room -= taken;
        candidate->load += taken;
        placing->placed[candidate->host->index] += taken;
        ranks -= taken;
    }
    return ranks;
}

static uint32_t pour_evenly(struct placing *placing, GArray *candidates, uint32_t ranks)
{
    uint32_t level = even_level(candidates, ranks);

    return pour(placing, candidates, pour(placing, candidates, ranks, level), level + 1);
}

static int explain_shortage(const struct placing *placing, const struct program *program,
                            uint32_t room, struct error *err)
{
    g_autofree char *names =
        allocation_names(program->hosts ? program->hosts : placing->allocation);
    const char *name = program->argv && *program->argv ? *program->argv : "the job";
    uint32_t asked = MAX(program->count, 1);
    g_autofree char *limit =
        placing->dealing.per_host
            ? g_strdup_printf(" at no more than %u a node", placing->dealing.per_host)
            : g_strdup("");

    return errorf(err, "%.80s needs %u slot%s, but %.200s has %u %s%s; ask for fewer ranks%s", name,
                  asked, asked == 1 ? "" : "s", names, room,
                  placing->dealing.oversubscribe ? "even when oversubscribed" : "free", limit,
                  placing->dealing.oversubscribe ? ""
                                                 : " or more slots, or allow oversubscription");
}

static int place_program(struct placing *placing, const struct program *program, GArray *candidates,
                         struct error *err)
{
    bool counted = false;

    if (list_candidates(placing->allocation, program->hosts, candidates, &counted, err) < 0)
        return -1;
    uint64_t vacant = survey(placing, candidates, STAGE_FREE);
    uint64_t wanted = program->count ? program->count : vacant;

    if (!wanted)
        return explain_shortage(placing, program, 0, err);
    placing->total += wanted;
    if (placing->total > MAP_MAX_RANKS)
        return errorf(err, "%" PRIu64 " ranks are more than the limit of %u", placing->total,
                      MAP_MAX_RANKS);

    uint32_t left = placing->dealing.spread || !counted
                        ? pour_evenly(placing, candidates, wanted)
                        : pour(placing, candidates, wanted, UINT32_MAX);

    for (enum stage stage = STAGE_LISTED; stage <= STAGE_ANY; stage++) {
        if (left && placing->dealing.oversubscribe) {
            survey(placing, candidates, stage);
            left = pour_evenly(placing, candidates, left);
        }
    }
    return left ? explain_shortage(placing, program, wanted - left, err) : 0;
}

/* Empties `candidates` into the map. `nodes` has each host's node in the map, plus one. */
static void number_ranks(struct map *map, uint32_t app, GArray *candidates, uint32_t turn,
                         uint32_t *nodes)
{
    while (candidates->len) {
        uint32_t kept = 0;

        for (uint32_t i = 0; i < candidates->len; i++) {
            struct candidate candidate = *candidate_at(candidates, i);
            uint32_t *node = &nodes[candidate.host->index];
            uint32_t ranks = turn ? MIN(turn, candidate.ranks) : candidate.ranks;

            if (!ranks)
                continue;
            if (!*node)
                *node = map_add_node(map, candidate.host->name) + 1;
            map_append(map, *node - 1, app, ranks);
            candidate.ranks -= ranks;
            *candidate_at(candidates, kept++) = candidate;
        }
        g_array_set_size(candidates, kept);
    }
}

/* Programs that are tied to hosts choose first, and those that take whatever is left, last. */
static int precedence(const struct program *program)
{
    return (program->count ? 0 : 2) + (program->hosts ? 0 : 1);
}

struct map *slots_place(const struct allocation *allocation, const struct program *programs,
                        size_t count, struct dealing dealing, struct error *err)
{
    g_autofree uint32_t *placed = g_new0(uint32_t, allocation_size(allocation));
    g_autofree uint32_t *nodes = g_new0(uint32_t, allocation_size(allocation));
    g_autoptr(GPtrArray) shares = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct placing placing = {allocation, dealing, placed, 0};

    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(shares, g_array_new(FALSE, FALSE, sizeof(struct candidate)));
    for (int turn = 0; turn < 4; turn++)
        for (size_t i = 0; i < count; i++)
            if (precedence(&programs[i]) == turn &&
                place_program(&placing, &programs[i], shares->pdata[i], err) < 0)
                return nullptr;

    struct map *map = map_create();

    for (size_t i = 0; i < count; i++)
        number_ranks(map, map_add_app(map, programs[i].argv), shares->pdata[i], dealing.turn,
                     nodes);
    return map;
}
