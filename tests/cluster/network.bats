#!/usr/bin/env bats
# Networks as sites have them. Each case has a cluster of its own.
load own-cluster

# Uses the tree, direct modex and the way to the coordinator.
all_paths_work() {
    try srun -N3 pmi1 init exchange=2,100 finalize
    prints "0: exchanged among 3"
    try srun -N3 pmix init exchange-direct=1,100 barrier 2:abort=42 sleep=600
    exits 42
    printed "0: exchanged among 3"
}

@test "node names that do not resolve" {
    own_cluster --nodes 3 --no-dns
    all_paths_work
}

@test "host names that resolve to loopback" {
    own_cluster --nodes 3 --no-dns
    echo "127.0.1.1 login n1 n2 n3" >>"$WIREUP_CLUSTER/hosts"
    all_paths_work
}

@test "a further interface with the same address on every host" {
    own_cluster --nodes 3
    for node in login n1 n2 n3; do
        on "$node" root sh -ec 'ip link add docker0 up type bridge; ip address add 10.1.0.1/16 dev docker0'
    done
    all_paths_work
}

@test "IPv6 alone" {
    own_cluster --nodes 3 --ipv6
    all_paths_work
}

# open_only PORTS: besides those of slurmctld and slurmd.
open_only() {
    for node in login n1 n2 n3; do
        firewall "$node" "tcp flags & (syn | ack) == syn tcp dport != { 6817, 6818, $1 } drop"
    done
}

@test "a firewall that opens only SrunPortRange" {
    own_cluster --nodes 3 --conf SrunPortRange=60001-60100
    open_only 60001-60100
    all_paths_work
}

@test "the setting ports" {
    own_cluster --nodes 3 --conf SrunPortRange=60001-60100 --settings ports=40000-40009
    open_only "60001-60100, 40000-40009"
    # Only new connections: the answers to a node's own may come to any port.
    for node in n1 n2 n3; do firewall "$node" "tcp flags & (syn | ack) == syn tcp dport 60001-60100 drop"; done
    all_paths_work
}

@test "an srun on a compute node" {
    own_cluster --nodes 3 --no-dns
    try on n1 alice srun -N3 pmix init exchange-direct=1,100 barrier finalize
    prints "0: exchanged among 3"
}
