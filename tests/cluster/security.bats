#!/usr/bin/env bats
# shellcheck disable=SC2016
# Another user of the same hosts, and input past the limits.
load helpers

# The ranks have their variables but have not connected, so their places are there to be taken.
start_ranks() {
    start job srun -w n1,n2 sh -c 'env >env$SLURM_PROCID; exec "$@"' sh "$1" say=ready wait=go \
        init exchange=2,100 finalize
    await job ready 2
}

ranks_finish() {
    touch go
    finish job
    prints "$(each 0 1 ready)" "0: exchanged among 2"
}

# knock USER idle|junk COUNT: calls at every socket of the daemons on n1 and the login node.
knock() {
    local node addresses
    for node in login n1; do
        mapfile -t addresses < <(listeners "$node")
        ((${#addresses[@]} > 0))
        start "$node$1$2" on "$node" "$1" /usr/bin/python3 "$BIN/knock.py" "$2" "$3" "${addresses[@]}"
        await "$node$1$2" knocked
    done
}

teardown() {
    for node in login n1; do signal TERM "$node" 'python3 .*knock.py' 2>/dev/null || true; done
    leave_case
}

@test "another user cannot take a rank's place through libpmix's port, whatever uid he claims" {
    start_ranks pmix
    mapfile -t variables < <(grep ^PMIX_ env0)
    try on n1 bob env "${variables[@]}" pmix init say=joined abort=9
    fails
    printed ""
    try on n1 bob unshare --map-user=4242 --map-group=4242 env "${variables[@]}" pmix init say=joined abort=9
    fails
    printed ""
    ranks_finish
}

@test "another user's idle and junk connections do not stall the job" {
    for client in pmi1 pmix; do
        rm -f go
        start_ranks "$client"
        knock bob idle 20
        knock bob junk 20
        ranks_finish
    done
}

@test "nor do those of the job's own user" {
    start_ranks pmix
    knock alice idle 5
    knock alice junk 20
    ranks_finish
}

@test "many connections cost the daemons no memory" {
    start_ranks pmix
    node=$(daemon n1 node) coordinator=$(daemon login coordinator)
    before=$(($(resident "$node") + $(resident "$coordinator")))
    knock bob junk 300
    knock bob idle 300
    (($(resident "$node") + $(resident "$coordinator") < before + 4096))
    ranks_finish
}

@test "another user cannot read a step's files or see its ranks" {
    start job srun -w n1,n2 pmix init say=ready wait=go exchange=2,100 finalize
    await job ready 2
    [[ $(on n1 alice find /dev/shm -mindepth 1) ]]
    [[ -z $(on n1 bob find /dev/shm /tmp -mindepth 1 \( -readable -o -writable \) 2>/dev/null) ]]
    try as bob wireup ps "$(job_id)" --json
    [[ $output != *pids* ]]
    ranks_finish
}

@test "another user can neither find nor remove a name" {
    start job srun -w n1 pmi1 init publish=service,port say=ready wait=go lookup=service finalize
    await job ready
    try as bob srun -w n1 pmi1 init try-lookup=service try-unpublish=service finalize
    prints "0: lookup failed" "0: unpublish failed"
    touch go
    finish job
    prints "0: ready" "0: service=port"
}

@test "the secret is in no task's environment, argument list or log" {
    local WIREUP_CLUSTER=$STAGE/debug.cluster
    cluster_up --nodes 2
    enter_case
    compile environment.so -shared -fPIC "$TOP/tests/cluster/clients/environment.c"
    echo "required $BIN/environment.so $PWD/launch" >>"$WIREUP_CLUSTER/plugstack.conf"
    SLURM_WIREUP_VERBOSE=1 start_ranks pmix
    as root sh -c 'cat /proc/[0-9]*/cmdline' >arguments || true
    ranks_finish
    # The secret is whatever long token srun sent to the node under a name of wireup's, but a path.
    grep -i '^[a-z_]*wireup' launch | cut -d= -f2- | grep -v '^/' | grep -oE '[[:alnum:]+/]{22,}' >secrets
    run grep -rFf secrets env0 env1 arguments "$WIREUP_CLUSTER/log" "$BATS_TEST_TMPDIR/job.err"
    exits 1
    "$TOP/contrib/cluster" down
}

@test "a key or value past the limit is refused, and the daemon does not grow" {
    start job srun -w n1 pmi1 init say=ready wait=go try-put-long=100000,1 try-put-long=1,200000000 \
        say=sent wait=end
    await job ready
    node=$(daemon n1 node)
    before=$(resident "$node")
    touch go
    await job 'put-long failed$' 2
    peak=$(as root awk '/^VmHWM/ { print $2 }' "/proc/$node/status")
    ((peak < before + 16384))
}

@test "a malformed request is answered or ends the step, and never hangs it" {
    for request in 'line=cmd=no_such_command' 'line=cmd=put' 'line=cmd=get key' 'line=nonsense' \
        'line=cmd=barrier_in group=9,x:' 'frame=cmd=kvs-put;' 'frame=;;;=='; do
        try srun -w n1 pmi1 init "try-$request" try-finalize
        ((${status:?} != 124))
        [[ $output =~ rc=-?[1-9] ]] || says 'rank 0'
    done
    nothing_left
}
