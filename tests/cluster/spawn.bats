#!/usr/bin/env bats
# shellcheck disable=SC2016
# Spawn: the children are a new step of the same job.
load helpers

only_children_run() {
    [[ $(as alice squeue -hs -o %j) == spawn ]]
}

# srun may still be winding up its own step, so this is repeated.
terminated() {
    as alice kill -s TERM "$2"
    ! running "$1"
}

@test "every protocol spawns a world of children, whose output reaches srun" {
    for client in pmi1 pmi2 pmix; do
        try salloc -Q -N2 --ntasks-per-node=2 srun -N1 -n1 "$client" init \
            "spawn=3,$client init exchange=1,100 0:env=SLURM_STEP_ID finalize" finalize
        prints "0: exchanged among 3" "0: SLURM_STEP_ID=1"
    done
    nothing_left
}

@test "PMI children get the pairs that their parent put first" {
    for client in pmi1 pmi2; do
        try salloc -Q -N2 -n3 srun -N1 -n1 "$client" init \
            "spawn=2,$client init get=gift,-1 env=PMI_SPAWNED finalize" finalize
        prints "$(each 0 1 gift=from-parent)" "$(each 0 1 PMI_SPAWNED=1)"
    done
}

@test "children go to the free slots, or to the host that was asked for" {
    in_job -w n1,n2,n3 --ntasks-per-node=1
    try srun -N1 -n1 -w n2 pmix init spawn=2,hostname finalize
    prints n1 n3
    for client in pmi1 pmi2 pmix; do
        try srun -N1 -n1 -w n1 "$client" init hint=host,n3 spawn=1,hostname finalize
        prints n3
    done
}

@test "wdir, path and the parent's environment are honoured" {
    mkdir -p elsewhere/bin
    install <(printf '#!/bin/sh\necho found\n') elsewhere/bin/hidden
    in_job -n2
    for client in pmi1 pmix; do
        try srun -n1 "$client" init "hint=wdir,$PWD/elsewhere" spawn=1,pwd finalize
        prints "$PWD/elsewhere"
        GREETING=hello try srun -n1 "$client" init 'spawn=1,printenv GREETING' finalize
        prints hello
    done
    try srun -n1 pmi1 init "hint=path,$PWD/elsewhere/bin" spawn=1,hidden finalize
    prints found
}

@test "arguments stay text" {
    for client in pmi1 pmix; do
        try salloc -Q -n2 srun -n1 "$client" init 'spawn=1,echo $(id) : "a;b" %%t * --help' finalize
        prints '$(id) : "a;b" %t * --help'
    done
}

@test "srun waits for the children, and fails if they do" {
    try salloc -Q -n3 srun -n1 pmix init 'spawn=2,pmix init sleep=2 0:say=late finalize' finalize
    prints "0: late"
    try salloc -Q -n3 srun -n1 pmix init 'spawn=2,pmix init finalize 1:exit=7' finalize
    exits 7
}

@test "an srun that waits only for children ends them at a SIGTERM" {
    in_job -N2 -n2
    start job sh -c 'echo $$ >pid; exec "$@"' sh srun -N1 -n1 pmi1 init \
        'spawn=1,pmi1 init finalize say=ready sleep=600' finalize
    await job ready
    eventually only_children_run
    eventually terminated job "$(<pid)"
    finish job
    exits 137
    nothing_left
}

@test "children spawn in turn" {
    install <(printf '#!/bin/sh\nexec pmix init "spawn=1,echo grandchild" finalize\n') child
    try salloc -Q -N2 -n3 srun -N1 -n1 pmix init spawn=1,./child finalize
    prints grandchild
}

@test "children are cancelled with the job" {
    start job salloc -Q -N2 -n3 srun -N1 -n1 pmix init 'spawn=2,pmix init say=ready sleep=600' sleep=600
    await job ready 2
    (($(as alice squeue -hs | wc -l) == 2))
    as alice scancel "$(job_id)"
    finish job
    nothing_left
}

@test "the universe is the allocation's task slots" {
    for client in pmi1 pmi2 pmix; do
        try salloc -Q -N2 -n8 srun -N1 -n1 "$client" init universe finalize
        prints "0: universe=8"
    done
}

@test "a spawn that cannot work fails soon, and says why" {
    in_job -N2 -n2
    for client in pmi1 pmi2 pmix; do
        try srun -N1 -n1 "$client" init touch=began try-spawn=1,no-such-program \
            hint=host,nowhere try-spawn=1,true try-spawn=2,true finalize
        printed "0: spawn failed"{,,}
        says no-such-program
        says nowhere
        says slot
        ended_soon_after began 20
    done
}

@test "oversubscribe and --overcommit allow more children than slots" {
    in_job -n1
    for option in --wireup-oversubscribe=yes --overcommit; do
        try srun -n1 "$option" pmix init 'spawn=3,pmix init exchange=1,100 finalize' finalize
        prints "0: exchanged among 3"
    done
}

@test "a step that has ended does not keep its parent or its children waiting" {
    in_job -N2 -n3
    try srun -N1 -n1 pmix init 'spawn=1,pmix init meet-parent disconnect finalize' meet-child finalize
    exits 0
    try srun -N1 -n1 pmix init 'spawn=1,pmix init meet-parent sleep=600' meet-child exit=0
    fails
    says 'is connected to step'
    try srun -N1 -n1 pmix init 'spawn=1,pmix init meet-parent exit=0' meet-child sleep=600
    fails
    says 'is connected to step'
}

@test "children that are still starting end with their parent" {
    try salloc -Q -N2 -n4 srun -N1 -n2 pmix init '0:spawn=1,pmix touch=begun sleep=600' 1:wait=begun \
        1:abort=3 sleep=600
    exits 3
    says_once aborted
    nothing_left
}

@test "children get what --export gave their parent" {
    in_job -N2 -n2
    export KEPT=secret
    try srun -N1 -n1 --export ALL,ADDED=yes pmix init 'spawn=1,printenv ADDED KEPT' finalize
    prints yes secret
    printf '#!/bin/sh\necho "[$KEPT]"\n' >child
    chmod +x child
    try srun -N1 -n1 --export=PATH pmix init spawn=1,./child finalize
    prints '[]'
}

@test "children may fill every component of a heterogeneous job" {
    try salloc -Q -w n1 -n2 : -w n2 -n2 srun --het-group=0 -n1 pmix init \
        'spawn=3,pmix init exchange=1,100 0:get=pmix.hname,0 0:get=pmix.hname,2 finalize' finalize
    prints "0: exchanged among 3" "0: pmix.hname="{n1,n2}
    [[ -z ${stderr?} ]]
}
