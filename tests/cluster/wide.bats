#!/usr/bin/env bats
# Enough nodes for a tree of more than one level.
load helpers

nodes=40

setup_file() {
    cluster_up --nodes "$nodes"
}

@test "data crosses the whole tree, epoch after epoch" {
    for client in pmi1 pmi2 pmix; do
        try srun -N"$nodes" "$client" init exchange=3,600 finalize
        prints "0: exchanged among $nodes"
    done
    nothing_left
}

@test "the tree closes up around nodes whose ranks have died" {
    try srun --wireup-on-failure=notify -N"$nodes" pmix init fence 0-2:kill=9 fence 3:put=k,v fence \
        "$((nodes - 1)):get=k,3" fence finalize
    exits 137
    printed "$((nodes - 1)): k=v"
}

@test "a job too large for PMIx's maps is served" {
    # shellcheck disable=SC2016
    try salloc -Q -N10 wireup run --oversubscribe -ppn 410 -n 4100 sh -c 'case $PMIX_RANK in 0 | 2000 | 4099)
        exec pmix init put=k,%r fence-of=0+2000+4099 0:get=k,2000 0:get=pmix.lrank,2000 4099:size finalize
        esac'
    prints "0: "{k=2000,pmix.lrank=360} "4099: size=4100"
}
