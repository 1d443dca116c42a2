/* Uses libwireup between MPI_Init and MPI_Finalize, twice. Every rank that passes prints "ok". */
#include "tests/library/expect.h"

#include <mpi.h>

static void exchange(int rank, int size, int round)
{
    wireup_t *w;
    wireup_value_t value;

    OK(wireup_init(0, &w));
    EXPECT(wireup_rank(w) == rank && wireup_size(w) == size);
    OK(wireup_store(w, wireup_self(w), "round", wireup_int(round + rank), WIREUP_GLOBAL));
    OK(wireup_commit(w));
    OK(wireup_fence(w));
    OK(wireup_fetch(w, wireup_peer(size - 1), "round", WIREUP_INT, &value));
    EXPECT(value.as.i == round + size - 1);
    OK(wireup_finalize(w));
}

int main(int argc, char **argv)
{
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < 2; round++) {
        exchange(rank, size, round);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    fputs("ok\n", stdout); /* in one piece: MPICH leaves stdout unbuffered */
    return 0;
}
