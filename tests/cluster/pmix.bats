#!/usr/bin/env bats
# PMIx, through libpmix.
load helpers

@test "job, app, node and process data are complete" {
    keys=()
    for key in job.size max.size univ.size num.nodes job.napps local.size lpeers lldr; do
        keys+=("4:get=pmix.$key,job")
    done
    for key in lrank nrank appnum nodeid hname grank apprank; do keys+=("4:get=pmix.$key,4"); done
    try srun -w n1,n2 -n5 --exclusive -m block pmix init "${keys[@]}" finalize
    prints "4: pmix."{job.size=5,max.size=5,num.nodes=2,job.napps=1,local.size=2,lpeers=3\,4,lldr=3} \
        "4: pmix."{lrank=1,nrank=1,appnum=0,nodeid=1,hname=n2,grank=4,apprank=4} \
        "$(grep -E '^4: pmix.univ.size=[0-9]+$' <<<"$output")"
}

@test "a rank can learn where a remote rank runs" {
    try srun -w n1,n2 --ntasks-per-node=2 -m cyclic pmix init 0:get=pmix.hname,3 0:get=pmix.lrank,3 0:peers=n2 finalize
    prints "0: pmix.hname=n2" "0: pmix.lrank=1" "0: n2 has 1" "0: n2 has 3"
}

