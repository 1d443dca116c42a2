#!/usr/bin/env bats
# shellcheck disable=SC2016
# Spawn and connect as MPI programs use them. Debian 12's MPICH can do neither, under any launcher.
load helpers

setup() {
    enter_case
    in_job -N2 --ntasks-per-node=4
    capable=$(mpis openmpi ompi5 mpich5)
}

step=(srun --overlap -N2 -n2)

@test "MPI_Comm_spawn" {
    for mpi in $capable; do
        use_mpi "$mpi"
        try "${step[@]}" "$mpi" init 0:universe "spawn=3,$mpi init world merge=1 disconnect finalize" \
            merge=0 disconnect finalize
        prints "0: universe=8" "0: world of 3" "0: union of 5"
    done
}

@test "MPI_Comm_spawn_multiple" {
    for mpi in $capable; do
        use_mpi "$mpi"
        child="$mpi init appnum merge=1 disconnect finalize"
        try "${step[@]}" "$mpi" init "spawn-two=$child,$child" merge=0 disconnect finalize
        prints "0: appnum=0" "$(each 1 2 appnum=1)" "0: union of 5"
    done
}

@test "a spawn that cannot work is an MPI error" {
    for mpi in $capable; do
        use_mpi "$mpi"
        try srun -N1 -n1 "$mpi" init try-spawn=1,no-such-program finalize
        printed "0: spawn failed"
        says no-such-program
    done
}

@test "a bare MPIPoolExecutor fills the allocation" {
    for python in /usr/bin/python3:openmpi "$MPI_ROOT"/{ompi5/bin/python:ompi5,mpich5/bin/python:mpich5}; do
        [[ -x ${python%:*} ]] || continue
        use_mpi "${python#*:}"
        try srun -N1 -n1 -w n1 "${python%:*}" "$BIN/pool.py" 7
        prints "n1 has 3" "n2 has 4"
    done
}

@test "two steps connect, by a port in a file and by a name" {
    for mpi in $capable; do
        use_mpi "$mpi"
        start server "${step[@]}" "$mpi" init "0:open-port=$mpi.port" accept merge=0 disconnect \
            "0:publish=$mpi" "0:touch=$mpi.named" accept merge=0 disconnect "0:unpublish=$mpi" finalize
        try "${step[@]}" "$mpi" init "connect=@$mpi.port" merge=1 disconnect finalize
        exits 0
        try "${step[@]}" "$mpi" "wait=$mpi.named" init "0:lookup=$mpi" connect= merge=1 disconnect finalize
        exits 0
        finish server
        prints "0: union of 4"{,}
    done
}

@test "MPI_Comm_join" {
    for mpi in $capable; do
        use_mpi "$mpi"
        rm -f join
        start server srun --overlap -N1 -n1 -w n1 "$mpi" init join=listen merge=0 disconnect finalize
        try srun --overlap -N1 -n1 -w n1 "$mpi" init join=@join merge=1 disconnect finalize
        exits 0
        finish server
        prints "0: union of 2"
    done
}

@test "after a disconnect one side may fail without the other" {
    use_mpi openmpi
    start server "${step[@]}" openmpi init 0:open-port=port accept disconnect wait=go sleep=2 world finalize
    try "${step[@]}" openmpi init connect=@port disconnect fence 1:kill=9 sleep=600
    fails
    touch go
    finish server
    prints "0: world of 2"
}

@test "while they are connected, the death of one side does not hang the other" {
    use_mpi openmpi
    start server "${step[@]}" openmpi init 0:open-port=port accept touch=met try-disconnect finalize
    try "${step[@]}" openmpi init connect=@port wait=met 1:kill=9 sleep=600
    fails
    finish server
    ((${status:?} != 124))
}
