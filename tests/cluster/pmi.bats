#!/usr/bin/env bats
# PMI-1 and PMI-2, in the dialects of MPICH and of Slurm's library.
load helpers

# Prints the node of each of $2 ranks as MPICH reads the mapping $1, which repeats when it runs out.
decode_mapping() {
    tr -c '0-9' ' ' <<<"$1" | awk -v ranks="$2" '{
        while (NF && rank < ranks)
            for (i = 1; i < NF; i += 3)
                for (node = $i; node < $i + $(i + 1); node++)
                    for (k = 0; k < $(i + 2) && rank < ranks; k++)
                        print rank++, node }'
}

# mapping_matches CLIENT RANKS SRUN-OPTION...: the mapping groups the ranks as their hosts do.
mapping_matches() {
    local mapping hosts
    try srun --exclusive -n "$2" "${@:3}" "$1" init 0:attr=PMI_process_mapping env=SLURMD_NODENAME finalize
    exits 0
    mapping=$(sed -n 's/^0: PMI_process_mapping=//p' <<<"$output")
    [[ $mapping == "(vector,("*"))" ]]
    hosts=$(sed -n 's/: SLURMD_NODENAME=/ /p' <<<"$output" | sort -n)
    output=$(join <(decode_mapping "$mapping" "$2" | sort) <(sort <<<"$hosts"))
    (($(wc -l <<<"$output") == $2))
    for columns in 2 3 2,3; do cut -d' ' -f"$columns" <<<"$output" | sort -u | wc -l; done >counts
    (($(sort -u counts | wc -l) == 1))
}

@test "PMI_process_mapping is right for block, cyclic, plane and arbitrary layouts" {
    printf '%s\n' n3 n1 n1 n4 n3 n1 n2 >hosts
    for client in pmi1 pmi2; do
        mapping_matches "$client" 7 -N3 -m block
        mapping_matches "$client" 7 -N3 -m cyclic
        mapping_matches "$client" 11 -N3 -m plane=2
        mapping_matches "$client" 7 -m arbitrary -w ./hosts
    done
}

@test "a mapping too long for the wire is left out, never cut short" {
    awk 'BEGIN { srand(1); for (i = 0; i < 200; i++) print "n" (i % 2 ? 1 : 2 + int(rand() * 3)) }' >hosts
    try srun -n200 -m arbitrary -w ./hosts pmi1 init 0:try-attr=PMI_process_mapping finalize
    exits 0
    [[ $output == "0: attr failed" ]] || mapping_matches pmi1 200 -m arbitrary -w ./hosts
}

@test "a key can be put again in a later epoch" {
    for client in pmi1 pmi2; do
        try srun -N2 "$client" init put=k%r,old fence get=k%n,%n fence put=k%r,new fence get=k%n,%n finalize
        prints "0: k1=old" "0: k1=new" "1: k0=old" "1: k0=new"
    done
}

@test "a value may hold an equals sign, and in PMI-2 spaces and semicolons" {
    try srun -N2 pmi1 init 0:put=k,a=b=c fence 1:get=k,0 finalize
    prints "1: k=a=b=c"
    try srun -N2 pmi2 init '0:put=k,a=b; c;;d' fence 1:get=k,0 finalize
    prints "1: k=a=b; c;;d"
}

@test "each step has a key-value space of its own" {
    in_job -N2 -n4
    for client in pmi1 pmi2; do
        start first srun --overlap -N2 -n2 "$client" init put=k,first fence say=ready "wait=$client" finalize
        await first ready 2
        try srun --overlap -N2 -n2 "$client" init fence try-get=k,0 finalize
        prints "$(each 0 1 'get failed')"
        touch "$client"
        finish first
        exits 0
    done
}

@test "a task can init again after finalize, in either dialect, and its data stays" {
    try srun -N2 pmi1 init put=k%r,v fence finalize init get=k%n,%n fence finalize
    prints "0: k1=v" "1: k0=v"
    try srun -N2 sh -c 'pmi1 init put=k%r,v fence finalize && pmi2 init get=k%n,%n fence finalize'
    prints "0: k1=v" "1: k0=v"
}

@test "node attributes stay on their node, and a get can wait for one" {
    try srun -N2 -n4 --ntasks-per-node=2 pmi2 init 0:sleep=0.5 0:node-put=a,x 1:node-get=a,1 fence \
        3:node-get=a,0 finalize
    prints "1: a=x" "3: a=(none)"
}

@test "job attributes" {
    try srun -N2 -n3 pmi2 init 2:universe 2:attr=no-such-thing finalize
    prints "2: universe=3" "2: no-such-thing=(none)"
    try srun -N2 -n3 pmi1 init 2:universe finalize
    prints "2: universe=3"
}

@test "Slurm's ring gives each rank its two neighbours" {
    try srun --exclusive -N3 -n7 -m cyclic pmi2 init ring=r%r ring=s%r finalize
    exits 0
    # A rank's place in the ring need not be its number.
    awk '{ round = substr($6, 1, 1); at[round, $2] = round ($1 + 0); left[round, $2] = $6; right[round, $2] = $8 }
         END { for (key in at) {
                   split(key, k, SUBSEP); seen++
                   bad += left[key] != at[k[1], (k[2] + 6) % 7] || right[key] != at[k[1], (k[2] + 1) % 7] }
               exit bad || seen != 14 }' <<<"$output"
}

@test "MPICH's own PMI-2 client is understood" {
    try srun -N2 pmi1 open 'line=cmd=init pmi_version=2 pmi_subversion=0' 'frame=cmd=fullinit;pmirank=%r;' \
        'frame=cmd=kvs-put;key=k%r;value=v%r;' 'frame=cmd=kvs-fence;thrid=0x1f;' \
        'frame=cmd=kvs-get;srcid=-1;key=k%n;' 'frame=cmd=kvs-get;srcid=-1;key=-NONEXIST-KEY;' \
        'frame=cmd=finalize;'
    exits 0
    grep -q '^1: cmd=fullinit-response.*;rank=1;' <<<"$output"
    grep -q '^1: cmd=kvs-fence-response.*;thrid=0x1f;' <<<"$output"
    grep -q '^1: cmd=kvs-get-response.*;value=v0;' <<<"$output"
    grep -q '^1: cmd=kvs-get-response.*;found=FALSE;' <<<"$output"
}

@test "gets are answered on the node" {
    start job srun -w n1,n2 pmi1 init put=k%r,v fence say=ready wait=go 0:get=k1,1 wait=end finalize
    await job ready 2
    signal STOP n2 'wireupd node'
    signal STOP login 'wireupd coordinator'
    touch go
    await job k1=v
    signal CONT n2 'wireupd node'
    signal CONT login 'wireupd coordinator'
    touch end
    finish job
    exits 0
}

@test "MPICH is given the node's topology" {
    start job srun -w n1 pmi1 init attr=PMI_hwloc_xmlfile wait=go finalize
    await job PMI_hwloc_xmlfile=/
    on n1 alice hwloc-info --input "$(cut -d= -f2 "$BATS_TEST_TMPDIR/job.out")" --if xml
}
