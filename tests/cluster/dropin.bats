#!/usr/bin/env bats
# The drop-in libpmi and libpmi2, under wireup and under other servers.
load helpers

setup_file() {
    export DROPINS=$PREFIX/lib/wireup
    compile libpmi_user "$BATS_TEST_DIRNAME/dropin/libpmi_user.c" -L"$DROPINS" -lpmi
    compile libpmi2_user "$BATS_TEST_DIRNAME/dropin/libpmi2_user.c" -lpmi2
    cluster_up --nodes 3
}

with_dropins() {
    try env LD_LIBRARY_PATH="$DROPINS" "$@"
}

@test "libpmi under wireup" {
    with_dropins srun -N2 --ntasks-per-node=2 -m cyclic libpmi_user clique spaces
    prints 'ok size=4' '0 with 0 2' '1 with 1 3' '2 with 0 2' '3 with 1 3'
    with_dropins srun -N2 --ntasks-per-node=2 libpmi_user abort
    exits 42
}

@test "libpmi2 under wireup reads keys without its socket" {
    with_dropins srun -N3 -n7 -O libpmi2_user ring offline
    prints 'ok size=7'
}

@test "Slurm's libpmi2 does the same under wireup, but needs its socket" {
    try srun -N3 -n7 -O -m cyclic libpmi2_user ring
    prints 'ok size=7'
    try srun -n1 libpmi2_user offline
    fails
}

@test "names, spawn and another job's keys under wireup" {
    with_dropins srun -N2 --ntasks-per-node=2 libpmi_user names
    prints 'ok size=4'
    with_dropins salloc -Q -N3 -n3 srun -N1 -n1 libpmi_user spawn
    prints 'ok size=1' 'ok size=2'
    with_dropins salloc -Q -N2 -n2 srun -N1 -n1 libpmi2_user spawn
    prints 'ok size=1' 'ok size=1'
}

@test "under Slurm's mpi/pmi2" {
    with_dropins srun --mpi=pmi2 -N2 --ntasks-per-node=2 -m block libpmi_user clique names
    prints 'ok size=4' '0 with 0 1' '1 with 0 1' '2 with 2 3' '3 with 2 3'
    with_dropins srun --mpi=pmi2 -N3 -n7 -O libpmi2_user ring
    prints 'ok size=7'
}

@test "under Hydra" {
    local hydra
    for hydra in mpiexec.hydra $(mpis mpich5 | sed "s|.*|$MPI_ROOT/&/bin/mpiexec|"); do
        with_dropins "$hydra" -n 2 libpmi_user clique names
        prints 'ok size=2' '0 with 0 1' '1 with 0 1'
        with_dropins "$hydra" -n 3 libpmi2_user
        prints 'ok size=3'
        with_dropins "$hydra" -n 2 libpmi_user abort
        exits 42
    done
}

@test "a process is a job of one rank only if it is alone" {
    with_dropins libpmi_user clique spaces
    prints 'ok size=1' '0 with 0'
    with_dropins libpmi2_user ring
    prints 'ok size=1'
    with_dropins srun --mpi=none -n2 libpmi2_user
    fails
    says SLURM_STEP_NUM_TASKS '--mpi=wireup'
}

@test "Intel MPI loads either as I_MPI_PMI_LIBRARY" {
    local library
    [[ $(mpis impi) ]] || skip "Intel MPI is not installed"
    use_mpi impi
    for library in libpmi.so.0 libpmi2.so.0; do
        try env I_MPI_PMI_LIBRARY="$DROPINS/$library" srun -N2 --ntasks-per-node=2 \
            impi init world node finalize
        prints '0: world of 4' '0: node of 2' '2: node of 2'
    done
    try env I_MPI_PMI_LIBRARY="$DROPINS/libpmi2.so.0" \
        srun -w n1 -n3 impi init world node finalize : -w n2 -n1 impi init world node finalize
    prints '0: world of 4' '0: node of 3' '3: node of 1'
}
