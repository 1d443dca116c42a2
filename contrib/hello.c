/* The demo's MPI program: rank 0 says which ranks it heard from, and where they run. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char host[MPI_MAX_PROCESSOR_NAME] = "", library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, size, length;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);
    char (*hosts)[sizeof host] = calloc(size, sizeof host);
    if (!hosts)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Gather(host, sizeof host, MPI_CHAR, hosts, sizeof host, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Get_library_version(library, &length);
        printf("%.*s\nOne world of %d ranks:", (int)strcspn(library, ",\n"), library, size);
        for (int i = 0; i < size; i++)
            printf(" %d@%s", i, hosts[i]);
        putchar('\n');
    }
    /* Over TCP, MPICH 4.0 can hang in MPI_Finalize unless every pair of ranks has talked both ways
     * and all are idle by then. */
    for (int round = 0; round < 2; round++)
        for (int peer = 0; peer < size; peer++)
            MPI_Sendrecv_replace(host, 1, MPI_CHAR, (rank + peer) % size, 0,
                                 (rank + size - peer) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(hosts);
    sleep(1);
    return MPI_Finalize();
}
