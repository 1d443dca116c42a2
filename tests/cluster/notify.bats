#!/usr/bin/env bats
# on-failure=notify: the survivors are told, and go on.
load helpers

export SLURM_WIREUP_ON_FAILURE=notify

@test "PMIx survivors get an event, and their fences finish" {
    try srun -N2 --ntasks-per-node=2 pmix init watch fence 3:kill=9 await-death fence barrier finalize
    exits 137
    printed "$(each 0 2 'rank 3 is dead')"
    nothing_left
}

@test "a survivor's output has a start on the step's end" {
    try srun -N2 pmix init watch fence 1:kill=9 await-death sleep=0.2 touch=ending finalize
    exits 137
    printed "0: rank 1 is dead"
    was_held_after ending
}

@test "PMI survivors find the dead in PMI_dead_processes" {
    for client in pmi1 pmi2; do
        try srun -N2 --ntasks-per-node=2 "$client" trap=10 init fence 3:exit=7 fence \
            get=PMI_dead_processes,-1 finalize
        exits 7
        printed "$(each 0 2 PMI_dead_processes=3)"
    done
}

@test "fences finish when a whole node's ranks are gone, wherever it is in the tree" {
    for client in pmi1 pmix; do
        for dead in 0 3; do
            try srun -N4 "$client" trap=10 init fence "$dead:kill=9" fence 1:put=k,v fence 2:get=k,1 \
                fence finalize
            exits 137
            printed "2: k=v"
        done
    done
    nothing_left
}

@test "a fence that already waits for a rank finishes when that rank dies" {
    try srun -N4 pmix init 2:sleep=1 2:kill=9 fence say=through finalize
    exits 137
    printed {0,1,3}": through"
}

@test "an abort still ends the step" {
    try srun -N2 pmix init 1:abort=42 sleep=600
    exits 42
}

@test "Open MPI's ULFM shrinks around a dead rank" {
    [[ $(mpis ompi5) ]] || skip "Open MPI 5 is not in $MPI_ROOT"
    use_mpi ompi5
    OMPI_MCA_mpi_ft_enable=1 try srun -N2 --ntasks-per-node=2 ompi5 init fence 3:kill=9 shrink finalize
    exits 137
    printed "0: rest of 3"
}
