#include "mapping/rankfile.h"

#include "mapping/lines.h"
#include "mapping/ranges.h"

#include <inttypes.h>
#include <string.h>

constexpr uint64_t EVERY = UINT64_MAX;

struct entry {
    uint32_t rank;
    unsigned line;
    const char *host;
    const char *slot; /* may be NULL */
};

struct rankfile {
    char *name;
    GArray *entries;
    GStringChunk *strings;
    const struct machine *machine;
    const struct policy *policy;
    GHashTable *slots; /* an entry's slot -> struct slot, once it has been looked up */
};

struct slot {
    char *cpus; /* in `strings`, so that equal lists have one address */
    guint room; /* for so many ranks */
};

/* One item of a slot list: cores, package:cores or package:cores:threads. */
struct pick {
    int depth;
    struct {
        uint64_t low, high;
    } fields[3];
};

static const struct entry *entry_at(const struct rankfile *rankfile, uint32_t index)
{
    return &g_array_index(rankfile->entries, struct entry, index);
}

/* Reads an item and its separator. After a comma, a bare range continues the last field of the item
 * before, which `pick` still holds: "0:1,3" is two cores of package 0. */
static bool scan_pick(const char **cursor, bool first, struct pick *pick)
{
    struct pick read = {};
    bool continues = !first && **cursor == ',';

    if (!first && !strchr(",;", *(*cursor)++))
        return false;
    for (;; ++*cursor) {
        if (read.depth == G_N_ELEMENTS(read.fields))
            return false;
        if (**cursor == '*') {
            read.fields[read.depth].high = EVERY;
            ++*cursor;
        } else if (!ranges_scan(cursor, UINT32_MAX, &read.fields[read.depth].low,
                                &read.fields[read.depth].high)) {
            return false;
        }
        read.depth++;
        if (**cursor != ':')
            break;
    }
    if (continues && read.depth == 1)
        pick->fields[pick->depth - 1] = read.fields[0];
    else
        *pick = read;
    return true;
}

static bool is_slot_list(const char *slot)
{
    struct pick pick;

    for (const char *at = slot; *at;)
        if (!scan_pick(&at, at == slot, &pick))
            return false;
    return *slot;
}

static int parse_slot(struct rankfile *rankfile, const char *word, struct entry *entry,
                      struct error *err)
{
    if (g_ascii_strncasecmp(word, "slot=", 5) != 0 && g_ascii_strncasecmp(word, "slots=", 6) != 0)
        return errorf(err, "expected slot=LIST, not '%.80s'", word);
    const char *list = strchr(word, '=') + 1;

    if (!is_slot_list(list))
        return errorf(err, "'%.80s' is not a list of cores such as 0-3,8, or PACKAGE:CORES", list);
    entry->slot = g_string_chunk_insert_const(rankfile->strings, list);
    return 0;
}

static int add_line(void *arg, char **words, unsigned line, struct error *err)
{
    struct rankfile *rankfile = arg;
    struct entry entry = {.line = line};
    const char *at = words[1];
    uint64_t rank = 0;

    if (g_ascii_strcasecmp(words[0], "rank") != 0 || !at ||
        !ranges_scan_number(&at, MAP_MAX_RANKS - 1, &rank) || *at != '=' || !at[1] ||
        strchr(at + 1, '='))
        return errorf(err, "expected 'rank N=HOST slot=LIST', with N below %u", MAP_MAX_RANKS);
    if (words[2] && parse_slot(rankfile, words[2], &entry, err) < 0)
        return -1;
    if (words[2] && words[3])
        return errorf(err, "unexpected '%.80s' after the slot list", words[3]);
    const char *user_end = strrchr(at, '@');

    entry.rank = rank;
    entry.host = g_string_chunk_insert_const(rankfile->strings, (user_end ? user_end : at) + 1);
    g_array_append_val(rankfile->entries, entry);
    return 0;
}

static int by_rank(const void *a, const void *b)
{
    return (int)((const struct entry *)a)->rank - (int)((const struct entry *)b)->rank;
}

static int check_ranks(const struct rankfile *rankfile, struct error *err)
{
    if (!rankfile_size(rankfile))
        return errorf(err, "%s names no ranks", rankfile->name);
    for (uint32_t rank = 0; rank < rankfile_size(rankfile); rank++) {
        const struct entry *entry = entry_at(rankfile, rank);
        struct error why;

        if (entry->rank == rank)
            continue;
        if (entry->rank < rank)
            errorf(&why, "rank %u is already on line %u", entry->rank, entry[-1].line);
        else
            errorf(&why, "there is a rank %u, but no rank %u", entry->rank, rank);
        return rankfile_blame(rankfile, rank, why.text, err);
    }
    return 0;
}

