/* Discovery reads thousands of files on a large node, so its result is kept for the user's later
 * steps. What is kept is the whole machine, which is the same for all of them until it is rebooted
 * or CPUs go offline; each step cuts it down to the CPUs and memory that its cgroup allows. */
#include "server/node/topology.h"

#include "mapping/step.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <hwloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE "/tmp/wireup-topology-%u"

static hwloc_topology_t load(const char *xml, unsigned long flags)
{
    hwloc_topology_t topology;

    if (hwloc_topology_init(&topology) < 0)
        return NULL;
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if ((xml && hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) < 0) ||
        hwloc_topology_set_flags(topology, flags) < 0 || hwloc_topology_load(topology) < 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

/* Returns the version 2 XML, which every hwloc 2 reads, or NULL. */
static char *to_xml(hwloc_topology_t topology)
{
    char *buffer;
    int length;

    if (hwloc_topology_export_xmlbuffer(topology, &buffer, &length, 0) < 0)
        return NULL;
    char *xml = g_strdup(buffer);
    hwloc_free_xmlbuffer(topology, buffer);
    return xml;
}

static char *discover(void)
{
    hwloc_topology_t whole = load(NULL, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    char *xml = whole ? to_xml(whole) : NULL;

    if (whole)
        hwloc_topology_destroy(whole);
    return xml;
}

/* The first line of the cache, which changes whenever the rest would. */
static char *fingerprint(void)
{
    static const char *const paths[] = {"/proc/sys/kernel/random/boot_id",
                                        "/sys/devices/system/cpu/online",
                                        "/sys/devices/system/node/online"};
    g_autoptr(GString) facts = g_string_new(g_get_host_name());

    g_string_append_printf(facts, " %x", hwloc_get_api_version());
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *text = NULL;

        g_file_get_contents(paths[i], &text, NULL, NULL);
        g_string_append_printf(facts, " %s", text ? g_strchomp(text) : "-");
    }
    return g_strconcat(facts->str, "\n", NULL);
}

/* Returns the cache, locked so that steps that start together discover once; or -1. */
static int open_cache(void)
{
    g_autofree char *path = g_strdup_printf(CACHE, getuid());
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;

    if (fd < 0)
        return -1;
    bool ours = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == getuid() &&
                status.st_nlink == 1 && !(status.st_mode & 077);
    /* The holder may belong to a suspended job. */
    for (int waited = 0; ours && waited < 5000; waited++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        g_usleep(1000);
    }
    close(fd);
    return -1;
}

static char *whole_machine(void)
{
    int fd = open_cache();

    if (fd < 0)
        return discover();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd), *kept = NULL;
    g_autofree char *stamp = fingerprint();
    char *xml;

    if (g_file_get_contents(path, &kept, NULL, NULL) && g_str_has_prefix(kept, stamp) &&
        g_str_has_suffix(kept, "</topology>\n")) {
        xml = g_strdup(kept + strlen(stamp));
    } else if ((xml = discover()) && ftruncate(fd, 0) == 0) {
        dprintf(fd, "%s%s", stamp, xml);
    }
    close(fd);
    return xml;
}

static const struct topology *load_for_step(const char *directory, struct error *err)
{
    static struct topology result;
    g_autofree char *whole = whole_machine();

    result.hwloc = whole ? load(whole, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                           HWLOC_TOPOLOGY_FLAG_THISSYSTEM_ALLOWED_RESOURCES)
                         : NULL;
    if (!result.hwloc && !(result.hwloc = load(NULL, 0))) {
        errorf(err, "hwloc cannot discover the hardware: %s", strerror(errno));
        return NULL;
    }
    g_autofree char *path = directory ? g_build_filename(directory, "topology.xml", NULL) : NULL;
    if (path && hwloc_topology_export_xml(result.hwloc, path, 0) == 0)
        result.xml_path = g_steal_pointer(&path);
    return &result;
}

static char *locate(void *topology, const char *cpus, const char *type_name)
{
    g_auto(hwloc_bitmap_t) set = *cpus ? machine_parse_cpus(cpus, NULL) : NULL;
    g_auto(hwloc_bitmap_t) touched = hwloc_bitmap_alloc();
    hwloc_obj_type_t type;

    if (!set || hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(topology), set) ||
        hwloc_type_sscanf(type_name, &type, NULL, 0) < 0)
        return NULL;
    for (hwloc_obj_t at = NULL;
         (at = hwloc_get_next_obj_covering_cpuset_by_type(topology, set, type, at));)
        hwloc_bitmap_set(touched, at->logical_index);
    return machine_format_cpus(touched);
}

/* Leaves `cpus` alone unless the machine has all the cores: slurm.conf may describe another. */
static void narrow_to_cores(hwloc_topology_t topology, hwloc_bitmap_t cpus, const char *cores)
{
    g_auto(hwloc_bitmap_t) numbers = machine_parse_cpus(cores, NULL);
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

const struct topology_module wireup_topology_module = {load_for_step, locate, place};
