#!/usr/bin/env bats
# An abort stops every rank, and its code becomes srun's.
load helpers

@test "srun exits with the low byte of the code, and with 1 where that would hide a failure" {
    for client in pmi1 pmix; do
        for pair in 0:0 1:1 42:42 255:255 256:1 300:44 -1:255; do
            start "$client$pair" srun -N2 -n3 "$client" init fence "2:abort=${pair%:*}" sleep=600
        done
        for pair in 0:0 1:1 42:42 255:255 256:1 300:44 -1:255; do
            finish "$client$pair"
            exits "${pair#*:}"
        done
    done
    nothing_left
}

@test "the rank that aborted is named, once, on every protocol" {
    for client in pmi1 pmi2 pmix; do
        try srun -N4 "$client" init fence 2:touch=aborting 2:abort=1 sleep=600
        exits 1
        says_once 'rank 2 on n3' abort
        ended_soon_after aborting
    done
    nothing_left
}

@test "output has a start on the step's end, also with one task on each node" {
    try srun -N2 sh -c 'seq 100; exec pmi1 init fence 1:touch=aborting 1:abort=42 sleep=600'
    exits 42
    printed "$(seq 100; seq 100)"
    was_held_after aborting
}

@test "an abort frees the ranks that wait in a fence" {
    try srun -N4 pmix init 0:sleep=0.5 0:abort=42 fence
    exits 42
    try srun -N4 pmi1 init 0:sleep=0.5 0:abort=42 fence
    exits 42
}

@test "an abort counts even if its rank exits at once" {
    try srun -N2 pmi1 open 'line=cmd=init pmi_version=2 pmi_subversion=0' 'frame=cmd=fullinit;pmirank=%r;' \
        '1:post-frame=cmd=abort;exitcode=42;message=bye;' 1:exit=0 sleep=600
    exits 42
}

@test "an abort ends every part of a heterogeneous step" {
    try srun -w n1 pmix init fence sleep=600 : -w n2 pmix init fence abort=42 sleep=600
    exits 42
    nothing_left
}

@test "an abort leaves the job's other steps alone" {
    in_job -N2 -n4
    start other srun --overlap -N2 -n2 pmix init say=ready wait=go fence finalize
    await other ready 2
    try srun --overlap -N2 -n2 pmix init 1:abort=42 sleep=600
    exits 42
    touch go
    finish other
    exits 0
}
