"""pool.py N: expects N workers in a bare MPIPoolExecutor, and prints how many each node has."""

import collections
import socket
import sys

from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor


def meet(_: int) -> str:
    """Returns only when every worker has a task, so that none can take two."""
    MPI.COMM_WORLD.Barrier()
    return socket.gethostname()


def main() -> None:
    workers = int(sys.argv[1])
    with MPIPoolExecutor() as pool:
        hosts = collections.Counter(pool.map(meet, range(workers)))
    for host, count in hosts.items():
        print(f"{host} has {count}")


if __name__ == "__main__":
    main()
