#include "mapping/machine.h"

#include "mapping/ranges.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    PCI_ETHERNET = 0x0200,
    PCI_INFINIBAND = 0x0207,
    PCI_FABRIC = 0x0208,
    PCI_VGA = 0x0300,
    PCI_3D = 0x0302,
    PCI_OTHER_DISPLAY = 0x0380,
    PCI_INFINIBAND_BUS = 0x0c06,
    PCI_ACCELERATOR = 0x1200,
    VENDOR_AMD = 0x1002,
    VENDOR_NVIDIA = 0x10de,
    VENDOR_CRAY = 0x17db,
};

/* hwloc would build whatever is described, for minutes on end. */
static bool is_too_large(const char *description)
{
    uint64_t cpus = 1;
    int nesting = 0;

    for (const char *at = description; *at; at++) {
        nesting += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (!nesting && g_ascii_isdigit(*at) && (at == description || !g_ascii_isalnum(at[-1]))) {
            uint64_t count = g_ascii_strtoull(at, nullptr, 0);

            cpus *= MIN(count, MACHINE_MAX_CPUS + 1);
        }
        if (cpus > MACHINE_MAX_CPUS)
            return true;
    }
    return false;
}

static int describe(hwloc_topology_t topology, const char *description, struct error *err)
{
    if (access(description, R_OK) == 0) {
        if (!g_file_test(description, G_FILE_TEST_IS_REGULAR) ||
            hwloc_topology_set_xml(topology, description) < 0)
            return errorf(err, "%s is not an XML file from hwloc's lstopo", description);
        return 0;
    }
    if (strchr(description, '/') || g_str_has_suffix(description, ".xml"))
        return errorf(err, "cannot read %s: %s", description, strerror(errno));
    if (is_too_large(description))
        return errorf(err, "the topology '%.80s' has more than %d CPUs", description,
                      MACHINE_MAX_CPUS);
    if (hwloc_topology_set_synthetic(topology, description) < 0)
        return errorf(err,
                      "'%.80s' is neither a file nor a topology such as 'package:2 core:8 pu:2'",
                      description);
    return 0;
}

hwloc_topology_t machine_load_topology(const char *description, bool devices, struct error *err)
{
    g_auto(hwloc_topology_t) topology = nullptr;

    if (hwloc_topology_init(&topology) < 0) {
        errorf(err, "cannot start hwloc: %s", strerror(errno));
        return nullptr;
    }
    if (description && describe(topology, description, err) < 0)
        return nullptr;
    if (devices)
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) < 0) {
        errorf(err, "hwloc cannot load the topology of %s: %s",
               description ? description : "this machine", strerror(errno));
        return nullptr;
    }
    return g_steal_pointer(&topology);
}

hwloc_bitmap_t machine_parse_cpus(const char *list, struct error *err)
{
    g_autoptr(GArray) numbers = ranges_parse(list, MACHINE_MAX_CPUS, err);
    g_auto(hwloc_bitmap_t) cpus = hwloc_bitmap_alloc();

    if (!numbers)
        return nullptr;
    for (guint i = 0; i < numbers->len; i++) {
        uint32_t cpu = g_array_index(numbers, uint32_t, i);

        if (cpu >= MACHINE_MAX_CPUS) {
            errorf(err, "CPU %u is past the limit of %d CPUs", cpu, MACHINE_MAX_CPUS);
            return nullptr;
        }
        hwloc_bitmap_set(cpus, cpu);
    }
    return g_steal_pointer(&cpus);
}

char *machine_format_cpus(hwloc_const_bitmap_t cpus)
{
    size_t size = hwloc_bitmap_list_snprintf(nullptr, 0, cpus) + 1;
    char *list = g_malloc0(size);

    hwloc_bitmap_list_snprintf(list, size, cpus);
    return list;
}

