#!/usr/bin/env bats
# wireup map in real Slurm allocations, and its host lists beside Slurm's own.
# shellcheck disable=SC2016
load helpers

setup_file() {
    # wireup map needs neither plugin.
    PREFIX='' cluster_up --nodes 4 --cpus 8 \
        --conf SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
    export PATH=$PREFIX/bin:$PATH
}

# Prints each node of the allocation with its slots.
slots='wireup map --bind-to none --format slurm-hostfile | uniq -c | while read -r n host; do
    echo "$host:$n"; done'

@test "a job has a slot for each task that it asked for" {
    try salloc -Q -w 'n[1-3]' -n 12 --ntasks-per-node 4 sh -c "$slots"
    prints n1:4 n2:4 n3:4
    try salloc -Q -w 'n[1-2]' -n 2 -c 4 sh -c "$slots"
    prints n1:1 n2:1
    try sbatch -Q -o out -w 'n[2-3]' --ntasks-per-node 3 --wrap "$slots"
    exits 0
    eventually grep -q n3 out
    [[ $(<out) == $'n2:3\nn3:3' ]]
}

@test "inside a step the slots are still the job's" {
    try salloc -Q -w 'n[1-2]' --ntasks-per-node 3 srun --mpi=none -Q -N1 -n1 --ntasks-per-node 1 sh -c "$slots"
    prints n1:3 n2:3
}

@test "a heterogeneous job has the nodes of all its components" {
    try salloc -Q -w n4 -n 1 : -w 'n[1-2]' --ntasks-per-node 2 sh -c "$slots"
    prints n4:1 n1:2 n2:2
}

@test "srun puts ranks where a SLURM_HOSTFILE from a rankfile says" {
    printf 'rank %s\n' 0=n2 1=n1 2=n1 3=n2 4=+n0 >ranks
    try salloc -Q -w 'n[1-2]' --ntasks-per-node 3 sh -c '
        wireup map --rankfile ranks --format slurm-hostfile >hosts &&
            unset SLURM_NTASKS_PER_NODE &&
            SLURM_HOSTFILE=hosts srun --mpi=none -l -n 5 --distribution=arbitrary hostname'
    prints "0: n2" "1: n1" "2: n1" "3: n2" "4: n1"
}

# Prints host lists, the same ones every time.
random_lists() {
    local list item low
    RANDOM=1
    for _ in {1..40}; do
        list=
        for item in 1 2 3; do
            low=$((RANDOM % 12 * 9))
            printf -v item '%0*d-%0*d' $((item % 2 * 3)) $low $((item % 2 * 3)) $((low + RANDOM % 4))
            case $((RANDOM % 5)) in
            0) list+="login$low," ;;
            1) list+="n[$item]," ;;
            2) list+="gpu-[$item,$((RANDOM % 200))]," ;;
            3) list+="r[1-2]n[$item]," ;;
            4) list+="a[1-2]b[3-4]c[$item]," ;;
            esac
        done
        echo "${list%,}"
    done
}

@test "host lists expand and fold as scontrol has them" {
    random_lists >lists
    try bash -ec 'while read -r list; do
        echo "$list" | wireup map --load /dev/stdin --format slurm-hostfile >ours
        scontrol show hostnames "$list" | diff - ours
        folded=$(wireup map --hosts "$list" --map-by ppr:1:node | sed -n "3s/: .*//p")
        scontrol show hostnames "$folded" | diff - <(awk "!seen[\$0]++" ours)
    done <lists'
    exits 0
}
