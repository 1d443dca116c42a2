#!/usr/bin/env bats
# shellcheck disable=SC2016
# The ways in which a site may install the plugins. Each case has a cluster of its own.
load own-cluster

@test "an option beats a variable, which beats the site's setting" {
    own_cluster --nodes 2 --settings protocols=pmix
    offer=(printenv SLURM_WIREUP_OFFER)
    try srun "${offer[@]}"
    prints pmix
    export SLURM_WIREUP_PROTOCOLS=pmi1
    try srun "${offer[@]}"
    prints pmi1
    try srun --wireup-protocols=pmi2,pmix "${offer[@]}"
    prints pmi2,pmix
}

@test "the mpi plugin alone runs jobs, and ends those that abort or lose a rank" {
    own_cluster --nodes 2 --plugstack ""
    for client in pmi1 pmi2 pmix; do
        try srun -w n1,n2 --ntasks-per-node=2 "$client" init exchange=2,100 finalize
        prints "0: exchanged among 4"
    done
    try srun -w n1,n2 --ntasks-per-node=2 pmix init 3:abort=42 sleep=600
    exits 42
    try srun -w n1,n2 --ntasks-per-node=2 pmi1 init 3:kill=9 fence
    fails
    says 'rank 3 on n2'
    nothing_left
}

# Slurm kills the daemon soon after its tasks, so it must not linger as it does with the SPANK plugin.
@test "the mpi plugin alone cleans up after an abort, under proctrack/cgroup" {
    own_cluster --nodes 2 --cgroup --plugstack ""
    try srun -w n1,n2 --ntasks-per-node=2 sh -c 'touch /tmp/mine$$
        exec pmix init clean-file=/tmp/mine$$ fence 3:abort=42 sleep=600'
    exits 42
    nothing_left
}

@test "Slurm's other mpi plugins still work beside wireup's" {
    own_cluster --nodes 2
    try srun --mpi=pmi2 -N2 -n4 pmi2 init exchange=1,100 finalize
    prints "0: exchanged among 4"
    try srun --mpi=none -N2 sh -c 'env | grep -c ^PMI; pgrep -c wireupd; true'
    prints 0 0 0 0
}

@test "under task/affinity a task keeps Slurm's binding" {
    own_cluster --nodes 2 --affinity
    try srun -N2 --exclusive --cpu-bind=map_cpu:0 sh -c 'pmix init fence finalize && nproc'
    prints 1 1
}

# Slurm sleeps for a second if the step's cgroup is not empty when it has reaped the last task.
@test "under proctrack/cgroup the daemon is gone before Slurm looks, in 100 steps" {
    compile stragglers.so -shared -fPIC "$TOP/tests/cluster/clients/stragglers.c"
    own_cluster --nodes 2 --cgroup --plugstack "optional $PREFIX/lib/slurm/spank_wireup.so
        required $BIN/stragglers.so"
    LIMIT=$((LIMIT * 4)) try salloc -Q -w n1 sh -ec 'for i in $(seq 50); do srun true; srun pmix init finalize; done'
    exits 0
    output=$(grep -o 'stragglers: .*' "$WIREUP_CLUSTER/log/n1" | sort | uniq -c | xargs)
    printed "100 stragglers: 0"
}