struct machine *machine_create(hwloc_topology_t topology, const char *cpus, struct error *err)
{
    hwloc_const_bitmap_t all = hwloc_topology_get_allowed_cpuset(topology);
    g_auto(hwloc_bitmap_t) usable = cpus ? machine_parse_cpus(cpus, err) : hwloc_bitmap_dup(all);

    if (!usable)
        return nullptr;
    if (!cpus && hwloc_topology_is_thissystem(topology) &&
        hwloc_get_cpubind(topology, usable, HWLOC_CPUBIND_THREAD) < 0)
        hwloc_bitmap_copy(usable, all);
    hwloc_bitmap_and(usable, usable, all);
    if (hwloc_bitmap_iszero(usable)) {
        g_autofree char *list = machine_format_cpus(all);

        errorf(err, "none of the CPUs '%.80s' is on the node, which has %s", cpus ? cpus : "",
               list);
        return nullptr;
    }
    struct machine *machine = g_new(struct machine, 1);

    *machine = (struct machine){topology, g_steal_pointer(&usable), nullptr};
    return machine;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    hwloc_bitmap_free(machine->usable);
    g_free(machine);
}

/* A CPU's part of a kind. NUMA nodes hang beside the tree, and the nearest one counts. */
static hwloc_obj_t part_of(hwloc_obj_t cpu, enum policy_word kind)
{
    static const hwloc_obj_type_t types[] = {
        [POLICY_HWTHREAD] = HWLOC_OBJ_PU,     [POLICY_CORE] = HWLOC_OBJ_CORE,
        [POLICY_L1CACHE] = HWLOC_OBJ_L1CACHE, [POLICY_L2CACHE] = HWLOC_OBJ_L2CACHE,
        [POLICY_L3CACHE] = HWLOC_OBJ_L3CACHE, [POLICY_PACKAGE] = HWLOC_OBJ_PACKAGE,
    };

    for (hwloc_obj_t at = cpu; at; at = at->parent)
        if (kind == POLICY_NUMA ? at->memory_arity > 0 : at->type == types[kind])
            return at;
    return kind == POLICY_CORE ? cpu : nullptr;
}

static hwloc_obj_t next_cpu(const struct machine *machine, hwloc_obj_t cpu)
{
    return hwloc_get_next_obj_by_type(machine->topology, HWLOC_OBJ_PU, cpu);
}

GPtrArray *machine_parts(const struct machine *machine, enum policy_word kind,
                         hwloc_const_bitmap_t within)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free);
    g_autoptr(GHashTable) sets = g_hash_table_new(nullptr, nullptr);

    for (hwloc_obj_t cpu = nullptr; (cpu = next_cpu(machine, cpu));) {
        hwloc_obj_t part = hwloc_bitmap_isset(within, cpu->os_index) ? part_of(cpu, kind) : nullptr;
        hwloc_bitmap_t set = g_hash_table_lookup(sets, part);

        if (!part)
            continue;
        if (!set) {
            set = hwloc_bitmap_alloc();
            g_hash_table_insert(sets, part, set);
            g_ptr_array_add(parts, set);
        }
        hwloc_bitmap_set(set, cpu->os_index);
    }
    return parts;
}

static bool has_driver(hwloc_obj_t pci, hwloc_obj_osdev_type_t type)
{
    for (hwloc_obj_t child = pci->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE && child->attr->osdev.type == type)
            return true;
    return false;
}

/* How well a PCI device answers to `kind`. Only the best on a machine count, which leaves out a
 * server's management Ethernet, and its VGA chip. */
static int fitness(hwloc_obj_t pci, enum policy_word kind)
{
    unsigned class = pci->attr->pcidev.class_id;
    unsigned vendor = pci->attr->pcidev.vendor_id;

    if (kind == POLICY_GPU)
        return class == PCI_3D || class == PCI_OTHER_DISPLAY || class == PCI_ACCELERATOR ||
               (class == PCI_VGA && (vendor == VENDOR_NVIDIA || vendor == VENDOR_AMD)) ||
               has_driver(pci, HWLOC_OBJ_OSDEV_COPROC);
    if (class == PCI_INFINIBAND || class == PCI_FABRIC || class == PCI_INFINIBAND_BUS ||
        (class == PCI_ETHERNET && vendor == VENDOR_CRAY) ||
        has_driver(pci, HWLOC_OBJ_OSDEV_OPENFABRICS))
        return 2;
    return class == PCI_ETHERNET;
}

