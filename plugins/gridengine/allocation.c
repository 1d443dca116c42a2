/* Grid Engine's PE_HOSTFILE has a line "HOST SLOTS QUEUE BINDING" for each queue on each host. */
#include "plugins/allocation.h"

#include "mapping/lines.h"

static int priority(const void *env, struct error *err)
{
    return allocation_priority_if(env, "PE_HOSTFILE", 20, err);
}

static int add_queue(void *allocation, char **words, unsigned, struct error *err)
{
    return allocation_add_counted(allocation, words[0], words[1], err);
}

static int read_gridengine(char *const *env, struct allocation *allocation, struct error *err)
{
    return lines_read(allocation_getenv(env, "PE_HOSTFILE"), add_queue, allocation, err);
}

const struct allocation_reader allocation_gridengine = {{"gridengine", priority}, read_gridengine};
