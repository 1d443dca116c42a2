#include "common/key.h"

#include <stdlib.h>
#include <string.h>

/* The kind, the tag, and for each job its name and its ranks; no ranks means all. */
#define KEY_TYPE "(yaya(ayau))"

static int compare_numbers(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

    return (x > y) - (x < y);
}

static int compare_members(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    int order = strcmp(x->job, y->job);

    return order ? order : compare_numbers(&x->rank, &y->rank);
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

static void add_members(GVariantBuilder *jobs, const struct collective *collective, const char *job,
                        uint32_t size)
{
    size_t count = collective->member_count;
    g_autofree struct member *members = g_new(struct member, count);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    memcpy(members, collective->members, count * sizeof *members);
    qsort(members, count, sizeof *members, compare_members);
    for (size_t at = 0, used; at < count; at += used) {
        used = take_job(members + at, count - at, ranks);
        bool all = !ranks->len ||
                   (ranks->len == size && g_array_index(ranks, uint32_t, size - 1) == size - 1);
        if (used == count && all && strcmp(members->job, job) == 0)
            return;
        g_variant_builder_add(jobs, "(^ay@au)", members[at].job,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, ranks->data,
                                                        ranks->len, sizeof(uint32_t)));
    }
}

GBytes *key_create(const struct collective *collective, const char *job, uint32_t size)
{
    GVariantBuilder jobs;

    g_variant_builder_init(&jobs, G_VARIANT_TYPE("a(ayau)"));
    if (collective->member_count)
        add_members(&jobs, collective, job, size);
    g_autoptr(GVariant) key = g_variant_ref_sink(g_variant_new(
        "(y^aya(ayau))", collective->kind, collective->tag ? collective->tag : "", &jobs));
    return g_variant_get_data_as_bytes(key);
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
        g_variant_get_child(jobs, i, "(^ay@au)", &names[i], NULL);
    return names;
}

GArray *key_ranks(GBytes *key, const char *job, uint32_t size)
{
    g_autoptr(GVariant) jobs = key_field(key, 2);
    size_t job_count = g_variant_n_children(jobs);

    if (!job_count)
        return NULL;
    GArray *result = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < job_count; i++) {
        g_autoptr(GVariant) listed = NULL;
        g_autofree char *name = NULL;
        size_t count;

        g_variant_get_child(jobs, i, "(^ay@au)", &name, &listed);
        if (strcmp(name, job) != 0)
            continue;
        const uint32_t *ranks = g_variant_get_fixed_array(listed, &count, sizeof *ranks);
        if (!count) {
            g_array_unref(result);
            return NULL;
        }
        for (size_t r = 0; r < count; r++)
            if (ranks[r] < size)
                g_array_append_val(result, ranks[r]);
    }
    return result;
}

bool key_ranks_have(const GArray *ranks, uint32_t rank)
{
    return !ranks ||
           (ranks->len && bsearch(&rank, ranks->data, ranks->len, sizeof rank, compare_numbers));
}
