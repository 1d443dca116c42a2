#!/usr/bin/env bats
# shellcheck disable=SC2016
# One world for every protocol and layout.
load helpers

@test "every protocol exchanges data epoch after epoch, in every layout" {
    printf '%s\n' n3 n1 n1 n4 n3 n1 n2 >hosts
    for client in pmi1 pmi2 pmix; do
        for layout in "-N1" "-N4 -m block" "-N3 -m cyclic" "-N3 -m plane=2" "-m arbitrary -w ./hosts"; do
            # shellcheck disable=SC2086
            try srun --exclusive -n7 $layout "$client" init exchange=3,600 finalize
            prints "0: exchanged among 7"
            says_nothing
        done
    done
    nothing_left
}

@test "a step of one task works" {
    for client in pmi1 pmi2 pmix; do
        try srun -n1 "$client" init exchange=2,100 appnum finalize
        prints "0: exchanged among 1" "0: appnum=0"
    done
}

@test "a fence holds everybody until the last rank comes" {
    for client in pmi1 pmi2 pmix; do
        try srun -N4 -n8 "$client" init 7:sleep=0.5 "7:put=late,$client" fence get=late,7 finalize
        prints "$(each 0 7 "late=$client")"
    done
}

@test "a heterogeneous step is one world with an app for each part" {
    for client in pmi1 pmi2 pmix; do
        program=("$client" init appnum "exchange=1,100" finalize)
        expected=("0: exchanged among 5" "$(each 0 1 appnum=0)" "$(each 2 4 appnum=1)")
        try srun -N1 -n2 "${program[@]}" : -N2 -n3 "${program[@]}"
        prints "${expected[@]}"
        try salloc -Q -N3 -n9 --ntasks-per-node=3 srun -N1 -n2 "${program[@]}" : -N2 -n3 "${program[@]}"
        prints "${expected[@]}"
    done
    nothing_left
}

@test "the parts of a heterogeneous step may run against the order of their nodes' names" {
    for client in pmi1 pmi2 pmix; do
        program=("$client" init appnum "exchange=1,100" finalize)
        try srun -w n4 -n2 "${program[@]}" : -w n1 -n1 "${program[@]}"
        prints "0: exchanged among 3" "$(each 0 1 appnum=0)" "2: appnum=1"
    done
}

@test "--multi-prog gives each line an app" {
    for client in pmi1 pmi2 pmix; do
        printf '%s\n' "# a comment" "0-1 $client init appnum fence finalize" "" \
            "2,3 $client init appnum fence size finalize" "4 $client init fence appnum finalize" >programs
        try srun -N2 -n5 --multi-prog programs
        prints "$(each 0 1 appnum=0)" "$(each 2 3 appnum=1)" "$(each 2 3 size=5)" "4: appnum=2"
    done
}

@test "a program that uses no PMI keeps its input, output and status" {
    try srun -N4 hostname
    prints n1 n2 n3 n4
    try srun -N2 cat <<<hello
    prints hello hello
    try srun -N2 -n4 sh -c 'exit $((SLURM_PROCID == 3 ? 7 : 0))'
    exits 7
    says_nothing
    nothing_left
}

@test "the setting protocols narrows the offer" {
    SLURM_WIREUP_PROTOCOLS=pmix try srun -N2 pmix init exchange=1,100 finalize
    prints "0: exchanged among 2"
    SLURM_WIREUP_PROTOCOLS=pmix try srun -N2 pmi1 init
    fails
    try srun --wireup-protocols=pmi1,pmi2 -N2 pmi2 init fence env=PMIX_RANK finalize
    prints "$(each 0 1 'PMIX_RANK=(unset)')"
    try srun --wireup-protocols=pmi2 -N2 pmi1 init
    fails
}

@test "a bad setting is refused by name" {
    SLURM_WIREUP_PROTOCOLS=pmi3 try srun -N2 echo started
    fails
    printed ""
    says protocols pmi3
}

@test "the daemons run as the user, and a node's stays under 16 MB with 32 tasks" {
    start job srun -w n1 -n32 pmix init exchange=1,600 say=ready wait=go finalize
    await job ready 32
    node=$(daemon n1 node)
    (($(resident "$node") < 16 * 1024))
    try ps -o user= -p "$node,$(daemon login coordinator)"
    prints alice alice
    touch go
    finish job
    exits 0
}

@test "the user's loader and PMIx variables do not reach the daemon" {
    mkdir libs
    echo junk >libs/libglib-2.0.so.0
    try env LD_LIBRARY_PATH="$PWD/libs" PMIX_MCA_gds=hash srun -N2 -n4 pmix init exchange=1,100 finalize
    prints "0: exchanged among 4"
}
