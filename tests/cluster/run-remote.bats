#!/usr/bin/env bats
# wireup run across nodes: in a Slurm that has no wireup plugin, and over ssh.
# shellcheck disable=SC2016,SC2030,SC2031,SC2046,SC2154
load helpers

setup_file() {
    local keys=$WIREUP_CLUSTER/home/alice/.ssh node
    PREFIX='' cluster_up --nodes 3 --cpus 4
    export PATH=$PREFIX/bin:$PATH PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_RUN_PATH=$PREFIX/lib
    compile remote-conformance "$TOP/tests/library/conformance.c" -pthread $(pkg-config --cflags --libs wireup)

    as alice sh -ec 'mkdir -m 700 "$0"; cd "$0"; ssh-keygen -q -t ed25519 -N "" -f id_ed25519
        cp id_ed25519.pub authorized_keys' "$keys"
    ssh-keygen -q -t ed25519 -N '' -f "$WIREUP_CLUSTER/host-key"
    echo "* $(<"$WIREUP_CLUSTER/host-key.pub")" >"$keys/known_hosts"
    as root mkdir /run/sshd
    for node in n1 n2; do
        on "$node" root /usr/sbin/sshd -f /dev/null -h "$WIREUP_CLUSTER/host-key" -o PidFile=none \
            -o StrictModes=no -o KexAlgorithms=curve25519-sha256 -E "$WIREUP_CLUSTER/log/sshd"
    done
}

where='echo "$PMI_RANK: $(hostname)"'

@test "Slurm: ranks fill the allocation in one step, and children its free slots" {
    try salloc -Q -w 'n[1-2]' --ntasks-per-node 2 wireup run sh -c "$where"'"/$SLURM_STEP_ID"'
    prints "$(each 0 1 n1/0)" "$(each 2 3 n2/0)"
    try salloc -Q -w 'n[1-2]' --ntasks-per-node 2 wireup run --map-by node sh -c "$where"
    prints "0: n1" "1: n2" "2: n1" "3: n2"
    try salloc -Q -w 'n[1-3]' -n 3 wireup run -n 1 -host n2 pmix init spawn=2,hostname finalize
    prints n1 n3
    try salloc -Q -w n3 -n 1 : -w n1 -n 2 wireup run sh -c "$where"
    prints "0: n3" "1: n1" "2: n1"
    try salloc -Q -w 'n[1-2]' -n 2 srun --mpi=none -N1 -n1 wireup run --hosts n2 sh -c "$where"
    prints "0: n2"
    try salloc -Q -w n1 -n 2 wireup run -n 3 true
    exits 1
    try salloc -Q -w n1 -n 2 wireup run --host n2 true
    [[ $status == 1 && $stderr == *"n2 is not in the allocation"* ]]
    nothing_left
}

@test "Slurm: MPIs and libwireup span nodes, and a failure ends them all" {
    for mpi in $(mpis openmpi mpich5); do
        use_mpi "$mpi"
        try salloc -Q -N2 -n2 wireup run "$mpi" init world node finalize
        prints "0: world of 2" "$(each 0 1 'node of 1')"
    done
    try salloc -Q -N2 --ntasks-per-node 4 wireup run -ppn 1 remote-conformance 2 pmix connect
    prints ok ok
    try salloc -Q -N2 -n2 wireup run pmi1 init 1:abort=9 sleep=600
    exits 9
    nothing_left
}

@test "ssh: hosts, variables, input and spawn" {
    printf '\xef\xbb\xbfn2 slots=1\r\n# and\r\nalice@n1:1\r\nlogin\tslots=1' >hosts
    GREETING='$(id) "a"' try sh -c 'echo typed | wireup run -l --hostfile hosts sh -c \
        "echo \$(hostname) \$GREETING \${PWD##*/} \$(cat)"'
    prints "0: n2 \$(id) \"a\" ${PWD##*/} typed" "1: n1 \$(id) \"a\" ${PWD##*/}" "2: login \$(id) \"a\" ${PWD##*/}"
    use_mpi openmpi
    try wireup run -H login,n1 -n 2 openmpi init world finalize
    prints "0: world of 2"
    try wireup run --hosts n1:1,n2:1 -n 1 pmix init spawn=1,hostname finalize
    prints n2
    nothing_left
}

@test "ssh: no secret shows in an argument list, and no rank outlives a lost launcher or node" {
    start job wireup run --hosts n1,n2 -n 2 pmix init say=ready sleep=600
    await job ready 2
    ticket=$(as root grep -zo 'TICKET=.*' "/proc/$(daemon n1 node)/environ" | tr -d '\0')
    try ps -U alice -ww -o args=
    [[ $ticket && $output != *"${ticket#*=}"* && ! $output =~ [0-9a-f]{32} ]]
    signal KILL login 'wireup run'
    finish job
    nothing_left

    start job wireup run --hosts n1,n2 -n 2 sh -c 'echo ready; exec sleep 600'
    await job ready 2
    signal KILL n2 'wireupd starter'
    finish job
    exits 1
    says_once 'lost the node n2'

    # n3 has no sshd.
    try wireup run --hosts n1,n3 -n 2 sleep 600
    exits 1
    says_once 'cannot start n3: ssh exited with status 255'
    [[ $stderr == *"Connection refused"* ]]
    nothing_left
}

# Each stand-in checks the words that the scheduler's command takes, and passes on only what it does.
@test "PBS, LSF and Grid Engine: their variables choose their starters" {
    install <(printf '#!/bin/sh\necho "$1" >>pbs; exec ssh -n "$@"\n') pbs_tmrsh
    install <(printf '#!/bin/sh\necho "$1" >>lsf; exec ssh "$@"\n') blaunch
    install <(printf '#!/bin/sh\necho "$1 $2 $3" >>sge; shift 2; exec ssh "$@"\n') qrsh
    PATH=$PWD:$PATH
    printf '%s\n' login n1 n1 >nodes
    PBS_NODEFILE=nodes try wireup run sh -c "$where"
    prints "0: login" "1: n1" "2: n1"
    [[ $(<pbs) == n1 && ! $(find .. -name '.wireup-run*') ]]
    LSB_JOBID=1 LSB_MCPU_HOSTS='login 1 n2 1' try wireup run sh -c "$where"
    prints "0: login" "1: n2"
    [[ $(<lsf) == n2 ]]
    echo 'n2 2 all.q@n2 UNDEFINED' >nodes
    PE_HOSTFILE=nodes try wireup run sh -c "$where"
    prints "0: n2" "1: n2"
    [[ $(<sge) == '-inherit -V n2' ]]
}
