#!/usr/bin/env bats
# Waiting is not failing, and wireup says who is waited for.
load helpers

setup_file() {
    cluster_up --conf KillWait=60 --conf PreemptType=preempt/partition_prio --conf PreemptMode=CANCEL \
        --conf "PartitionName=low Nodes=ALL PriorityTier=0 GraceTime=60"
}

@test "when the first fence has waited, the missing ranks are named once" {
    for client in pmi1 pmix; do
        start job srun --wireup-patience=1 -N4 "$client" init "2:wait=$client" fence finalize
        await job 'wireup: .*2.*n3'
        sleep 2.5
        touch "$client"
        finish job
        exits 0
        says_once 'n3'
    done
}

@test "later fences wait in silence" {
    try srun --wireup-patience=3 -N2 pmix init fence 1:sleep=5 fence finalize
    exits 0
    says_nothing
}

@test "the setting timeout ends a step, and names the late ranks" {
    for client in pmi1 pmi2 pmix; do
        try srun --wireup-timeout=2 -N4 "$client" init 2:sleep=600 fence sleep=600
        fails
        says '\b2\b.*n3'
    done
    nothing_left
}

@test "PMIx's own time-outs fail the call, and name the late ranks" {
    start job srun -w n1,n2 pmix init 0:hint=timeout,1 0:try-fence wait=over finalize
    await job 'has timed out'
    touch over
    finish job
    prints "0: fence failed"
    says '\b1\b.*n2'
    try srun -w n1,n2 pmix init 0:hint=timeout,1 0:try-get=k,1 0:touch=over2 wait=over2 finalize
    prints "0: get failed"
}

# The waits here outlast the 10 s after which an unreachable daemon is given up.
@test "a job may be suspended in a fence" {
    start job srun -N4 pmix init fence say=ready 3:wait=go exchange=1,100 finalize
    await job ready 4
    job=$(job_id)
    as root scontrol suspend "$job"
    sleep 14
    touch go
    as root scontrol resume "$job"
    finish job
    prints "$(each 0 3 ready)" "0: exchanged among 4"
    says_nothing
}

# Rank 1 dies of Slurm's SIGTERM, while rank 0 takes longer over its checkpoint than wireup's grace.
checkpointing=(srun -N2 pmix "0:trap=15" init fence "say=ready" pause "sleep=7" "say=checkpointed")

@test "scancel's grace is not cut short" {
    start job "${checkpointing[@]}"
    await job ready 2
    as alice scancel "$(job_id)"
    finish job
    [[ $output == *checkpointed* ]]
    nothing_left
}

@test "a time limit's grace is not cut short" {
    start job "${checkpointing[@]}"
    await job ready 2
    as root scontrol update job="$(job_id)" EndTime=now+1
    finish job
    [[ $output == *checkpointed* && ${stderr:?} == *"TIME LIMIT"* ]]
    nothing_left
}

@test "a preempted job's grace is not cut short" {
    SLURM_PARTITION=low start job "${checkpointing[@]}"
    await job ready 2
    as bob sbatch -Q -N4 --exclusive -o /dev/null --wrap true
    finish job
    [[ $output == *checkpointed* ]]
}

@test "wireup ps shows the ranks that others wait for first" {
    start job srun -w n1,n2 --ntasks-per-node=3 pmix init say=ready 5:wait=go fence finalize
    await job ready 6
    job=$(job_id)
    rows() {
        output=$(as alice wireup ps "$@" --json |
            jq -r '.steps[].ranks[] | [.ranks, .node, .program, .protocol, .state, .late == true] | join(" ")')
        printed "5 n2 pmix pmix running true" "0-2 n1 pmix pmix fence false" "3-4 n2 pmix pmix fence false" &&
            [[ $output == 5* ]]
    }
    eventually rows "$job.0"
    rows "$job"
    rows
    output=$(as alice wireup ps "$job" --json | jq '.steps[].ranks[] | select(.node == "n1") | .pids[]')
    printed "$(pids n1 'pmix init')"
    try wireup ps "$job"
    grep -E '0-2.*n1' <<<"$output"
    try wireup ps 99999
    fails
    touch go
    finish job
    exits 0
}

@test "an array's last element is seen by wireup ps, and fails whatever became of the others" {
    array=$(as alice sbatch --parsable --array=0-1 -N2 -o 'out.%a' --wrap \
        'srun pmix init say=ready wait=go 1:exit=3 fence finalize; echo status $?')
    eventually grep -qs ready out.1
    as alice scancel "${array}_0"
    for id in "$array" "${array}_1" "${array}_1.0"; do
        try wireup ps "$id"
        finds 'pmix.*running'
    done
    touch go
    eventually grep -q '^status [1-9]' out.1
    grep 'wireup: rank 1' out.1
}