struct rankfile *rankfile_parse(const char *name, const char *text, const struct machine *machine,
                                const struct policy *policy, struct error *err)
{
    g_autoptr(Rankfile) rankfile = g_new(struct rankfile, 1);

    *rankfile = (struct rankfile){g_strdup(name),
                                  g_array_new(FALSE, FALSE, sizeof(struct entry)),
                                  g_string_chunk_new(4096),
                                  machine,
                                  policy,
                                  g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    if (lines_parse(name, text, add_line, rankfile, err) < 0)
        return nullptr;
    g_array_sort(rankfile->entries, by_rank);
    return check_ranks(rankfile, err) < 0 ? nullptr : g_steal_pointer(&rankfile);
}

struct rankfile *rankfile_read(const struct machine *machine, const struct policy *policy,
                               struct error *err)
{
    g_autofree char *text = lines_load(policy->rankfile, err);

    return text ? rankfile_parse(policy->rankfile, text, machine, policy, err) : nullptr;
}

void rankfile_destroy(struct rankfile *rankfile)
{
    if (!rankfile)
        return;
    g_free(rankfile->name);
    g_array_unref(rankfile->entries);
    g_string_chunk_free(rankfile->strings);
    g_hash_table_unref(rankfile->slots);
    g_free(rankfile);
}

uint32_t rankfile_size(const struct rankfile *rankfile)
{
    return rankfile->entries->len;
}

const char *rankfile_host(const struct rankfile *rankfile, uint32_t rank)
{
    return entry_at(rankfile, rank)->host;
}

int rankfile_blame(const struct rankfile *rankfile, uint32_t rank, const char *why,
                   struct error *err)
{
    return errorf(err, "%s:%u: %s", rankfile->name, entry_at(rankfile, rank)->line, why);
}

/* A machine without packages counts as one. */
static GPtrArray *parts_of(const struct machine *machine, enum policy_word kind,
                           hwloc_const_bitmap_t within)
{
    GPtrArray *parts = machine_parts(machine, kind, within);

    if (!parts->len)
        g_ptr_array_add(parts, hwloc_bitmap_dup(within));
    return parts;
}

/* Narrows the usable CPUs field by field, and adds what is left to `cpus`. */
static int add_pick(const struct machine *machine, const struct pick *pick, bool threads,
                    hwloc_bitmap_t cpus, struct error *err)
{
    const enum policy_word kinds[] = {POLICY_PACKAGE,
                                      threads && pick->depth < 3 ? POLICY_HWTHREAD : POLICY_CORE,
                                      POLICY_HWTHREAD};
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free);

    g_ptr_array_add(chosen, hwloc_bitmap_dup(machine->usable));
    for (int field = 0; field < pick->depth; field++) {
        enum policy_word kind = kinds[field + (pick->depth == 1)];
        uint64_t high = pick->fields[field].high;
        guint wider = chosen->len;

        for (guint i = 0; i < wider; i++) {
            g_autoptr(GPtrArray) parts = parts_of(machine, kind, chosen->pdata[i]);

            if (high != EVERY && high >= parts->len)
                return errorf(err, "there is no %s %" PRIu64 "%s%s: the usable ones are 0 to %u",
                              policy_name(kind), high, field ? " in that " : "",
                              field ? policy_name(kinds[field - 1]) : "", parts->len - 1);
            for (uint64_t n = pick->fields[field].low; n <= high && n < parts->len; n++)
                g_ptr_array_add(chosen, hwloc_bitmap_dup(parts->pdata[n]));
        }
        g_ptr_array_remove_range(chosen, 0, wider);
    }
    for (guint i = 0; i < chosen->len; i++)
        hwloc_bitmap_or(cpus, cpus, chosen->pdata[i]);
    return 0;
}

static const struct slot *resolve(struct rankfile *rankfile, const char *text, struct error *err)
{
    struct slot *slot = g_hash_table_lookup(rankfile->slots, text);

    if (slot)
        return slot;
    bool threads = rankfile->policy->cpus == POLICY_HWTCPUS;
    g_auto(hwloc_bitmap_t) cpus = hwloc_bitmap_alloc();
    struct pick pick = {};

    for (const char *at = text; *at && scan_pick(&at, at == text, &pick);)
        if (add_pick(rankfile->machine, &pick, threads, cpus, err) < 0)
            return nullptr;
    g_autoptr(GPtrArray) units =
        machine_parts(rankfile->machine, threads ? POLICY_HWTHREAD : POLICY_CORE, cpus);
    g_autofree char *list = machine_format_cpus(cpus);

    slot = g_new(struct slot, 1);
    slot->cpus = g_string_chunk_insert_const(rankfile->strings, list);
    /* As with policies, only a rank that is bound to one core is promised all of it. */
    slot->room = units->len > 1 ? hwloc_bitmap_weight(cpus) : 1;
    g_hash_table_insert(rankfile->slots, (char *)text, slot);
    return slot;
}

