/* An OpenSHMEM program. */
#include "script.h"

#include <shmem.h>

static int init(char **)
{
    shmem_init();
    rank = shmem_my_pe();
    size = shmem_n_pes();
    return 0;
}

static int finalize(char **)
{
    shmem_finalize();
    return 0;
}

static int world(char **)
{
    static int members;
    shmem_int_atomic_inc(&members, 0);
    shmem_barrier_all();
    if (rank == 0)
        say("world of %d", members);
    return 0;
}

static int abort_job(char **arg)
{
    shmem_global_exit(number(arg[0]));
    return 0;
}

const struct verb client_verbs[] = {
    {"init", 0, init}, {"finalize", 0, finalize}, {"world", 0, world}, {"abort", 1, abort_job}, {},
};
