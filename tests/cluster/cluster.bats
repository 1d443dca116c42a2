#!/usr/bin/env bats
# contrib/cluster itself: what the other tests take for granted.
# shellcheck disable=SC2016
load helpers

@test "jobs run as an ordinary user on four hosts" {
    try srun --mpi=none -N4 sh -c 'echo "$(id -un) $(hostname)"'
    prints "alice n1" "alice n2" "alice n3" "alice n4"
    try as bob srun --mpi=none id -un
    prints bob
}

@test "each node has its own /tmp, and leftovers in it are seen" {
    on n2 alice touch /tmp/mark
    try srun --mpi=none -N4 sh -c 'test ! -e /tmp/mark || hostname'
    prints n2
    [[ $(leftovers) == */tmp/mark* ]]
    on n2 root rm /tmp/mark
    nothing_left
}

@test "a process can be found and signalled on its node" {
    start job srun --mpi=none -w n3 sh -c 'echo up; exec sleep 600'
    await job up
    eventually pids n3 'sleep 600'
    [[ -z $(pids n2 'sleep 600') && $(leftovers) == *"sleep 600"* ]]
    signal KILL n3 'sleep 600'
    finish job
    exits 137
}

@test "bad options and directories are refused, and nothing is deleted" {
    local cluster=$TOP/contrib/cluster
    run "$cluster" up
    [[ $status == 1 && $output == *"already"* ]]
    run "$cluster" --dir "$STAGE/other" up --nodes 251
    [[ $status == 1 && $output == *"1 to 250"* ]]
    run "$cluster" --dir "$STAGE/other" up --prefix /tmp/wireup
    [[ $status == 1 && $output == *"its own /tmp"* ]]
    touch mine
    run "$cluster" --dir "$PWD" up
    [[ $status == 1 && $output == *"not a cluster's"* ]]
    "$cluster" --dir "$PWD" down
    [[ -e mine && ! -e $STAGE/other ]]
}

@test "a second cluster has cgroups, binding, IPv6 and no DNS, and goes without a trace" {
    local WIREUP_CLUSTER=$STAGE/second.cluster first
    cluster_up --nodes 2 --cgroup --affinity --ipv6 --no-dns
    try srun --mpi=none -N2 --cpu-bind=map_cpu:0 --exclusive sh -c '
        grep -c "freezer:.*step_0" /proc/self/cgroup; nproc; getent hosts n1 || hostname -I'
    prints 1 1 1 1 "fd77::1 " "fd77::2 "
    first=$(<"$WIREUP_CLUSTER/pid")
    "$TOP/contrib/cluster" down
    [[ ! -e $WIREUP_CLUSTER && -z $(pgrep -P "$first") ]]
}
