#!/usr/bin/env bats
# MPI Sessions, and the groups, process sets and group barriers under them.
load helpers

four=(srun -N2 --ntasks-per-node=2)

# Prints the context ids that the members of a group were given.
context_ids() {
    sed -n "s/^[0-9]*: $1=//p" <<<"$output" | sort -u
}

@test "PMIx groups get context ids: one for each group, several at once" {
    try "${four[@]}" pmix init 0+2:group=even,0+2 1+3:group=odd,1+3 0-1:group=local,0-1 group=all,0-3 finalize
    exits 0
    (($(wc -l <<<"$output") == 10))
    for group in even odd local all; do
        [[ $(context_ids $group) =~ ^[1-9][0-9]*$ ]]
    done
    (($(context_ids '[a-z]*' | wc -l) == 4))
}

@test "a group's tag can be used again" {
    try "${four[@]}" pmix init loop=3 group=again,0-3 end finalize
    exits 0
    (($(context_ids again | wc -l) == 3))
}

@test "process sets can be queried" {
    try srun -w n1 pmix init query=pmix.qry.psetnum query=pmix.qry.psets get=pmix.pset.nm,0 finalize
    exits 0
    grep -E 'psetnum=[1-9]' <<<"$output"
    [[ $(context_ids pmix.qry.psets) == *"$(context_ids pmix.pset.nm)"* ]]
}

@test "PMI-1.2 group barriers carry data, and leave the other ranks out" {
    try "${four[@]}" pmi1 init 1+2:put=k%r,v 1+2:fence-of=1,2:77 1:get=k2,2 1:touch=over wait=over \
        fence-of=NODE:5 fence-of=WORLD:0 finalize
    prints "$(each 1 2 tag=77)" "1: k2=v" "$(each 0 3 tag=5)" "$(each 0 3 tag=0)"
}

@test "MPI builds communicators from the whole job and from parts, session after session" {
    [[ $(mpis ompi5 mpich5) ]] || skip "neither Open MPI 5 nor MPICH 5 is in $MPI_ROOT"
    for mpi in $(mpis ompi5 mpich5); do
        use_mpi "$mpi"
        try "${four[@]}" "$mpi" session=all,0-3 0+2:session=even,0+2 1+3:session=odd,1+3
        prints "0: all of 4" "0: even of 2" "1: odd of 2"
    done
}
