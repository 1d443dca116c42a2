"""What the benchmark times."""
from typing import NamedTuple

MEASURES = {
    "start": "wall time above the same srun with --mpi=none and a client that exits at once",
    "round": "one round in a running job, as rank 0 times it",
    "whole": "wall time of the whole command",
    "end": "from a rank's abort to the launcher's exit",
}

FLOORS = {
    "free": "wireup's time, less all the CPU time that perf finds in its daemons and that it adds "
            "to slurmstepd and srun, shared among the cores",
    "calls": "wireup's round, less all the CPU time that perf finds in its daemons outside the "
             "kernel: what is left of them is a read and a write for each message",
    "least": "the same round on `tests/bench/least.c`, a server that makes only the system calls "
             "that a round needs, and keeps the keys in a fixed hash table",
}

LAUNCHERS = {
    "wireup": "srun --mpi=wireup",
    "dropin": "srun --mpi=wireup, drop-in libpmi2",
    "over-pmi": "srun --mpi=wireup, WIREUP_DB=pmi",
    "run": "wireup run",
    "map": "wireup map",
    "pmix": "srun --mpi=pmix",
    "pmi2": "srun --mpi=pmi2",
    "none": "srun --mpi=none",
    "bare": "srun --mpi=none, no SPANK plugin",
    "hydra": "Hydra",
    "mpirun": "mpirun",
    "mapper": "mpirun --do-not-launch",
}

# The same transports for every launcher, so that fabric probing does not drown the launch.
ENVIRONMENT = {
    "openmpi": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^openib,ofi,uct,smcuda",
                "OMPI_MCA_mtl": "^psm,psm2,ofi", "OMPI_MCA_osc": "^ucx",
                "OMPI_MCA_mpi_yield_when_idle": "1"},
    "mpich5": {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"},
}


class Row(NamedTuple):
    name: str  # it ends in NODESxRANKS, the ranks on each node
    measure: str
    command: str  # see clients/exchange.c
    peers: str  # each a launcher, or LAUNCHER:CLIENT
    goal: float = 0  # the best peer's time over ours
    ours: str = "wireup"
    layout: str = "block"  # or cyclic, or uneven
    fanout: int = 0
    floor: str = ""  # a key of FLOORS

    @property
    def shape(self) -> tuple[int, int]:
        nodes, ranks = self.name.rpartition("-")[2].split("x")
        return int(nodes), int(ranks)


def rounds(name: str, options: str, peers: str) -> Row:
    return Row(name, "round", f"{name.partition('-')[0]} {options}", peers)


