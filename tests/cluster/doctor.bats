#!/usr/bin/env bats
# wireup doctor, on a sound installation and on each kind of broken one.
load own-cluster
load other-version

@test "a sound installation passes, on one host and in an allocation" {
    own_cluster --nodes 2
    try wireup doctor
    exits 0
    finds '^ok .*loads mpi_wireup.so' '^ok .*loads spank_wireup.so' '^note .*salloc' \
        '^ok +pmi'{1,2,x}': 2 ranks .* [0-9]+ ms'
    try salloc -Q -N2 --ntasks-per-node=3 wireup doctor
    exits 0
    finds '^ok +n\[1-2\]: wireupd .* runs' '^ok +n\[1-2\]: .*PMIx [0-9]' '^ok +pmi'{1,2,x}': 2 ranks'
    nothing_left
}

@test "it gives the lines that slurm.conf and plugstack.conf lack" {
    PREFIX='' own_cluster --nodes 1
    try "$PREFIX/bin/wireup" doctor
    exits 1
    finds "add :$PREFIX/lib/slurm to PluginDir" "'optional $PREFIX/lib/slurm/spank_wireup.so' to plugstack"
}

@test "it names the node whose daemon, PMIx server or plugin is wrong" {
    own_cluster --nodes 4
    cover n1 libexec/wireup/wireupd "$(other_wireup libexec/wireup/wireupd)"
    cover n2 libexec/wireup/pmix.so /etc/hosts
    cover n3 lib/slurm/mpi_wireup.so "$(other_slurm mpi)"
    cover n4 bin/wireup /etc/hosts
    try salloc -Q -N4 wireup doctor
    exits 1
    finds "^FAIL +n1: the daemon is wireupd $OTHER_VERSION" '^FAIL +n2: the PMIx server does not load' \
        '^FAIL +n3: mpi_wireup.so was built for Slurm 21.08.8' 'rebuild the plugins' \
        '^FAIL +1 of 4 nodes did not run'
}

@test "it finds a firewall between the nodes" {
    own_cluster --nodes 2 --settings ports=61000-61009
    firewall n1 'tcp dport 61000-61009 reject with tcp reset'
    try salloc -Q -N2 wireup doctor
    exits 1
    finds '^FAIL +pmi1: .*n2 cannot reach n1' 'the setting ports'
}

@test "it tells a program's MPI and PMI" {
    own_cluster --nodes 1
    for expected in 'openmpi:uses Open MPI v[0-9]' 'mpich:uses MPICH Version: [0-9]' 'pmi2:PMI-2, through /' \
        'pmix:PMIx, through /' 'pmi1:no MPI or PMI' 'ldd:is a script'; do
        try wireup doctor "${expected%%:*}"
        exits 0
        finds "${expected#*:}"
    done
    sed 's/libpmi2\.so/libgone.so/' "$BIN/pmi2" | install /dev/stdin broken
    try wireup doctor ./broken
    exits 1
    finds 'needs libgone.so.0, which is not found'
    try wireup doctor ./absent
    exits 1
    finds 'is not a program'
}
