#!/usr/bin/env bats
# A cluster in the middle of an upgrade of Slurm or of wireup.
load own-cluster
load other-version

@test "plugins built for another Slurm stop only steps that ask for wireup" {
    stale=$STAGE/stale
    mkdir -p "$stale/lib/slurm"
    cp "$(other_slurm mpi)" "$(other_slurm spank)" "$stale/lib/slurm"
    PREFIX=$stale own_cluster --nodes 2
    try srun --mpi=pmi2 -N2 pmi2 init exchange=1,100 finalize
    prints "0: exchanged among 2"
    try sbatch -Q --wait -o out --wrap 'srun --mpi=none echo ran'
    exits 0
    grep -qx ran out
    try srun --mpi=wireup true
    fails
    no_node_drained
}

@test "a node's daemon of another version says so, and plain commands still run" {
    own_cluster --nodes 2
    cover n2 libexec/wireup/wireupd "$(other_wireup libexec/wireup/wireupd)"
    for client in pmi1 pmix; do
        try srun -N2 "$client" init exchange=1,100 finalize
        fails
        says "on n2 is version $OTHER_VERSION" "launched by version $VERSION"
    done
    try srun -N2 hostname
    prints n1 n2
    nothing_left
}

@test "so does a coordinator of another version" {
    own_cluster --nodes 2
    cover login libexec/wireup/wireupd "$(other_wireup libexec/wireup/wireupd)"
    try srun -N2 pmi1 init exchange=1,100 finalize
    fails
    says "on login is version $OTHER_VERSION"
    nothing_left
}

@test "so does a node's plugin of another version" {
    own_cluster --nodes 2
    cover n2 lib/slurm/mpi_wireup.so "$(other_wireup lib/slurm/mpi_wireup.so)"
    cover n2 lib/slurm/spank_wireup.so "$(other_wireup lib/slurm/spank_wireup.so)"
    try srun -N2 pmi1 init exchange=1,100 finalize
    fails
    says "on n2" "$OTHER_VERSION" "$VERSION"
    nothing_left
}

@test "a SPANK plugin of another version says so, and the job runs" {
    own_cluster --nodes 2
    cover login lib/slurm/spank_wireup.so "$(other_wireup lib/slurm/spank_wireup.so)"
    try srun -N2 pmi1 init exchange=1,100 finalize
    prints "0: exchanged among 2"
    says "spank_wireup.so is version $OTHER_VERSION"
}

@test "a step that is running does not mind that every file is replaced" {
    own_cluster --nodes 2
    for client in pmi1 pmix; do
        start "$client" srun -w n1,n2 "$client" say=ready wait=go init exchange=2,100 finalize
        await "$client" ready 2
    done
    for host in login n1 n2; do
        for file in libexec/wireup/{wireupd,pmix.so,topology.so} lib/slurm/{mpi,spank}_wireup.so; do
            cover "$host" "$file" /etc/hosts
        done
    done
    touch go
    for client in pmi1 pmix; do
        finish "$client"
        prints "$(each 0 1 ready)" "0: exchanged among 2"
    done
}