/* `users` counts the node's ranks by their CPU list. */
static char *take_slot(struct rankfile *rankfile, const char *text, GHashTable *users,
                       struct error *err)
{
    const struct slot *slot = resolve(rankfile, text, err);

    if (!slot)
        return nullptr;
    guint sharing = GPOINTER_TO_UINT(g_hash_table_lookup(users, slot->cpus)) + 1;

    if (sharing > slot->room && !rankfile->policy->overload) {
        errorf(err,
               "%u ranks have slot=%.80s, which has room for %u; bind-to :overload-allowed "
               "permits that",
               sharing, text, slot->room);
        return nullptr;
    }
    g_hash_table_insert(users, slot->cpus, GUINT_TO_POINTER(sharing));
    return slot->cpus;
}

GPtrArray *rankfile_bind(struct rankfile *rankfile, const uint32_t *ranks, uint32_t count,
                         struct error *err)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    g_autoptr(GHashTable) users = g_hash_table_new(nullptr, nullptr);

    g_ptr_array_set_size(lists, (gint)count);
    for (uint32_t i = 0; i < count && rankfile->policy->bind_to != POLICY_NONE; i++) {
        const char *text = entry_at(rankfile, ranks[i])->slot;
        struct error why;

        lists->pdata[i] = text ? take_slot(rankfile, text, users, &why) : nullptr;
        if (text && !lists->pdata[i]) {
            rankfile_blame(rankfile, ranks[i], why.text, err);
            return nullptr;
        }
    }
    return g_steal_pointer(&lists);
}

/* Appends the numbers of the parts that lie in `cpus`; returns whether they make up all of it. */
static bool append_numbers(GString *slot, const GPtrArray *parts, hwloc_const_bitmap_t cpus)
{
    g_autofree uint32_t *numbers = g_new(uint32_t, parts->len);
    size_t count = 0;
    int weight = 0;

    for (guint i = 0; i < parts->len; i++) {
        if (hwloc_bitmap_isincluded(parts->pdata[i], cpus)) {
            numbers[count++] = i;
            weight += hwloc_bitmap_weight(parts->pdata[i]);
        }
    }
    g_autofree char *list = ranges_fold(numbers, count);

    g_string_append(slot, list);
    return weight == hwloc_bitmap_weight(cpus);
}

static void append_threads(GString *slot, const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    g_autoptr(GPtrArray) packages = parts_of(machine, POLICY_PACKAGE, machine->usable);

    for (guint package = 0; package < packages->len; package++) {
        g_autoptr(GPtrArray) cores = parts_of(machine, POLICY_CORE, packages->pdata[package]);

        for (guint core = 0; core < cores->len; core++) {
            if (!hwloc_bitmap_intersects(cores->pdata[core], cpus))
                continue;
            g_autoptr(GPtrArray) threads = parts_of(machine, POLICY_HWTHREAD, cores->pdata[core]);

            g_string_append_printf(slot, "%s%u:%u:", slot->len ? ";" : "", package, core);
            append_numbers(slot, threads, cpus);
        }
    }
}

static char *slot_of(const struct machine *machine, const char *list, struct error *err)
{
    g_auto(hwloc_bitmap_t) cpus = machine_parse_cpus(list, err);

    if (!cpus)
        return nullptr;
    if (!hwloc_bitmap_isincluded(cpus, machine->usable)) {
        errorf(err, "a rankfile counts cores, but the CPUs %.80s are not all in the topology",
               list);
        return nullptr;
    }
    g_autoptr(GPtrArray) cores = parts_of(machine, POLICY_CORE, machine->usable);
    GString *slot = g_string_new(nullptr);

    if (!append_numbers(slot, cores, cpus))
        append_threads(g_string_truncate(slot, 0), machine, cpus);
    return g_string_free(slot, FALSE);
}

int rankfile_write(GString *out, const struct map *map, const struct machine *machine,
                   struct error *err)
{
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);

    for (uint32_t rank = 0; rank < map_size(map); rank++) {
        const char *cpus = map_cpus(map, rank);
        char *slot = cpus ? g_hash_table_lookup(slots, cpus) : nullptr;

        if (cpus && !slot) {
            slot = slot_of(machine, cpus, err);
            if (!slot)
                return -1;
            g_hash_table_insert(slots, (char *)cpus, slot);
        }
        g_string_append_printf(out, "rank %u=%s%s%s\n", rank,
                               map_node_name(map, map_node_of(map, rank)), slot ? " slot=" : "",
                               slot ? slot : "");
    }
    return 0;
}
