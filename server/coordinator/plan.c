#include "server/coordinator/coordinator.h"

#include "common/base/launch.h"
#include "common/words.h"
#include "mapping/allocation.h"
#include "mapping/hostlist.h"

#include <string.h>
#include <unistd.h>

/* MPICH reads a process mapping only if rank 0 is on node 0. */
static int renumber(struct plan *plan, const GPtrArray *names, struct error *err)
{
    g_autofree uint32_t *place = g_new0(uint32_t, names->len); /* counted from 1 */

    plan->hosts = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t rank = 0; rank < plan->size; rank++) {
        uint32_t node = plan->node_of[rank];

        if (node >= names->len)
            return errorf(err, "the launcher puts rank %u on a node that it does not name", rank);
        if (!place[node]) {
            g_ptr_array_add(plan->hosts, g_strdup(names->pdata[node]));
            place[node] = plan->hosts->len;
        }
        plan->node_of[rank] = place[node] - 1;
    }
    return 0;
}

int plan_read(struct plan *plan, int fd, struct error *err)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, nullptr);
    size_t length = file ? g_mapped_file_get_length(file) : 0;
    const char *at = file ? g_mapped_file_get_contents(file) : nullptr;
    struct launch_header header = {};

    close(fd);
    if (length >= sizeof header)
        memcpy(&header, at, sizeof header);
    size_t ranks = header.size * sizeof *plan->node_of;
    size_t used = sizeof header + ranks + header.hosts_length + header.words_length;
    if (!header.size || !header.hosts_length || length < used)
        return errorf(err, "the launcher's plan is cut short");
    if (header.size > MAP_MAX_RANKS)
        return errorf(err, "a step can have at most %u ranks", MAP_MAX_RANKS);
    at += sizeof header;
    *plan = (struct plan){
        .size = header.size,
        .in_parts = header.in_parts,
        .node_of = memcpy(g_malloc(ranks), at, ranks),
        .words = words_split(at + ranks + header.hosts_length, header.words_length),
        .environment = words_split(at - sizeof header + used, length - used),
    };
    g_autoptr(GPtrArray) names = hostlist_expand(at + ranks, err);
    return names ? renumber(plan, names, err) : -1;
}

static GPtrArray *spawned_programs(GVariant *apps, uint32_t size, uint32_t *app_of)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    uint32_t rank = 0;

    for (size_t app = 0; app < g_variant_n_children(apps); app++) {
        g_autoptr(GVariant) fields = g_variant_get_child_value(apps, app);
        char **argv;

        g_variant_get_child(fields, 0, "^aay", &argv);
        g_ptr_array_add(programs, argv);
        for (uint32_t left = spawned_app_size(apps, app); left && rank < size; left--)
            app_of[rank++] = (uint32_t)app;
    }
    return programs;
}

static int compare_ranks(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

void plan_make_map(struct coordinator *coordinator)
{
    const struct plan *plan = &coordinator->plan;
    g_autofree uint32_t *app_of = g_new0(uint32_t, plan->size);
    struct map *map = map_create();

    g_array_sort(coordinator->parts, compare_ranks);
    g_autoptr(GPtrArray) programs =
        coordinator->is_spawned
            ? spawned_programs(coordinator->spawned.apps, plan->size, app_of)
            : coordinator->launcher->programs(plan->words, coordinator->parts, plan->size, app_of);
    for (guint i = 0; i < plan->hosts->len; i++)
        map_add_node(map, plan->hosts->pdata[i]);
    for (guint i = 0; i < programs->len; i++)
        map_add_app(map, programs->pdata[i]);
    for (uint32_t rank = 0; rank < plan->size; rank++)
        map_append(map, plan->node_of[rank], app_of[rank], 1);
    coordinator->map = map;
    coordinator->packed_map = g_variant_ref_sink(map_pack(map));
}

uint32_t plan_count_slots(struct coordinator *coordinator)
{
    g_autoptr(Allocation) allocation =
        coordinator->is_spawned
            ? spawned_unpack_slots(coordinator->spawned.slots, &coordinator->no_slots)
            : coordinator->launcher->allocation(coordinator->plan.environment,
                                                &coordinator->no_slots);
    uint64_t total = allocation ? allocation_slots(allocation) : 0;

    coordinator->slots = g_variant_ref_sink(spawned_pack_slots(allocation));
    return (uint32_t)CLAMP(total, coordinator->plan.size, G_MAXINT32);
}
