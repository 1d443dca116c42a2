/* What the daemon knows of its node's hardware, and when.
 *
 * Discovery reads thousands of files on a large node, so its result is kept for the user's later
 * steps: the whole machine, which is the same until it is rebooted or CPUs go offline, and the part
 * that the latest step's cgroup allowed. A step with the same part does not load hwloc for that. */
#include "server/node/node.h"

#include "server/node/topology.h"
#include "server/roles.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE "/tmp/wireup-topology-%u%s"

struct hardware {
    struct module file;
    const struct topology_module *module;
    void *hwloc;
    char *machine;      /* changes whenever the whole machine would */
    char *cpus, *nodes; /* that the step may use */
    char *xml_path;
    bool tried_hwloc, tried_xml;
};

struct hardware *hardware_create(void)
{
    struct hardware *hardware = g_new0(struct hardware, 1);

    hardware->file = module_reserve("topology");
    return hardware;
}

const struct topology_module *hardware_module(struct node *node, struct error *err)
{
    struct hardware *hardware = node->hardware;

    return hardware->module ? hardware->module
                            : (hardware->module = module_load(&hardware->file, err));
}

/* Returns the rest of the line that follows `label`. */
static char *field_of(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : nullptr;

    return at ? g_strndup(at + strlen(label), strcspn(at + strlen(label), "\n")) : g_strdup("-");
}

static void identify(struct hardware *hardware)
{
    static const char *const paths[] = {"/proc/sys/kernel/random/boot_id",
                                        "/sys/devices/system/cpu/online",
                                        "/sys/devices/system/node/online"};
    g_autofree char *status = nullptr;

    if (hardware->machine)
        return;
    GString *facts = g_string_append(g_string_new(g_get_host_name()), " " PACKAGE_VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *text = nullptr;

        g_file_get_contents(paths[i], &text, nullptr, nullptr);
        g_string_append_printf(facts, " %s", text ? g_strchomp(text) : "-");
    }
    hardware->machine = g_string_free(facts, FALSE);
    /* The daemon has asked for every CPU, so it has its cgroup's. */
    g_file_get_contents("/proc/self/status", &status, nullptr, nullptr);
    hardware->cpus = field_of(status, "\nCpus_allowed_list:\t");
    hardware->nodes = field_of(status, "\nMems_allowed_list:\t");
}

/* Returns the cache, locked so that steps that start together do the work once; or -1. */
static int open_cache(const char *suffix)
{
    g_autofree char *path = g_strdup_printf(CACHE, getuid(), suffix);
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

/* Returns the XML that is kept under `stamp`, or else keeps and returns what `make` does. */
static char *remember(struct node *node, const char *suffix, const char *stamp,
                      char *(*make)(struct node *))
{
    int fd = open_cache(suffix);

    if (fd < 0)
        return make(node);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd), *kept = nullptr;
    g_autofree char *line = g_strconcat(stamp, "\n", nullptr);
    char *xml;

    if (g_file_get_contents(path, &kept, nullptr, nullptr) && g_str_has_prefix(kept, line) &&
        g_str_has_suffix(kept, "</topology>\n"))
        xml = g_strdup(kept + strlen(line));
    else if ((xml = make(node)) && ftruncate(fd, 0) == 0)
        dprintf(fd, "%s%s", line, xml);
    close(fd);
    return xml;
}

static char *discover(struct node *node)
{
    return node->hardware->module->discover();
}

void *hardware_load(struct host *host)
{
    struct node *node = node_of(host);
    struct hardware *hardware = node->hardware;
    struct error err;

    if (hardware->tried_hwloc)
        return hardware->hwloc;
    hardware->tried_hwloc = true;
    identify(hardware);
    if (hardware_module(node, &err)) {
        g_autofree char *whole = remember(node, "", hardware->machine, discover);

        hardware->hwloc = hardware->module->load(whole, &err);
    }
    if (!hardware->hwloc)
        mention("%s: %s", host->step->hostname, err.text);
    return hardware->hwloc;
}

static char *export_part(struct node *node)
{
    void *hwloc = hardware_load(&node->served->host);

    return hwloc ? node->hardware->module->to_xml(hwloc) : nullptr;
}

const char *hardware_xml(struct host *host)
{
    struct hardware *hardware = node_of(host)->hardware;
    const char *directory = hardware->tried_xml ? nullptr : host->directory(host);

    hardware->tried_xml = true;
    if (!directory)
        return hardware->xml_path;
    identify(hardware);
    g_autofree char *stamp =
        g_strjoin(" ", hardware->machine, hardware->cpus, hardware->nodes, nullptr);
    g_autofree char *xml = remember(node_of(host), ".part", stamp, export_part);
    g_autofree char *path = g_build_filename(directory, "topology.xml", nullptr);
    if (xml && g_file_set_contents(path, xml, -1, nullptr))
        hardware->xml_path = g_steal_pointer(&path);
    return hardware->xml_path;
}

char *hardware_locate(struct host *host, const char *cpus, const char *type)
{
    struct hardware *hardware = node_of(host)->hardware;

    identify(hardware);
    return *cpus && strcmp(cpus, hardware->cpus) != 0 && hardware_load(host)
               ? hardware->module->locate(hardware->hwloc, cpus, type)
               : nullptr;
}
