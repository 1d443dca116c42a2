#!/usr/bin/env bats
# --wireup-report=timing.
# shellcheck disable=SC2154
load helpers

setup_file() {
    cluster_up --nodes 2
}

two=(-N2 --ntasks-per-node=2)

@test "the report has each stage, and names the rank and the node that were late" {
    local client
    for client in pmi1 pmix; do
        try srun "${two[@]}" --wireup-report=timing "$client" 3:wait=in0 3:wait=in1 3:wait=in2 \
            3:sleep=3 init touch=in%r put=k%r,value fence finalize
        exits 0
        says_once 'launch: first node at'
        says_once 'daemons ready: first node at'
        says_once 'init: first at .* last at [0-9.]+ \(rank 3 on n2\)'
        says_once 'fence 1 \(PMIx?\): .*\(n2\), over at [0-9.]+, [1-9][0-9]+ bytes'
        says_once 'slowest node: n2'
        rm in[0-3]
    done
}

@test "a long job's report comes while it runs, and has a limit" {
    start job srun "${two[@]}" --wireup-report=timing pmi1 init loop=20 fence end wait=go finalize
    await job 'later fences are not timed'
    touch go
    finish job
    exits 0
    says_once 'timing of step'
    says_once 'fence 16 \(PMI\): .* 0 bytes'
    [[ $stderr != *"fence 17"* ]]
}

@test "a step without PMI has a report too, and none is shown unasked" {
    try srun "${two[@]}" --wireup-report=bindings,timing true
    says_once 'no rank has initialised'
    says_once 'rank 3 on n2'
    try srun "${two[@]}" pmi1 init fence finalize
    says_nothing
}
