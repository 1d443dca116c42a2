#!/usr/bin/env bats
# shellcheck disable=SC2016
# A rank that fails ends the step, and is named.
load helpers

@test "a rank that a signal kills after init ends the step" {
    for client in pmi1 pmi2 pmix; do
        try srun -N4 "$client" init fence 1:touch=dying 1:kill=9 sleep=600
        fails
        says_once 'rank 1 on n2' 'signal 9'
        says 'after init'
        ended_soon_after dying
    done
    nothing_left
    no_node_drained
}

@test "a rank that exits non-zero after init ends the step" {
    for client in pmi1 pmi2 pmix; do
        try srun -w n1,n2 --ntasks-per-node=2 "$client" init fence 3:touch=dying 3:exit=7 sleep=600
        fails
        says_once 'rank 3 on n2' 'status 7'
        ended_soon_after dying
    done
}

@test "a rank that is killed in a fence is said to be" {
    start job srun -N2 -w n1,n2 pmi1 init say=ready 1:fence sleep=600
    await job ready 2
    in_fence() { as alice wireup ps --json | jq '.steps[].ranks[].state' | grep fence; }
    eventually in_fence
    signal KILL n2 'pmi1 init'
    finish job
    fails
    says_once 'rank 1 on n2' 'signal 9' 'in a fence'
}

@test "ranks that end together keep their own statuses" {
    for client in pmi1 pmix; do
        try srun -N4 "$client" init fence 0:exit=3 1:exit=5 2:exit=9 3:exit=4
        exits 9
        [[ ${stderr:?} != *Terminated* && $stderr != *Killed* ]]
    done
}

@test "a failure after finalize is the rank's own business" {
    try srun -N2 pmix init fence finalize 1:exit=7 sleep=3 say=done
    exits 7
    printed "0: done"
    says_nothing
}

# ends_only_in_a_fence PHASE COMMAND...: rank 1 goes; rank 0 works on, then waits for it.
ends_only_in_a_fence() {
    rm -f fencing
    try srun -w n1,n2 "${@:2}" sleep=3 say=unharmed touch=fencing fence sleep=600
    fails
    printed "0: unharmed"
    says 'rank 1 on n2' "$1"
    ended_soon_after fencing
}

# If a task was killed, srun drops what it has not read when the last node reports its exits.
@test "the others' last lines arrive when a task was killed" {
    for _ in {1..8}; do
        # shellcheck disable=SC2016
        try srun -N2 --ntasks-per-node=2 sh -c '[ "$SLURM_PROCID" != 3 ] || kill -9 $$; seq 100'
        exits 137
        printed "$(seq 100; seq 100; seq 100)"
    done
}

@test "a rank that exits before init ends the step only when a peer waits for it" {
    ends_only_in_a_fence 'before init' pmi1 1:exit=0 init
    ends_only_in_a_fence 'before init' pmi2 1:exit=7 init
    says 'status 7'
    ends_only_in_a_fence 'before init' pmix 1:exit=0 init
}

@test "so does a rank that exits 0 without finalizing" {
    for client in pmi1 pmix; do
        ends_only_in_a_fence 'without finalizing' "$client" init 1:exit=0
    done
}

@test "so does a program that dies inside a task that lives on" {
    for client in pmi1 pmix; do
        ends_only_in_a_fence 'rank 1' sh -c '"$@"; sleep 600' sh "$client" init 1:kill=9
    done
    nothing_left
}

@test "a rank that is gone ends the step when its node's peers wait, and theirs alone" {
    try srun -w n1 -n2 pmix init 1:exit=0 sleep=0.5 fence sleep=600
    fails
    says 'rank 1 on n1'
    try srun -N4 pmix init 3:exit=0 0:sleep=0.5 0:fence-of=0+3 sleep=600
    fails
    says 'rank 3 on n4'
}

@test "ranks that never finalize are mentioned once, and do not fail the step" {
    for client in pmi1 pmix; do
        try srun -N4 -n8 "$client" init fence
        exits 0
        says_once 'without finalizing'
    done
}

@test "a step that uses no PMI is never ended by wireup" {
    try srun -N2 pmi1 1:kill=9 sleep=3 say=done
    exits 137
    printed "0: done"
    says_nothing
}

@test "wireup sends SIGTERM first, and SIGKILL to a rank that stays" {
    try srun -N2 pmix trap=15 init fence 1:exit=7 pause sleep=1 say=checkpointed sleep=600
    fails
    printed "0: caught signal 15" "0: checkpointed"
    nothing_left
}

@test "a get that cannot be satisfied is answered" {
    for client in pmi1 pmi2 pmix; do
        try srun -N2 "$client" init put=k,v fence 0:try-get=nobody-put-this,1 fence finalize
        prints "0: get failed"
    done
    try srun -N2 pmix init fence 0:try-get=nobody-put-this,any 0:try-get=k,99 fence finalize
    prints "0: get failed" "0: get failed"
}

@test "a get for a rank that has gone is answered" {
    try srun -N2 pmix init 0:sleep=1 0:try-get=k,1 finalize
    prints "0: get failed"
    try srun -N2 pmix 1:sleep=1 1:exit=0 init try-get=k,1 finalize
    printed "0: get failed"
}
