#!/usr/bin/env bats
# Tasks that see less of the host than wireupd does, with no PMIX_MCA_* from the user.
load helpers

hidden=(bwrap --dev-bind / / --tmpfs /tmp --tmpfs /dev/shm --tmpfs /run)

@test "without the host's /tmp, /dev/shm and MUNGE socket" {
    for client in pmi1 pmi2 pmix; do
        try srun -N2 --ntasks-per-node=2 "${hidden[@]}" "$client" init exchange=2,100 finalize
        prints "0: exchanged among 4"
    done
    for mpi in $(mpis openmpi ompi5 mpich5); do
        use_mpi "$mpi"
        try srun -N2 "${hidden[@]}" "$mpi" init world finalize
        prints "0: world of 2"
    done
    nothing_left
}

@test "in a PID namespace" {
    for client in pmi1 pmix; do
        try srun -N2 "${hidden[@]}" --unshare-pid --proc /proc "$client" init exchange=1,100 finalize
        prints "0: exchanged among 2"
    done
}

@test "as root of a user namespace" {
    for client in pmi1 pmi2 pmix; do
        try srun -N2 --ntasks-per-node=2 unshare -r "$client" init exchange=1,100 finalize
        prints "0: exchanged among 4"
    done
    for mpi in $(mpis openmpi ompi5); do
        use_mpi "$mpi"
        try srun -N2 unshare -r "$mpi" init world finalize
        prints "0: world of 2"
    done
}

@test "with another libpmix" {
    [[ $(mpis ompi5) ]] || skip "Open MPI 5 is not in $MPI_ROOT"
    try srun -N2 --ntasks-per-node=2 "${hidden[@]}" ompi5-pmix init exchange=2,100 finalize
    prints "0: exchanged among 4"
}

@test "the enroot hook passes on all that a task needs" {
    # shellcheck disable=SC2016
    inside='export ENROOT_ENVIRON=environ$SLURM_PROCID; rm -f "$ENROOT_ENVIRON"; "$0"
        mapfile -t given <"$ENROOT_ENVIRON"
        exec env -i PATH="$PATH" OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp "${given[@]}" "$@"'
    hook=$PREFIX/share/wireup/50-wireup.sh
    try srun -N2 bash -c "$inside" "$hook" pmi1 init exchange=1,100 finalize
    prints "0: exchanged among 2"
    try srun -N2 bash -c "$inside" "$hook" openmpi init world finalize
    prints "0: world of 2"
}
