#!/usr/bin/env bats
# wireup run on one machine. The cluster only lends it an ordinary user and private directories.
# shellcheck disable=SC2016,SC2030,SC2031,SC2046,SC2154
load helpers

setup_file() {
    PREFIX='' cluster_up --nodes 1
    export PATH=$PREFIX/bin:$PATH PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_RUN_PATH=$PREFIX/lib
    export SLURM_WIREUP_OVERSUBSCRIBE=yes
    compile run-conformance "$TOP/tests/library/conformance.c" -pthread $(pkg-config --cflags --libs wireup)
}

@test "every MPI sees one world, with each program's number" {
    for mpi in $(mpis); do
        use_mpi "$mpi"
        try wireup run -n 1 "$mpi" init world appnum finalize : -np 1 "$mpi" init world appnum finalize
        prints "0: world of 2" "0: appnum=0" "1: appnum=1"
        says_nothing
    done
    nothing_left
}

@test "MPIs spawn, and libwireup conforms" {
    for mpi in $(mpis openmpi ompi5 mpich5); do
        use_mpi "$mpi"
        try wireup run -n 1 "$mpi" init "spawn=1,$mpi init merge=1 finalize" merge=0 finalize
        prints "0: union of 2"
    done
    try wireup run -n 3 run-conformance 3 pmix connect
    prints ok ok ok
    WIREUP_DISCOVERY=pmi1 try wireup run -n 2 run-conformance 2 pmi1 connect
    prints ok ok
    try wireup run -x A=b -n 1 pmi1 init 'spawn=2,pmi1 init 0:env=A finalize 1:exit=7' finalize
    exits 7
    printed "0: A=b"
    nothing_left
}

@test "options are read as mpiexec, Open MPI and Hydra spell them" {
    mkdir -p sub/bin
    install <(printf '#!/bin/sh\necho "$A,$B,$OMPI_MCA_c,${PWD##*/},$*"\n') sub/bin/show
    try wireup run -l -genv A '$(id)' --mca c d -n 1 -env B 'x y' -wdir sub sub/bin/show -n ';' \
        : -np 1 -path "$PWD/sub/bin" -wdir / show
    prints '0: $(id),x y,d,sub,-n ;' '1: $(id),,d,,'
    printf '\xef\xbb\xbf# two\r\n-n 1 echo "a  b"\r\n\r\n-n 2 \\\r\n\techo c' >programs
    try wireup run --tag-output -configfile programs
    prints "0: a  b" "1: c" "2: c"
    try wireup run -ppn 3 echo a
    prints a a a
    try wireup run --hosts localhost:8 -n 9 -soft 1:5:2,12 echo a
    prints a a a a a
    try wireup run echo a
    prints $(yes a | head -n "$(hwloc-calc --number-of core all)")
    try sh -c 'wireup map --format json --bind-to none --oversubscribe -n 1 echo a : -n 2 echo b >map &&
        wireup run -l --load map'
    prints "0: a" "1: b" "2: b"
    for words in '' '-n 0 true' '-n 1 true :' '--frob true' '-env A' '--bind-to croe true' '--stdin x true'; do
        # shellcheck disable=SC2086
        try wireup run $words
        exits 2
        [[ $stderr == "wireup run: "?* ]]
    done
}

@test "ranks are bound only on request, and nothing is overloaded silently" {
    local where='sed -n "s/^Cpus_allowed_list:\t/$PMI_RANK: /p" /proc/self/status' cpu
    unset SLURM_WIREUP_OVERSUBSCRIBE
    try wireup run -n 1 sh -c "$where"
    prints "$(PMI_RANK=0 sh -c "$where")"
    try wireup run -n 1 --bind-to core --report-bindings sh -c "$where"
    prints "$(PMI_RANK=0 hwloc-bind core:0 -- sh -c "$where")"
    says_once 'rank 0 on login: \[#'
    cpu=$(hwloc-calc --physical-output --intersect pu all | sed 's/.*,//')
    try taskset -c "$cpu" wireup run -n 2 sh -c "$where"
    prints "0: $cpu" "1: $cpu"
    says_once '2 ranks share 1 CPU on login'
    try taskset -c "$cpu" wireup run -n 2 --bind-to core true
    exits 1
    echo 'rank 0=localhost slot=0' >ranks
    try wireup run -rf ranks sh -c "$where"
    prints "$(PMI_RANK=0 hwloc-bind core:0 -- sh -c "$where")"
    try taskset -c "$cpu" wireup run -n 65 true
    [[ $status == 1 && $stderr == *"allow oversubscription"* ]]
    try wireup run --host localhost:1 -n 2 true
    exits 1
    [[ $stderr == *"needs 2 slots"* ]]
}

@test "input goes to one rank, and lines of output stay whole" {
    head -c 3000000 /dev/urandom >data
    try sh -c 'wireup run -n 3 cat <data | cmp - data'
    exits 0
    try sh -c 'echo a | wireup run -l -n 2 --stdin 1 cat; yes | wireup run -n 1 true; wireup run -n 1 cat <&-'
    prints "1: a"
    try sh -c "wireup run -n 4 sh -c 'printf a; sleep 0.2; echo b; yes \$(printf %09000d \$PMI_RANK) | head -n 200
        printf end' 2>&1 | sort | uniq -c | awk '{ print \$1, length(\$2) }'"
    prints "4 2" "4 3" "200 9000"{,,,}
    try bash -c 'wireup run -n 2 yes | head -n 1; echo "${PIPESTATUS[0]}"'
    prints y 141
    try sh -c 'wireup run -n 1 echo a >/dev/full'
    exits 1
    says_once 'No space left'
    nothing_left
}

