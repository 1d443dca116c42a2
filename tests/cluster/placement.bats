#!/usr/bin/env bats
# Placement under srun, as /proc shows it. The cases use this machine's first two cores.
# shellcheck disable=SC2016,SC2030,SC2031
load own-cluster

where='echo "$SLURM_PROCID: $(sed -n "s/^Cpus_allowed_list:\t//p" /proc/self/status)"'

# cpus_of OBJECT: prints an hwloc object's CPUs as the kernel lists them.
cpus_of() {
    hwloc-bind "$1" -- sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status
}

cluster_with_cores() {
    (($(hwloc-calc --number-of core all) > 1)) || skip "this machine has one core"
    first=$(cpus_of core:0) second=$(cpus_of core:1) all=$(cpus_of all)
    own_cluster "$@"
}

@test "task/none: ranks are bound as asked, inside the step's cores, and else left alone" {
    cluster_with_cores --nodes 2
    try srun -N1 -n2 --wireup-report sh -c "$where"
    prints "0: $all" "1: $all"
    says_once "rank 1 on n1: .* $all\$"
    try srun -N2 --ntasks-per-node=2 -m cyclic --wireup-bind-to core --wireup-report=bindings sh -c "$where"
    prints "0: $first" "1: $first" "2: $second" "3: $second"
    says_once "rank 3 on n2: .* $second\$"
    SLURM_WIREUP_MAP_BY=core:pe=2 try srun -n1 -c2 --export=NONE /bin/sh -c "PATH=/bin:/usr/bin; $where"
    prints "0: $(cpus_of core:0-1)"
    says_nothing

    printf '\xef\xbb\xbfRank 1=+n0 slot=0\r\n# swapped\r\nrank 0=n1\tslot=1' >ranks
    for option in --wireup-rankfile=ranks --wireup-map-by=rankfile:file=ranks \
        '--wireup-map-by=rankfile --wireup-rankfile=ranks'; do
        # shellcheck disable=SC2086
        try srun -w n1 -n2 $option sh -c "$where"
        prints "0: $second" "1: $first"
    done

    # Another job has the first core of n1, and none of n2.
    in_job -w n1 -n1
    unset SLURM_JOB_ID
    try srun -w n1,n2 -N2 -n2 --wireup-bind-to=core sh -c "$where"
    prints "0: $second" "1: $first"

    try srun -w n2 -n1 --wireup-map-by=core:pe=2 touch ran
    fails
    says_once 'n2: cannot give 1 rank 2 cores each: 1 are usable'
    try srun -w n2 -n2 --wireup-rankfile=ranks touch ran
    fails
    says_once 'ranks:3' 'distribution=arbitrary'
    try srun --wireup-bind-to=croe touch ran
    fails
    says "'croe' is not known here" 'hwthread, core'
    try srun --wireup-map-by=node touch ran
    fails
    says 'use srun --distribution=cyclic'
    SLURM_WIREUP_MAP_BY=package:span try srun touch ran
    fails
    says 'use srun --ntasks-per-node'
    try srun --wireup-rankfile=absent touch ran
    fails
    says 'rankfile absent: No such file'
    try srun --wireup-report=everything touch ran
    fails
    says 'use bindings'
    [[ ! -e ran ]]
    try srun --help
    [[ $output == *--wireup-map-by*--wireup-bind-to*--wireup-rankfile*--wireup-report* ]]

    # Open MPI's view of its binding, and of its neighbour's, comes from PMIx.
    try srun -w n2 -n2 --wireup-bind-to=core pmix init 0:get=pmix.cpuset,1 finalize
    prints "0: pmix.cpuset=hwloc:$second"
    try srun -w n2 -n2 --wireup-bind-to=core pmix init 0:get=pmix.locstr,1 finalize
    [[ $output =~ ^0:\ pmix.locstr=SK[0-9]+:(L[1-3][0-9]+:)*CR1:HT[-0-9]+:NM[-0-9]+$ ]]

    echo "$where" >child
    try salloc -Q -w n2 -n3 srun -n1 -c2 --wireup-map-by=core:pe=2 pmix init 'spawn=2,sh child' finalize
    prints "0: $all" "1: $all"
}

@test "task/affinity: the binding outlasts Slurm's, and a site's default yields to the user" {
    cluster_with_cores --nodes 1 --affinity --settings 'bind-to=core report=colours'
    printf 'rank %s\n' '0=n1 slot=1' '1=n1 slot=0' >ranks
    in_job --exclusive
    try srun -n2 --whole --wireup-rankfile=ranks sh -c "$where"
    prints "0: $second" "1: $first"
    says "ignoring 'report=colours' in plugstack.conf"
    try srun -n1 --whole sh -c "$where"
    prints "0: $first"
    try srun -n1 --whole --wireup-bind-to=none sh -c "$where"
    prints "0: $all"
    for option in --cpu-bind=none -c2 "--cpus-per-task 2" --hint=multithread; do
        # shellcheck disable=SC2086
        try srun -n1 --whole $option sh -c "$where"
        # shellcheck disable=SC2086
        prints "$(as alice srun --mpi=none -n1 --whole $option sh -c "$where")"
    done
    SLURM_CPU_BIND=none try srun -n1 --whole sh -c "$where"
    prints "0: $all"

    # A step that Slurm keeps to one CPU stays there, and PMIx knows.
    cpu=${second%%[,-]*}
    try srun -n1 --whole --cpu-bind="map_cpu:$cpu" --wireup-bind-to=core sh -c "$where"
    prints "0: $cpu"
    try srun -n1 --whole --cpu-bind="map_cpu:$cpu" pmix init get=pmix.cpuset,0 finalize
    prints "0: pmix.cpuset=hwloc:$cpu"

    try srun -n$(($(nproc) + 1)) --whole --overcommit --wireup-report true
    exits 0
    says_once "the site's placement gives way"

    echo "$where" >child
    as alice scancel "$SLURM_JOB_ID"
    unset SLURM_JOB_ID
    try salloc -Q --exclusive srun -n1 --whole pmix init 'spawn=1,sh child' finalize
    prints "0: $all"
}

@test "a site that binds by default binds neither children nor the starter of wireup run" {
    cluster_with_cores --nodes 1 --affinity --conf TaskPluginParam=threads
    printf '#!/bin/sh\n%s\n' "$where" | install /dev/stdin where
    in_job --exclusive
    try srun -n1 ./where
    prints "0: $(cpus_of pu:0)"
    try srun -n1 pmi1 init spawn=1,./where finalize
    prints "0: $all"
    [[ -z ${stderr?} ]]
    as alice scancel "$SLURM_JOB_ID"
    unset SLURM_JOB_ID
    try salloc -Q --exclusive wireup run -n 1 ./where
    prints "0: $all"
}