static uint64_t address_of(const void *element)
{
    const struct hwloc_pcidev_attr_s *pci = &(*(const hwloc_obj_t *)element)->attr->pcidev;

    return (uint64_t)pci->domain << 24 | pci->bus << 16 | pci->dev << 8 | pci->func;
}

static int by_address(const void *a, const void *b)
{
    return (address_of(a) > address_of(b)) - (address_of(a) < address_of(b));
}

static GPtrArray *find_devices(const struct machine *machine, enum policy_word kind)
{
    GPtrArray *found = g_ptr_array_new();
    int best = 1;

    for (hwloc_obj_t pci = nullptr; (pci = hwloc_get_next_pcidev(machine->topology, pci));) {
        int fit = fitness(pci, kind);

        if (fit > best)
            g_ptr_array_set_size(found, 0);
        best = MAX(best, fit);
        if (fit == best)
            g_ptr_array_add(found, pci);
    }
    g_ptr_array_sort(found, by_address);
    return found;
}

GArray *machine_devices(const struct machine *machine, enum policy_word kind, struct error *err)
{
    g_autoptr(GPtrArray) found = find_devices(machine, kind);
    g_autoptr(GArray) devices = g_array_new(FALSE, FALSE, sizeof(struct device));
    bool some = kind == POLICY_GPU && machine->gpus;
    g_autoptr(GArray) chosen = some ? ranges_parse(machine->gpus, MACHINE_MAX_CPUS, err) : nullptr;

    if (some && !chosen)
        return nullptr;
    for (guint i = 0; i < (some ? chosen->len : found->len); i++) {
        uint32_t number = some ? g_array_index(chosen, uint32_t, i) : i;

        if (number >= found->len) {
            errorf(err, "there is no gpu %u: hwloc finds %u", number, found->len);
            return nullptr;
        }
        hwloc_obj_t pci = found->pdata[number];
        const struct hwloc_pcidev_attr_s *at = &pci->attr->pcidev;
        struct device device = {.near =
                                    hwloc_get_non_io_ancestor_obj(machine->topology, pci)->cpuset};

        g_snprintf(device.name, sizeof device.name, "%s %u (%04x:%02x:%02x.%x)", policy_name(kind),
                   number, at->domain, at->bus, at->dev, at->func);
        g_array_append_val(devices, device);
    }
    return g_steal_pointer(&devices);
}

static bool parted(hwloc_obj_t a, hwloc_obj_t b, enum policy_word kind)
{
    return part_of(a, kind) != part_of(b, kind);
}

char *machine_picture(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    GString *picture = g_string_new("[");

    for (hwloc_obj_t cpu = nullptr, last = nullptr; (cpu = next_cpu(machine, cpu)); last = cpu) {
        hwloc_const_bitmap_t core = part_of(cpu, POLICY_CORE)->cpuset;

        if (last && !parted(last, cpu, POLICY_CORE))
            continue;
        if (last && parted(last, cpu, POLICY_PACKAGE))
            g_string_append(picture, "][");
        else if (last && (parted(last, cpu, POLICY_NUMA) || parted(last, cpu, POLICY_L3CACHE)))
            g_string_append_c(picture, '|');
        if (hwloc_bitmap_intersects(core, cpus))
            g_string_append_c(picture, hwloc_bitmap_isincluded(core, cpus) ? '#' : '+');
        else
            g_string_append_c(picture, hwloc_bitmap_intersects(core, machine->usable) ? '.' : '-');
    }
    return g_string_free(g_string_append_c(picture, ']'), FALSE);
}