@test "the exit status is the ranks' worst, or says why they did not run" {
    try wireup run -n 3 sh -c 'exit $((PMI_RANK == 1 ? 5 : 2))'
    exits 5
    try wireup run -n 2 sh -c '[ $PMI_RANK = 0 ] || kill -KILL $$'
    exits 137
    says_once 'rank 1 on login was killed by signal 9'
    try wireup run -n 3 pmix init 1:abort=42 sleep=600
    exits 42
    try wireup run -n 1 sleep 600 : -n 3 no-such-program
    exits 127
    says_once 'cannot run no-such-program: No such file'
    try wireup run -n 1 /etc/passwd
    exits 126
    try wireup run -n 2 -wdir nowhere true
    exits 1
    says_once 'nowhere: No such file'
    try wireup run -n 2 sh -c 'setsid sleep 600 & (sleep 600 &)'
    exits 0
    is_clean
}

stopped() {
    [[ $(as root pgrep -c -U alice -r T) == "$1" ]]
}

interrupt_again() {
    ! signal INT login 'wireup run'
}

@test "signals reach all ranks, and nothing survives" {
    local script='trap "echo got" USR1; trap "echo bye; exit 3" TERM; echo ready; while :; do sleep 9 & wait; done'
    start job wireup run -n 2 sh -c "$script"
    await job ready 2
    try wireup ps
    [[ $output == *run*0-1*login* ]]
    signal USR1 login 'wireup run'
    await job got 2
    signal TERM login 'wireup run'
    finish job
    exits 3
    printed ready got bye ready got bye
    is_clean

    start job wireup run -n 2 sh -c 'trap "echo no" INT; sleep 600 & echo ready; while :; do wait; done'
    await job ready 2
    signal TSTP login 'wireup run'
    eventually stopped 5
    signal CONT login 'wireup run'
    eventually stopped 0
    signal INT login 'wireup run'
    await job no 2
    eventually interrupt_again
    finish job
    exits 130
    is_clean

    for victim in 'wireup run' 'wireupd starter' 'wireupd node'; do
        start job wireup run -n 2 pmi1 init say=ready sleep=600
        await job ready 2
        signal KILL login "$victim"
        finish job
        fails
        nothing_left
    done
}

@test "on a terminal a prompt shows, and Ctrl-C ends parents and children" {
    mkfifo keys
    chown 4242 keys
    echo 'printf "name? "; read -r name; echo "hello $name"
        exec pmix init "spawn=1,pmix init say=child sleep=600" sleep=600' >ask
    start job sh -c 'SHELL=/bin/sh script -qec "exec wireup run -n 1 sh ask : -n 1 pmix init sleep=600" /dev/null <>keys'
    await job 'name\? '
    as alice sh -c 'echo you >keys'
    await job 'hello you|child' 2
    as alice sh -c 'printf "\003" >keys'
    finish job
    exits 130
    nothing_left
}

@test "saved maps and host options are taken as meant, or refused" {
    try sh -c 'wireup map -n 2 --oversubscribe --bind-to none -f vector >map && wireup run --load map echo a'
    prints a a
    printf '%s\n' localhost LOGIN >map
    try wireup run --load map sh -c 'wireup whoami | grep -o "node ."'
    prints "node 0"{,}
    printf 'rank %s slot=0\n' 0=localhost 1=login >ranks
    try wireup run --rankfile ranks true
    fails
    as alice wireup map -n 1 -f json true | jq '.nodes += [{name: "idle", ranks: ""}]' >idle
    try wireup run --load idle
    fails && [[ ${stderr?} == *'"ranks" must'* ]]
    try wireup run --bind-to none -n "$(($(nproc) + 1))" true
    exits 0
    try wireup run --hosts localhost:2,other:2 --soft 1:16 --host localhost echo a
    prints a a
    try wireup run --host localhost:1 --host localhost:2 echo a
    prints a a a
    try wireup run -n 1 true : --configfile map
    exits 2
    try wireup run --hosts '::1%$(id)' true
    fails && [[ $stderr == *"host name"* ]]
}

@test "--soft counts what a policy leaves room for, and bind-to none is read as any policy is" {
    local cores
    cores=$(hwloc-calc --number-of core all)
    try wireup run --map-by "core:pe=$cores" --soft 1:999 echo a
    prints a
    try wireup run --hosts localhost:999 --map-by "core:pe=$cores" --soft 1:999 echo a
    prints a
    try wireup run --map-by "core:pe=$cores" --soft 2:999 true
    fails && [[ ${stderr?} == *"no number of ranks from 1 to 1"* ]]
    try wireup run --bind-to NO -n "$(($(nproc) + 1))" true
    exits 0
}

@test "a job of 20,000 hosts can spawn" {
    try wireup run --hosts 'localhost:2,idle[00001-20000]:0' -n 1 pmi1 init universe 'spawn=1,echo child' finalize
    prints "0: universe=2" child
}
