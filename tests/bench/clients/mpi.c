/* MPI [spawn]: starts, sums over the world and over the node, and ends. With an argument it also
 * times one round of spawning two ranks and disconnecting from them. */
#include <mpi.h>
#include <stdio.h>

static int count(MPI_Comm comm)
{
    int one = 1, total;

    MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, comm);
    return total;
}

static void greet(void)
{
    MPI_Comm node;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    count(node);
    MPI_Comm_free(&node);
}

static void spawn(const char *program)
{
    MPI_Comm children;

    MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int total = count(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    if (argc > 1)
        spawn(argv[0]);
    else
        greet();
    if (rank == 0)
        printf("ok size=%d round_ms=%.3f\n", total, (MPI_Wtime() - began) * 1e3);
    return MPI_Finalize();
}
