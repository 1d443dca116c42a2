#include "server/node/topology.h"

#include "mapping/step.h"

#include <errno.h>
#include <glib.h>
#include <hwloc.h>
#include <string.h>
#include <unistd.h>

static hwloc_topology_t load(const char *xml, unsigned long flags)
{
    hwloc_topology_t topology;

    if (hwloc_topology_init(&topology) < 0)
        return nullptr;
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if ((xml && hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) < 0) ||
        hwloc_topology_set_flags(topology, flags) < 0 || hwloc_topology_load(topology) < 0) {
        hwloc_topology_destroy(topology);
        return nullptr;
    }
    return topology;
}

static char *to_xml(void *topology)
{
    char *buffer;
    int length;

    if (hwloc_topology_export_xmlbuffer(topology, &buffer, &length, 0) < 0)
        return nullptr;
    char *xml = g_strdup(buffer);
    hwloc_free_xmlbuffer(topology, buffer);
    return xml;
}

static char *discover(void)
{
    hwloc_topology_t whole = load(nullptr, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    char *xml = whole ? to_xml(whole) : nullptr;

    if (whole)
        hwloc_topology_destroy(whole);
    return xml;
}

static void *load_part(const char *whole, struct error *err)
{
    hwloc_topology_t part = whole
                                ? load(whole, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                                  HWLOC_TOPOLOGY_FLAG_THISSYSTEM_ALLOWED_RESOURCES)
                                : nullptr;

    if (!part && !(part = load(nullptr, 0)))
        errorf(err, "hwloc cannot discover the hardware: %s", strerror(errno));
    return part;
}

static char *locate(void *topology, const char *cpus, const char *type_name)
{
    g_auto(hwloc_bitmap_t) set = machine_parse_cpus(cpus, nullptr);
    g_auto(hwloc_bitmap_t) touched = hwloc_bitmap_alloc();
    hwloc_obj_type_t type;

    if (!set || hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(topology), set) ||
        hwloc_type_sscanf(type_name, &type, nullptr, 0) < 0)
        return nullptr;
    for (hwloc_obj_t at = nullptr;
         (at = hwloc_get_next_obj_covering_cpuset_by_type(topology, set, type, at));)
        hwloc_bitmap_set(touched, at->logical_index);
    return machine_format_cpus(touched);
}

/* Leaves `cpus` alone unless the machine has all the cores: slurm.conf may describe another. */
static void narrow_to_cores(hwloc_topology_t topology, hwloc_bitmap_t cpus, const char *cores)
{
    g_auto(hwloc_bitmap_t) numbers = machine_parse_cpus(cores, nullptr);
    int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);

    if (!numbers || hwloc_bitmap_iszero(numbers) || hwloc_bitmap_last(numbers) >= count)
        return;
    for (int core = 0; core < count; core++)
        if (!hwloc_bitmap_isset(numbers, core))
            hwloc_bitmap_andnot(cpus, cpus,
                                hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, core)->cpuset);
}

static int place(const struct step_node *node, const char *cores, char ***cpus, char ***reports,
                 struct error *err)
{
    g_auto(hwloc_bitmap_t) usable = hwloc_bitmap_alloc();
    struct step_node here = *node;

    for (uint32_t i = 0; i < node->count; i++) {
        g_auto(hwloc_bitmap_t) mask = machine_parse_cpus(node->masks[i], err);

        if (!mask)
            return -1;
        hwloc_bitmap_or(usable, usable, mask);
    }
    /* Under task/none nothing keeps a step off the cores that Slurm has given to others. */
    if (node->topology && hwloc_bitmap_weight(usable) == sysconf(_SC_NPROCESSORS_ONLN))
        narrow_to_cores(node->topology, usable, cores);
    g_autofree char *list = machine_format_cpus(usable);
    here.cpus = list;
    return place_step(&here, cpus, reports, err);
}

const struct topology_module wireup_topology_module = {discover, load_part, to_xml, locate, place};
