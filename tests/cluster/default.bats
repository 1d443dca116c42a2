#!/usr/bin/env bats
# shellcheck disable=SC2016
# With MpiDefault=wireup, all that worked before still does.
load helpers

unset SLURM_MPI_TYPE

setup_file() {
    cluster_up --conf "MpiDefault=$MPI_TYPE"
}

exchange=(pmix init "exchange=1,100" finalize)

@test "plain commands and PMI programs need no option" {
    try srun -N2 -w n1,n2 hostname
    prints n1 n2
    says_nothing
    try srun -N2 "${exchange[@]}"
    prints "0: exchanged among 2"
}

@test "--pty" {
    try script -qec "srun --pty sh -c 'tty; ${exchange[*]}'" /dev/null
    exits 0
    [[ $output == *"/dev/pts/"*"exchanged among 1"* ]]
}

@test "--export=NONE, and a setting that survives it" {
    try srun --export=NONE -N2 "$BIN/pmix" init exchange=1,100 finalize
    prints "0: exchanged among 2"
    SLURM_WIREUP_PROTOCOLS=pmi1 try srun --export=NONE -N2 "$BIN/pmi1" init fence env=PMIX_RANK finalize
    prints "$(each 0 1 'PMIX_RANK=(unset)')"
}

@test "a batch script is no rank, and its steps are served" {
    try sbatch -Q --wait -N2 -o out --wrap "env | grep ^PMI; srun ${exchange[*]}"
    output=$(<out)
    prints "0: exchanged among 2"
}

@test "an srun inside a task starts a world of its own" {
    for client in pmi1 pmix; do
        try salloc -Q -N2 -n4 srun -N1 -n1 \
            sh -c 'unset SLURM_NNODES SLURM_JOB_NUM_NODES; srun --overlap -N2 -n3 "$@"' \
            sh "$client" init exchange=1,100 finalize
        prints "0: exchanged among 3"
    done
}

@test "a task's variables reach no inner step or batch job" {
    look='env | grep -E "^(PMI|MPIR_CVAR_PMI)"; echo looked'
    try srun -n1 srun --overlap --mpi=none sh -c "$look"
    prints looked
    try srun -n1 sbatch -Q --wait -o out --wrap "$look"
    output=$(<out)
    prints looked
    try srun -n1 srun --overlap --wireup-protocols=pmi1 pmi1 init env=PMIX_RANK finalize
    prints "0: PMIX_RANK=(unset)"
}

@test "100 steps run at once in one job" {
    LIMIT=$((LIMIT * 4)) try salloc -Q -N4 --exclusive sh -c '
        for i in $(seq 100); do
            srun --overlap -N2 -n2 -r $((i % 3)) pmi1 init 0:touch=up$i wait=go exchange=1,100 finalize &
        done
        until [ "$(ls | grep -cx "up[0-9]*")" = 100 ]; do sleep 0.2; done
        touch go
        wait'
    prints "$(yes '0: exchanged among 2' | head -n 100)"
    nothing_left
}

# MPICH 4.0 shuts its socket down in MPI_Finalize, so it cannot do this under any launcher.
@test "one task runs two MPI programs, one after the other" {
    for mpi in $(mpis openmpi ompi5 mpich5); do
        use_mpi "$mpi"
        try srun -N2 -n3 sh -c '"$@" && "$@"' sh "$mpi" init world finalize
        prints "0: world of 3" "0: world of 3"
    done
}

@test "a signal for the tasks reaches them, and does the daemon no harm" {
    for number in 1 2 10 15; do
        start job srun -N2 pmix "trap=$number" init say=ready pause exchange=1,100 finalize
        await job ready 2
        as alice scancel --signal="$number" "$(job_id).0"
        finish job
        prints "$(each 0 1 ready)" "$(each 0 1 "caught signal $number")" "0: exchanged among 2"
    done
}

@test "mpirun and mpiexec work inside an allocation" {
    use_mpi openmpi
    try salloc -Q -N2 --ntasks-per-node=2 mpirun.openmpi --bind-to none openmpi init world finalize
    prints "0: world of 4"
    says_nothing
    use_mpi mpich
    try salloc -Q -N1 -n3 mpiexec.mpich mpich init world finalize
    prints "0: world of 3"
    try salloc -Q -N2 --ntasks-per-node=2 mpiexec.mpich pmi1 init exchange=1,100 finalize
    prints "0: exchanged among 4"
    says_nothing
}

@test "mpirun and mpiexec work inside a task" {
    for pair in openmpi:"mpirun.openmpi --bind-to none --oversubscribe" mpich:mpiexec.mpich; do
        use_mpi "${pair%:*}"
        try srun -n1 -c4 sh -c "SLURM_OVERLAP=1 ${pair#*:} -n 2 ${pair%:*} init world finalize"
        prints "0: world of 2"
    done
}
