/* Without a scheduler: this machine, with a slot for each CPU that the process may use. */
#include "plugins/allocation.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

constexpr int MAX_CPUS = 65536;

static int priority(const void *, struct error *)
{
    return 0;
}

static int read_local(char *const *, struct allocation *allocation, struct error *err)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof cpus, cpus) < 0)
        return errorf(err, "sched_getaffinity: %s", strerror(errno));
    struct allocation_host *host =
        allocation_add(allocation, g_get_host_name(), CPU_COUNT_S(sizeof cpus, cpus), err);

    if (!host)
        return -1;
    host->counted = false;
    return 0;
}

const struct allocation_reader allocation_local = {{"local", priority}, read_local};
