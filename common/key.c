#include "common/key.h"

#include <stdlib.h>
#include <string.h>

/* The kind, the tag, and for each job its name and its ranks; no ranks means all. Every member's
 * node sends the key, so ranks are packed as runs. */
#define KEY_TYPE "(yaya(ayau))"

struct run {
    uint32_t first, count, stride;
};

int key_compare_ranks(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

    return (x > y) - (x < y);
}

static int compare_members(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    int order = strcmp(x->job, y->job);

    return order ? order : key_compare_ranks(&x->rank, &y->rank);
}

/* Gathers the ranks of the first job in the sorted `members`, and returns how many that used. */
static size_t take_job(const struct member *members, size_t count, GArray *ranks)
{
    size_t used = 0;

    g_array_set_size(ranks, 0);
    for (; used < count && strcmp(members[used].job, members->job) == 0; used++)
        if (!used || members[used].rank != members[used - 1].rank)
            g_array_append_val(ranks, members[used].rank);
    if (members[used - 1].rank == RANK_ALL)
        g_array_set_size(ranks, 0);
    return used;
}

static GVariant *pack_ranks(const GArray *ranks)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));

    for (guint i = 0; i < ranks->len; i++) {
        struct run *last = runs->len ? &g_array_index(runs, struct run, runs->len - 1) : nullptr;
        struct run run = {g_array_index(ranks, uint32_t, i), 1, 1};

        if (last && last->count == 1)
            last->stride = run.first - last->first;
        if (last && run.first - g_array_index(ranks, uint32_t, i - 1) == last->stride)
            last->count++;
        else
            g_array_append_val(runs, run);
    }
    return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, runs->data,
                                     runs->len * sizeof(struct run) / sizeof(uint32_t),
                                     sizeof(uint32_t));
}

/* Whatever the runs are, the result rises and stays below `size`. */
static void unpack_ranks(GArray *ranks, const struct run *run, size_t count, uint32_t size)
{
    for (; count; count--, run++) {
        uint64_t rank = run->first;

        for (uint32_t i = 0; i < run->count && rank < size; i++, rank += run->stride) {
            if (ranks->len && rank <= g_array_index(ranks, uint32_t, ranks->len - 1))
                return;
            g_array_append_vals(ranks, &(uint32_t){(uint32_t)rank}, 1);
        }
    }
}

static bool is_sorted(const struct member *members, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_members(&members[i - 1], &members[i]) > 0)
            return false;
    return true;
}

static void add_members(GVariantBuilder *jobs, const struct collective *collective, const char *job,
                        uint32_t size)
{
    size_t count = collective->member_count;
    g_autofree struct member *members = g_new(struct member, count);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    memcpy(members, collective->members, count * sizeof *members);
    if (!is_sorted(members, count))
        qsort(members, count, sizeof *members, compare_members);
    for (size_t at = 0, used; at < count; at += used) {
        used = take_job(members + at, count - at, ranks);
        bool all = !ranks->len ||
                   (ranks->len == size && g_array_index(ranks, uint32_t, size - 1) == size - 1);
        if (used == count && all && strcmp(members->job, job) == 0)
            return;
        g_variant_builder_add(jobs, "(^ay@au)", members[at].job, pack_ranks(ranks));
    }
}

static GBytes *spell(const struct collective *collective, const char *job, uint32_t size)
{
    GVariantBuilder jobs;

    g_variant_builder_init(&jobs, G_VARIANT_TYPE("a(ayau)"));
    if (collective->member_count)
        add_members(&jobs, collective, job, size);
    g_autoptr(GVariant) key = g_variant_ref_sink(g_variant_new(
        "(y^aya(ayau))", collective->kind, collective->tag ? collective->tag : "", &jobs));
    return g_variant_get_data_as_bytes(key);
}

GBytes *key_create(const struct collective *collective, const char *job, uint32_t size)
{
    static GBytes *whole_step[COLLECTIVE_KINDS]; /* the keys that nearly every collective has */
    GBytes **common = &whole_step[collective->kind];

    if (collective->member_count || (collective->tag && *collective->tag))
        return spell(collective, job, size);
    if (!*common)
        *common = spell(collective, job, size);
    return g_bytes_ref(*common);
}

static GVariant *key_field(GBytes *key, size_t index)
{
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(KEY_TYPE), key, FALSE));

    return g_variant_get_child_value(whole, index);
}

enum collective_kind key_kind(GBytes *key)
{
    g_autoptr(GVariant) kind = key_field(key, 0);

    return g_variant_get_byte(kind);
}

bool key_is_whole_step(GBytes *key)
{
    g_autoptr(GVariant) jobs = key_field(key, 2);

    return g_variant_n_children(jobs) == 0;
}

char **key_jobs(GBytes *key)
{
    g_autoptr(GVariant) jobs = key_field(key, 2);
    size_t count = g_variant_n_children(jobs);
    char **names = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++)
        g_variant_get_child(jobs, i, "(^ay@au)", &names[i], nullptr);
    return names;
}

GArray *key_ranks(GBytes *key, const char *job, uint32_t size)
{
    g_autoptr(GVariant) jobs = key_field(key, 2);
    size_t job_count = g_variant_n_children(jobs);

    if (!job_count)
        return nullptr;
    GArray *result = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < job_count; i++) {
        g_autoptr(GVariant) listed = nullptr;
        g_autofree char *name = nullptr;
        size_t count;

        g_variant_get_child(jobs, i, "(^ay@au)", &name, &listed);
        if (strcmp(name, job) != 0)
            continue;
        const struct run *runs = g_variant_get_fixed_array(listed, &count, sizeof(uint32_t));
        if (!count) {
            g_array_unref(result);
            return nullptr;
        }
        unpack_ranks(result, runs, count * sizeof(uint32_t) / sizeof *runs, size);
    }
    return result;
}

bool key_ranks_have(const GArray *ranks, uint32_t rank)
{
    return !ranks ||
           (ranks->len && bsearch(&rank, ranks->data, ranks->len, sizeof rank, key_compare_ranks));
}