@test "a rank can read what another is, on its own node and elsewhere" {
    try srun -w n1 -n2 pmix init 0:get=pmix.nodeid,1 finalize
    prints "0: pmix.nodeid=0"
    for other in 1 3; do
        try srun -w n1,n2 -n5 --exclusive -m block pmix init \
            0:get=pmix.{lrank,nrank,appnum,hname,grank,apprank,pset.nm},$other finalize
        prints "0: pmix."{{l,n}rank=$((other % 3)),appnum=0,hname=n$((other / 3 + 1))} \
            "0: pmix."{{g,app}rank=$other,pset.nm=wireup://app/0}
    done
}

@test "a start needs neither libpmix nor hwloc in the daemon, and a later request loads them" {
    libraries() { on n1 alice cat "/proc/$(pids n1 'wireupd node')/maps" | grep -cE 'libpmix|libhwloc'; }
    try srun -w n1,n2 --exclusive pmix init finalize
    start job srun -w n1,n2 --exclusive --ntasks-per-node=2 pmix init watch clean-file=/tmp/absent exchange=1,100 \
        say=started wait=go publish=name%r,v say=published wait=end finalize
    await job started 4
    [[ $(libraries) == 0 ]]
    touch go
    await job published 4
    [[ $(libraries) != 0 ]]
    touch end
    finish job
    exits 0
}

@test "the event that libpmix is loaded for reaches all who had asked for it" {
    try srun -N1 -n9 pmix init 1-8:watch barrier 0:feign-death 1-8:await-death barrier finalize
    prints "$(each 1 8 'rank 0 is dead')"
}

@test "the working directory is known although the node's first task has gone" {
    # shellcheck disable=SC2016
    try srun -w n1 -n2 sh -c '[ "$SLURM_PROCID" = 1 ] || { echo $$ >new; exec mv new pid; }
        until [ -e pid ] && [ ! -e "/proc/$(cat pid)" ]; do sleep 0.05; done
        exec pmix init get=pmix.wdir,job finalize'
    prints "1: pmix.wdir=$PWD"
}

@test "a step's temporary directories exist" {
    start job srun -w n1 pmix init get=pmix.tmpdir,job get=pmix.nsdir,job wait=go finalize
    await job =/ 2
    cut -d= -f2 "$BATS_TEST_TMPDIR/job.out" | on n1 alice xargs -n1 test -w
}

@test "after fences without data, direct modex fetches it" {
    try srun -N4 --ntasks-per-node=2 pmix init exchange-direct=1,600 barrier finalize
    prints "0: exchanged among 8"
}

@test "direct modex finds what was put after an earlier fetch" {
    try srun -N3 --ntasks-per-node=2 pmix init exchange-direct=3,100 barrier finalize
    prints "0: exchanged among 6"
}

@test "direct modex waits for the owner's commit" {
    try srun -N2 pmix init 1:sleep=1 1:put=k,v 0:get=k,1 barrier finalize
    prints "0: k=v"
}

no_daemon() {
    [[ -z $(pids "$1" 'wireupd node') ]]
}

@test "a rank's data outlives the tasks of its node" {
    start job srun -w n1,n2 pmix init 1:put=k,v barrier say=ready 0:wait=go 0:get=k,1 finalize
    await job ready 2
    eventually no_daemon n2
    touch go
    finish job
    prints "$(each 0 1 ready)" "0: k=v"
}

@test "each rank's data outlives its node, when one has none and the rest take several messages" {
    local bulk=()
    for i in {1..300}; do bulk+=("8-13:put=bulk$i,$(printf %01000d "$i")"); done
    start job srun -w n1,n2 --ntasks-per-node=7 pmix init "${bulk[@]}" 8-13:put=k,v%r barrier 7:say=ready \
        0:wait=go 0:get=k,{8..13} 0:try-get=k,7 finalize
    await job ready 1
    eventually no_daemon n2
    touch go
    finish job
    prints "7: ready" "0: k=v"{8..13} "0: get failed"
}

@test "subsets fence by themselves, side by side" {
    try srun -N4 --ntasks-per-node=2 -m cyclic pmix init put=k,v%r 0+3+5:fence-of=0+3+5 1+2:fence-of=1-2 \
        0:get=k,5 1:get=k,2 0:touch=a 1:touch=b wait=a wait=b fence finalize
    prints "0: k=v5" "1: k=v2"
}

@test "a subset's fence finishes after the other nodes have gone" {
    try srun -N4 pmix init put=k,v%r 2-3:sleep=1 2-3:fence-of=2-3 2:get=k,3 finalize
    prints "2: k=v3"
}

@test "a logged line reaches srun's standard error" {
    try srun -N2 pmix init '1:log=a line for the user' barrier finalize
    exits 0
    [[ ${stderr:?} == *"a line for the user"* ]]
}

@test "registered files and directories are removed, and no others" {
    try srun -w n1 sh -c 'mkdir -p /tmp/d/e; touch /tmp/d/e/f /tmp/file /tmp/kept
        exec pmix init clean-file=/tmp/file clean-dir=/tmp/d finalize'
    exits 0
    eventually on n1 alice test ! -e /tmp/d -a ! -e /tmp/file
    on n1 alice rm /tmp/kept
    nothing_left
}

@test "the topology is discovered once for a node, and shared" {
    cache() { on n1 alice find /tmp -path '/tmp/wireup-topology-*' -type f -printf '%p %i %T@\n'; }
    try srun -w n1 -n2 pmix init 0:try-get=pmix.hwlocfile,job \
        0:try-get=pmix.hwlocxml2,job finalize
    [[ $output == *"0: pmix.hwloc"* ]]
    before=$(cache)
    try srun -w n1 -n2 pmix init finalize
    exits 0
    [[ $before && $(cache) == "$before" ]]
}

@test "a step that may use other CPUs does not take the last one's topology" {
    try srun -w n1 pmix init finalize
    # shellcheck disable=SC2016
    on n1 alice sh -c 'sed -i "1s/ [^ ]* [^ ]*\$/ 9999 0/; s/<object type=.Machine./& name=\"stale\"/" /tmp/wireup-topology-*.part'
    on n1 alice sh -c 'grep -q stale /tmp/wireup-topology-*.part'
    try srun -w n1 pmix init get=pmix.hwlocxml2,job finalize
    [[ $output == *Machine* && $output != *stale* ]]
}

@test "a damaged topology cache does no harm" {
    try srun -w n1 pmix init finalize
    on n1 alice find /tmp -path '/tmp/wireup-topology-*' -type f -exec truncate -s 100 {} +
    use_mpi openmpi
    try srun -w n1 -n2 openmpi init world finalize
    prints "0: world of 2"
}

@test "scopes, overwritten keys, large values, overlapping fences and time-outs hold" {
    # shellcheck disable=SC2046
    compile pmix_data "$TOP/tests/cluster/clients/pmix_data.c" $(pkg-config --cflags --libs pmix)
    try srun -N2 --ntasks-per-node=8 pmix_data
    prints ok
}

@test "a later program in a task reads what its peers have put since" {
    for first in barrier fence; do
        # shellcheck disable=SC2016
        try srun -N2 -n2 sh -c 'pmix init put=k,old put=j,kept $0 0:get=k,1 barrier finalize &&
            pmix init put=k,mid finalize &&
            pmix init put=k,new barrier 0:get=k,1 0:get=j,1 barrier finalize' "$first"
        prints "0: "{k=old,k=new,j=kept}
    done
}

@test "a rank that reads a peer again gets what it has added, and what it has overwritten on the way" {
    for nodes in 1 2; do
        try srun -N$nodes -n2 pmix init put=a,1 fence 0:get=a,1 barrier put=b,2 fence 0:get=b,1 0:get=a,1 barrier \
            put=a,3 put=c,4 fence 0:get=c,1 0:get=a,1 barrier put=d,5 put=e,6 fence 0:get=e,1 0:get=d,1 finalize
        prints "0: "{a=1,b=2,a=1,c=4,a=3,e=6,d=5}
    done
}

@test "a first get after a fence brings the news of a usual peer, unless that is long or overwrites" {
    local long=() habit=(init "put=a,1" fence "0:get=a,2" barrier "put=b,2" fence "0:get=b,2" barrier)
    for i in {1..9}; do long+=("2:put=long$i,$(printf %01000d "$i")"); done
    local cached=(fence "0:get=c,1" "0:hint=optional,1" "0:try-get=c,2" "0:get=c,2" barrier finalize)
    for nodes in 1 3; do
        try srun -N$nodes -n3 pmix "${habit[@]}" put=c,3 "${cached[@]}"
        prints "0: "{a=1,b=2,c=3,c=3,c=3}
        try srun -N$nodes -n3 pmix "${habit[@]}" put=c,3 "${long[@]}" "${cached[@]}"
        prints "0: "{a=1,b=2,c=3,'get failed',c=3}
        try srun -N$nodes -n3 pmix "${habit[@]}" put=c,3 put=a,9 "${cached[@]}"
        prints "0: "{a=1,b=2,c=3,'get failed',c=3}
    done
}

@test "a peer that was read once is not sent unasked, so its later keys are read afresh" {
    try srun -N3 pmix init put=a,1 fence 0:get=a,2 barrier put=k,old fence 0:get=k,1 barrier \
        put=k,new fence 0:get=k,2 barrier finalize
    prints "0: "{a=1,k=old,k=new}
}

@test "a get from another node waits as long as it is told to" {
    try srun -N2 -n2 pmix init put=a,1 barrier 1:sleep=3 1:put=k,v 0:hint=timeout,30 0:get=k,1 barrier finalize
    prints "0: k=v"
}

@test "a fence after one that timed out still names a rank that has gone" {
    try srun -N2 -n2 pmix init 0:hint=timeout,1 0:try-fence 0:touch=retrying 1:wait=retrying 1:sleep=0.3 \
        fence finalize
    fails
    says 'rank 1 on n2' 'rank 0 on n1 waits'
}

@test "fences that overwrite large values do not make a daemon grow, whatever else they carry" {
    # shellcheck disable=SC2046
    compile pmix_churn "$TOP/tests/cluster/clients/pmix_churn.c" $(pkg-config --cflags --libs pmix)
    start job srun -w n1,n2 --ntasks-per-node=2 pmix_churn 150 end
    await job "done"
    (($(resident "$(daemon n1 node)") < 60000))
    touch end
    finish job
    prints "done"
}
