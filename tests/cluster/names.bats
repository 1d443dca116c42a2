#!/usr/bin/env bats
# Published names, and steps that meet.
load helpers

setup() {
    enter_case
    in_job -N2 --ntasks-per-node=2
}

step=(srun --overlap -N1 -n1)

@test "all steps of a job share one store, whatever their protocols" {
    for client in pmi1 pmi2 pmix; do
        start owner "${step[@]}" "$client" init "publish=$client,port" say=ready "wait=$client" \
            "unpublish=$client" "try-lookup=$client" finalize
        await owner ready
        for reader in pmi1 pmi2 pmix; do
            try "${step[@]}" -r1 "$reader" init "lookup=$client" finalize
            prints "0: $client=port"
        done
        touch "$client"
        finish owner
        prints "0: ready" "0: lookup failed"
    done
}

@test "a second publish, and a lookup or unpublish of an unknown name, fail" {
    for client in pmi1 pmi2 pmix; do
        try "${step[@]}" "$client" init "publish=$client,a" "try-publish=$client,b" "lookup=$client" \
            try-lookup=unknown finalize
        prints "0: publish failed" "0: $client=a" "0: lookup failed"
    done
    try "${step[@]}" pmi1 init try-unpublish=unknown finalize
    prints "0: unpublish failed"
}

@test "a PMIx lookup waits for its name, or for its time-out" {
    start reader "${step[@]}" pmix init hint=wait, hint=timeout,1 try-lookup=late hint=wait, lookup=late \
        touch=found finalize
    await reader 'lookup failed$'
    try "${step[@]}" pmix init publish=late,port wait=found finalize
    finish reader
    prints "0: lookup failed" "0: late=port"
}

@test "names go when their persistence says" {
    start keeper "${step[@]}" pmix init publish=keep,alive say=ready wait=end finalize
    await keeper ready
    try "${step[@]}" pmix init hint=persist,first-read publish=once,a lookup=once try-lookup=once \
        hint=persist,process publish=process,b hint=persist,app publish=app,c \
        hint=persist,job publish=job,d finalize
    prints "0: once=a" "0: lookup failed"
    try "${step[@]}" pmix init try-lookup=process try-lookup=app lookup=job touch=end finalize
    prints "0: lookup failed"{,} "0: job=d"
}

@test "a name that lasts for the job outlives its step, and not the job" {
    try "${step[@]}" pmix init hint=persist,job publish=name,port finalize
    try "${step[@]}" pmix init lookup=name finalize
    prints "0: name=port"
    as alice scancel "$SLURM_JOB_ID"
    nothing_left
}

@test "a name reaches no further than its range, or its job" {
    start owner srun --overlap -N2 -n2 pmix init 0:hint=range,namespace 0:publish=ours,a 0:publish=all,b \
        barrier 1:lookup=ours wait=end finalize
    await owner ours=a
    try "${step[@]}" pmix init try-lookup=ours lookup=all finalize
    prints "0: lookup failed" "0: all=b"
    try env -u SLURM_JOB_ID srun pmix init try-lookup=all finalize
    prints "0: lookup failed"
}

@test "connected steps read each other's keys" {
    for client in pmi2 pmix; do
        for pair in a:b b:a; do
            me=$client${pair%:*} other=$client${pair#*:}
            start "$me" srun --overlap -N2 -n2 "$client" init "put=k%r,$me" fence "0:save-name=$me" \
                "connect=@$other" 0:get=k1,1 "0:touch=$me.read" "wait=$other.read" disconnect finalize
        done
        finish "${client}a"
        prints "0: k1=${client}b"
        finish "${client}b"
        prints "0: k1=${client}a"
    done
}

@test "wireup serve joins jobs that were started on different hosts" {
    unset SLURM_JOB_ID
    use_mpi openmpi
    start broker on n4 alice wireup serve --file contact
    eventually test -s contact
    [[ $(stat -c %a contact) == 600 ]]
    export SLURM_WIREUP_SERVER=$PWD/contact
    start server srun -w n1,n2 openmpi init 0:open-port=port 0:publish=service 0:touch=named accept \
        merge=0 disconnect finalize
    try on n3 alice srun -w n3 openmpi wait=named init lookup=service connect= merge=1 disconnect finalize
    exits 0
    finish server
    prints "0: union of 3"
    try as bob srun pmix init lookup=service finalize
    fails
    says contact
    signal TERM n4 'wireupd? (serve|broker)'
    finish broker
    [[ ! -e contact ]]
}

@test "a job's names outlast a time in which Slurm cannot say that it still runs" {
    # The daemons take Slurm's commands from beside srun.
    install "$(command -v srun)" .
    install <(printf '#!/bin/sh\necho >>%s/asked\nexit 1\n' "$PWD") squeue
    try "./${step[0]}" "${step[@]:1}" pmix init hint=persist,job publish=name,port finalize
    exits 0
    eventually awk 'END { exit NR < 2 }' asked
    ln -sf "$(command -v squeue)" .
    try "${step[@]}" pmix init lookup=name finalize
    prints "0: name=port"
    as alice scancel "$SLURM_JOB_ID"
    nothing_left
}
