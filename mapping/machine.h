/* A node's hardware, and the part of it that a job may use. CPUs go by the kernel's numbers. */
#ifndef WIREUP_MACHINE_H
#define WIREUP_MACHINE_H

#include "common/base/policy.h"

#include <glib.h>
#include <hwloc.h>

constexpr int MACHINE_MAX_CPUS = 8192;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(hwloc_bitmap_t, hwloc_bitmap_free, nullptr)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(hwloc_topology_t, hwloc_topology_destroy, nullptr)

struct machine {
    hwloc_topology_t topology; /* borrowed */
    hwloc_bitmap_t usable;
    const char *gpus; /* borrowed: NULL, or the numbers of the usable GPUs, such as "0,2" */
};

/* Loads an hwloc XML file or synthetic description or, for NULL, this machine. Finding `devices`
 * takes time. Returns NULL on failure. */
hwloc_topology_t machine_load_topology(const char *description, bool devices, struct error *err);

/* `cpus` lists the usable CPUs. For NULL they are all, or on this machine those that the process
 * may run on. Returns NULL if none is left. */
struct machine *machine_create(hwloc_topology_t topology, const char *cpus, struct error *err);
void machine_destroy(struct machine *machine);

typedef struct machine Machine; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_destroy)

/* Reads a list such as "0-3,8" into a new set, or returns NULL; and writes one, for g_free(). */
hwloc_bitmap_t machine_parse_cpus(const char *list, struct error *err);
char *machine_format_cpus(hwloc_const_bitmap_t cpus);

/* Returns a new array, which owns them, of the CPU sets of the parts of one kind, from hwthread to
 * package, cut down to `within` and in hardware order. They are not empty and do not overlap. Where
 * hwloc knows no cores, each CPU is one. */
GPtrArray *machine_parts(const struct machine *machine, enum policy_word kind,
                         hwloc_const_bitmap_t within);

struct device {
    char name[40];             /* "gpu 1 (0000:3b:00.0)" */
    hwloc_const_bitmap_t near; /* usable or not */
};

/* Returns a new array of the usable GPUs or NICs, numbered in the order of their PCI addresses. */
GArray *machine_devices(const struct machine *machine, enum policy_word kind, struct error *err);

/* One character a core: '#' in `cpus`, '+' partly, '.' not, '-' not usable. Brackets hold a
 * package, and '|' parts NUMA nodes and L3 caches. Free it with g_free(). */
char *machine_picture(const struct machine *machine, hwloc_const_bitmap_t cpus);

#endif