GROUPS = {
    "race": [
        Row("pmix-start-1x32", "start", "pmix", "pmix", 1.5),
        Row("pmix-start-16x8", "start", "pmix", "pmix", 3, floor="free"),
        Row("pmix-start-64x2", "start", "pmix", "pmix", 4, floor="free"),
        Row("pmix-direct-16x8", "start", "pmix peers=4 mode=direct", "pmix", 3, floor="free"),
        Row("pmix-round-16x8", "round", "pmix rounds=11 peers=2", "pmix mpirun", 2, floor="calls"),
        Row("pmix-round-64x2", "round", "pmix rounds=11 peers=2", "pmix mpirun", 2),
        Row("pmi1-start-16x8", "start", "pmi1", "pmi2", 1),
        Row("pmi1-round-16x8", "round", "pmi1 rounds=41 peers=2", "pmi2 hydra", 1.5, floor="least"),
        Row("pmi1-round-64x2", "round", "pmi1 rounds=41 peers=2", "pmi2 hydra", 2, floor="least"),
        Row("pmi2-round-16x8", "round", "pmi2 rounds=21 peers=2", "pmi2", 5, floor="least"),
        Row("dropin-start-16x32", "start", "pmi2", "pmi2", 10, ours="dropin"),
        Row("idle-16x8", "whole", "pmi1 rounds=0", "none", 0.85),
        Row("openmpi-16x4", "whole", "openmpi", "pmix mpirun", 1.5, floor="free"),
        Row("mpich-16x1", "whole", "mpich5", "pmi2 hydra", 1, floor="free"),
        Row("spank-16x8", "whole", "pmi1 rounds=0", "bare", 0.9, ours="none"),
    ],
    "shapes": [
        Row("pmix-cyclic-4x12", "start", "pmix", "pmix", layout="cyclic"),
        Row("pmix-uneven-4x12", "start", "pmix", "pmix", layout="uneven"),
        Row("pmi1-cyclic-4x12", "whole", "pmi1", "pmi2", layout="cyclic"),
        Row("pmi1-uneven-4x12", "whole", "pmi1", "pmi2", layout="uneven"),
        Row("pmix-dense-1x13", "whole", "pmix", "pmix mpirun"),
        Row("pmix-dense-1x128", "whole", "pmix", "pmix mpirun"),
        Row("pmi1-dense-1x13", "whole", "pmi1", "pmi2 hydra"),
        Row("pmi1-dense-1x128", "whole", "pmi1", "pmi2 hydra"),
    ],
    "data": [
        rounds("pmix-10B-4x4", "rounds=11 peers=2 bytes=10", "pmix mpirun"),
        rounds("pmix-100kB-4x2", "rounds=2 peers=2 bytes=100000", "pmix mpirun"),
        rounds("pmix-1MB-4x2", "rounds=2 peers=2 bytes=1000000", "pmix mpirun"),
        rounds("pmix-100keys-4x1", "rounds=2 peers=2 keys=100", "pmix mpirun"),
        rounds("pmix-1000keys-4x1", "rounds=2 peers=2 keys=1000", "pmix mpirun"),
        rounds("pmi1-10B-4x4", "rounds=41 peers=2 bytes=10", "pmi2 hydra"),
        rounds("pmi1-900B-4x4", "rounds=41 peers=2 bytes=900", "pmi2 hydra"),
        rounds("pmi1-100keys-4x4", "rounds=3 peers=2 keys=100", "pmi2 hydra"),
        rounds("pmi1-1000keys-4x4", "rounds=2 peers=2 keys=1000", "hydra"),
    ],
    "operations": [
        # Slurm 22.05's mpi/pmix does not finish this.
        rounds("pmix-subset-4x8", "rounds=11 peers=2 mode=subset", "mpirun"),
        Row("pmix-storm-4x8", "whole", "pmix mode=direct", "pmix mpirun"),
        Row("pmix-storm-8x12", "whole", "pmix mode=direct", "mpirun"),  # Nor this.
        rounds("pmix-lookup-4x4", "rounds=11 peers=2 bytes=40 mode=names", "mpirun"),
        rounds("pmi1-lookup-4x4", "rounds=11 peers=2 bytes=40 mode=names", "hydra"),
        rounds("openmpi-spawn-1x1", "spawn", "mpirun"),
        rounds("openmpi-spawn-2x1", "spawn", "mpirun"),
        rounds("mpich5-spawn-2x1", "spawn", "hydra"),
        Row("pmix-abort-4x4", "end", "pmix mode=abort", "pmix mpirun"),
        Row("pmi1-abort-4x4", "end", "pmi1 mode=abort", "pmi2 hydra"),
    ],
    "interfaces": [
        Row("run-pmix-1x8", "whole", "pmix", "mpirun", ours="run"),
        Row("run-pmix-4x8", "whole", "pmix", "mpirun", ours="run"),
        Row("run-pmi1-1x8", "whole", "pmi1", "hydra", ours="run"),
        Row("run-pmi1-4x8", "whole", "pmi1", "hydra", ours="run"),
        Row("run-openmpi-spawn-1x2", "round", "openmpi spawn", "mpirun", ours="run"),
        Row("run-abort-4x4", "end", "pmi1 mode=abort", "hydra", ours="run"),
        Row("library-start-4x8", "whole", "library", "pmix:pmix pmi2:pmi2"),
        rounds("library-round-4x4", "rounds=21 peers=2", "pmix:pmix hydra:pmi1"),
        Row("library-pmi-round-4x4", "round", "library rounds=21 peers=2", "hydra:pmi1",
            ours="over-pmi"),
        rounds("library-1MB-4x2", "rounds=2 peers=2 bytes=1000000", "pmix:pmix"),
        rounds("library-1000keys-4x4", "rounds=2 peers=2 keys=1000", "hydra:pmi1"),
        rounds("libpmi-round-4x8", "rounds=21", "pmi2:pmi1 hydra:pmi1"),
        Row("dropin-round-4x8", "round", "pmi2 rounds=21", "pmi2", ours="dropin"),
        Row("map-160x64", "whole", "", "mapper", ours="map"),
        Row("map-1600x64", "whole", "", "", ours="map"),
        Row("map-16000x64", "whole", "", "", ours="map"),
    ],
    # With 1 ms on each node's link, a level of the tree costs 2 ms up and 2 ms down.
    "delay": [
        Row(f"delay-fanout{fanout}-depth{depth}-32x1", "round", "pmi1 rounds=21 peers=2",
            "pmi2 hydra" if fanout == 16 else "", fanout=fanout)
        for fanout, depth in [(31, 1), (16, 2), (3, 3), (2, 5)]
    ],
}
