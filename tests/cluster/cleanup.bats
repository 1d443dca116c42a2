#!/usr/bin/env bats
# shellcheck disable=SC2016
# Nothing stays behind, and nothing else is deleted.
load helpers

# Each rank registers a file and a directory, and then does what the arguments say.
littering=(sh -c 'mkdir /tmp/dir$$; touch /tmp/dir$$/a /dev/shm/file$$
    exec pmix init clean-dir=/tmp/dir$$ clean-file=/dev/shm/file$$ fence say=ready "$@"' sh)

@test "after a finish, an abort and a failure" {
    for ending in finalize 1:abort=3 1:kill=9; do
        try srun -N2 -n3 "${littering[@]}" "$ending" "$([[ $ending == finalize ]] && echo size || echo sleep=600)"
        [[ $output == *ready* ]]
        nothing_left
    done
}

@test "after scancel" {
    start job srun -N2 -n3 "${littering[@]}" sleep=600
    await job ready 3
    as alice scancel "$(job_id)"
    finish job
    nothing_left
}

@test "after Open MPI has finished or aborted" {
    for mpi in $(mpis openmpi ompi5); do
        use_mpi "$mpi"
        try srun -N2 --ntasks-per-node=2 "$mpi" init world finalize
        prints "0: world of 4"
        nothing_left
        try srun -N2 --ntasks-per-node=2 "$mpi" init fence 3:abort=3 sleep=600
        exits 3
        nothing_left
    done
}

@test "after SIGKILL to the whole step, once another step has run" {
    start job srun -w n1,n2 pmix init fence say=ready sleep=600
    await job ready 2
    signal KILL n1 'wireupd node'
    as alice scancel --signal=KILL "$(job_id)" || true
    finish job
    try srun -w n1,n2 true
    nothing_left
}

@test "the sweep spares running steps, look-alikes and what links point to" {
    mkdir precious
    touch precious/file
    chown -R 4242 precious
    on n1 alice sh -c 'ln -s "$0" /dev/shm/wireup-4242-link; echo mine >/dev/shm/wireup-notes' "$PWD/precious"
    on n1 bob mkdir /dev/shm/wireup-4242-bobs
    start job srun -w n1 -n2 pmix say=ready wait=go init exchange=1,100 finalize
    await job ready 2
    try srun -w n1 pmix init finalize
    exits 0
    touch go
    finish job
    exits 0
    on n1 root ls -d /dev/shm/wireup-notes /dev/shm/wireup-4242-bobs "$PWD/precious/file"
}

@test "the setting tmpdir holds the step's files, and is left as it was" {
    install -d -o 4242 scratch
    touch scratch/mine
    start job srun --wireup-tmpdir="$PWD/scratch" -N2 pmix init say=ready wait=go exchange=1,100 finalize
    await job ready 2
    [[ $(ls scratch) == *wireup-4242-* ]]
    touch go
    finish job
    exits 0
    nothing_left
    [[ $(ls -A scratch) == mine ]]
}

# works_or_names PATH
works_or_names() {
    prints "0: exchanged among 2" || { fails && says "$1"; }
}

@test "a missing temporary directory" {
    try srun --wireup-tmpdir=/no/such/place -N2 pmix init exchange=1,100 finalize
    works_or_names /no/such/place
    try env TMPDIR=/no/such/place srun -N2 pmix init exchange=1,100 finalize
    prints "0: exchanged among 2"
}

@test "a full temporary directory" {
    for full in /dev/shm /tmp; do
        on n2 root sh -c 'mount -t tmpfs -o size=4k,nr_inodes=2 tmpfs "$0"; head -c 4096 /dev/zero >"$0/x"' "$full"
        start "${full##*/}" srun -w n1,n2 pmix init exchange=1,100 finalize
        finish "${full##*/}"
    done
    on n2 root umount /dev/shm /tmp
    recall shm
    prints "0: exchanged among 2"
    recall tmp
    works_or_names '/tmp|/dev/shm'
}
