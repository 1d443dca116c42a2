#!/usr/bin/env bats
# Every installed MPI, started by the same srun line.
load helpers

# Debian 12's MPICH can spin in MPI_Finalize across nodes, under any launcher.
nodes_for() {
    if [[ $1 == mpich ]]; then echo 1; else echo 2; fi
}

@test "every MPI sees one world, and the right ranks share a node" {
    for mpi in $(mpis); do
        use_mpi "$mpi"
        try srun -N"$(nodes_for "$mpi")" -n5 --exclusive -m cyclic "$mpi" init world node finalize
        if [[ $mpi == mpich ]]; then
            prints "0: world of 5" "0: node of 5"
        else
            prints "0: world of 5" "0: node of 3" "1: node of 2"
        fi
        says_nothing
    done
}

@test "Debian's MPICH sees one world across nodes" {
    use_mpi mpich
    start job srun -N2 --ntasks-per-node=2 -m cyclic mpich init world node sleep=600
    await job ' of ' 3
    as alice scancel "$(job_id)"
    finish job
    printed "0: world of 4" "0: node of 2" "1: node of 2"
}

@test "MPI_Abort's code is srun's" {
    for mpi in $(mpis); do
        use_mpi "$mpi"
        try srun -N2 -n3 "$mpi" init 2:abort=42 sleep=600
        exits 42
    done
}

@test "MPI_APPNUM is right under --multi-prog" {
    for mpi in $(mpis); do
        use_mpi "$mpi"
        printf '%s\n' "0 $mpi init world appnum finalize" "1-2 $mpi init appnum world finalize" >programs
        try srun -N"$(nodes_for "$mpi")" -n3 --multi-prog programs
        prints "0: world of 3" "0: appnum=0" "$(each 1 2 appnum=1)"
    done
}

@test "MPI_APPNUM is right in a heterogeneous step" {
    for mpi in $(mpis openmpi ompi5 mpich5 mvapich impi); do
        use_mpi "$mpi"
        try srun -w n1 -n1 "$mpi" init world appnum finalize : -w n2 -n2 "$mpi" init world appnum finalize
        prints "0: world of 3" "0: appnum=0" "$(each 1 2 appnum=1)"
    done
}

@test "Open MPI finds every rank's node when it reorders a graph" {
    for mpi in $(mpis ompi4 ompi5 openmpi); do
        use_mpi "$mpi"
        for nodes in 1 2; do
            # The client of libpmix 4.2.2 cannot read the id of another node.
            [[ $mpi$nodes != openmpi2 ]] || export OMPI_MCA_topo=^treematch
            try srun -N$nodes --ntasks-per-node=2 "$mpi" init graph world finalize
            prints "0: world of $((2 * nodes))"
            [[ ${stderr?} != *nodeid* ]]
        done
    done
}

@test "OpenSHMEM sees one world, and shmem_global_exit ends it" {
    for mpi in $(mpis openmpi ompi5); do
        use_mpi "$mpi"
        # Open MPI 4.1's crashes at exit without this, under any launcher.
        export OMPI_MCA_osc=ucx
        try srun -N2 -n4 "$mpi-shmem" init world finalize
        prints "0: world of 4"
        try srun -N2 -n4 "$mpi-shmem" init 3:abort=42 sleep=600
        exits 42
    done
}

@test "a client of another libpmix is served" {
    [[ $(mpis ompi5 pmix6) ]] || skip "neither Open MPI 5 nor libpmix 6 is in $MPI_ROOT"
    for library in $(mpis ompi5 pmix6); do
        try srun -w n1,n2 --ntasks-per-node=4 "$library-pmix" init exchange=2,600 \
            0:get=pmix.nodeid,{2,6} 0:get=pmix.app.size,3 \
            0:get=pmix.{hname,lrank,apprank},5 0:get=pmix.apprank,1 0:peers=n2 0:universe barrier \
            1:watch barrier 0:feign-death 1:await-death clean-file=/tmp/absent barrier finalize
        prints "0: exchanged among 8" "0: pmix."{hname=n2,lrank=1,apprank={5,1}} "0: n2 has "{4..7} \
            "0: pmix."{nodeid={0,1},app.size=8} \
            "$(grep -E '^0: universe=[0-9]+$' <<<"$output")" "1: rank 0 is dead"
    done
}

@test "an Open MPI with a PMIx 3 client is served" {
    [[ $(mpis ompi4) ]] || skip "conda-forge's Open MPI 4 is not in $MPI_ROOT"
    use_mpi ompi4
    try srun -N2 -n5 --exclusive -m cyclic ompi4 init world node finalize
    prints "0: world of 5" "0: node of 3" "1: node of 2"
    says_nothing
}
