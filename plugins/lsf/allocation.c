/* LSF lists a job's slots in three ways, and leaves out the variables when they grow too long. */
#include "plugins/allocation.h"

#include <string.h>

static int priority(const void *env, struct error *err)
{
    return allocation_priority_if(env, "LSB_JOBID", 30, err);
}

/* Takes "a 2 b 1" if `counted`, else "a a b". */
static int add_words(struct allocation *allocation, const char *text, bool counted,
                     struct error *err)
{
    g_autofree char *copy = g_strdup(text);
    char *rest = nullptr;

    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(nullptr, " ", &rest)) {
        const char *slots = counted ? strtok_r(nullptr, " ", &rest) : "1";

        if (allocation_add_counted(allocation, name, slots, err) < 0)
            return -1;
    }
    return 0;
}

static int read_lsf(char *const *env, struct allocation *allocation, struct error *err)
{
    const char *counted = allocation_getenv(env, "LSB_MCPU_HOSTS");
    const char *file = allocation_getenv(env, "LSB_DJOB_HOSTFILE");
    const char *repeated = allocation_getenv(env, "LSB_HOSTS");

    if (counted)
        return add_words(allocation, counted, true, err);
    if (file)
        return allocation_add_file(allocation, file, err);
    if (repeated)
        return add_words(allocation, repeated, false, err);
    return errorf(err, "none of LSB_MCPU_HOSTS, LSB_DJOB_HOSTFILE and LSB_HOSTS is set");
}

const struct allocation_reader allocation_lsf = {{"lsf", priority}, read_lsf};
