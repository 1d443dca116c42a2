#!/usr/bin/env bats
# Daemons, nodes and ports that fail.
load helpers

teardown() {
    for node in login n2; do firewall "$node"; done
    leave_case
}

start_ranks() {
    start job srun -w n1,n2,n3 "$@" init fence say=ready wait=go fence finalize
    await job ready 3
}

@test "a node's daemon is killed" {
    for client in pmi1 pmix; do
        rm -f go
        start_ranks "$client"
        signal KILL n2 'wireupd node'
        touch go
        finish job
        fails
        says n2
    done
    no_node_drained
}

@test "what a killed daemon left, the next step on its node sweeps up" {
    start_ranks pmix
    signal KILL n2 'wireupd node'
    touch go
    finish job
    try srun -w n1,n2,n3 pmix init finalize
    exits 0
    nothing_left
}

@test "srun is killed" {
    start_ranks pmix
    # The younger srun is Slurm's watchdog.
    as root kill -s KILL "$(pids login srun | sort -n | head -n 1)"
    finish job
    nothing_left
    no_node_drained
}

@test "the coordinator is killed" {
    start_ranks pmix
    signal KILL login 'wireupd coordinator'
    touch go
    finish job
    # Fences need only the node daemons, so the step may also succeed.
    ((${status:?} == 0)) || { fails && says coordinator; }
    nothing_left
    no_node_drained
}

@test "a node is cut off" {
    start_ranks pmix
    firewall n2 'meta l4proto tcp drop'
    touch go
    await job 'wireup: .*n2'
    firewall n2
    finish job
    fails
    nothing_left
    no_node_drained
}

@test "the coordinator's port is firewalled" {
    firewall login 'tcp dport 40000-40009 drop'
    start idle srun --wireup-ports=40000-40009 -w n3,n4 hostname
    try srun --wireup-ports=40000-40009 -w n1,n2 pmix init fence finalize
    fails
    says '4000[0-9]' '10\.77\.0\.254|login'
    finish idle
    prints n3 n4
    nothing_left
    no_node_drained
}

@test "the nodes' ports are firewalled from each other" {
    for node in n1 n2; do firewall "$node" 'tcp dport 40000-40009 drop'; done
    try srun --wireup-ports=40000-40009 -w n1,n2 pmix init fence finalize
    firewall n1
    fails
    says '4000[0-9]' 'n[12]|10\.77\.0\.[12]\b'
    no_node_drained
}

@test "wireupd is missing on one node" {
    on n2 root mount -t tmpfs tmpfs "$PREFIX/libexec/wireup"
    try srun -w n1,n2 pmix init fence finalize
    on n2 root umount "$PREFIX/libexec/wireup"
    fails
    says n2 "$PREFIX/libexec/wireup/wireupd"
    nothing_left
    no_node_drained
}
