# What every cluster test loads; tests/README.md describes it.
# shellcheck shell=bash

: "${STAGE:?start the cluster tests with tests/cluster/run}"
WIREUP_CLUSTER=$STAGE/$(basename "$BATS_TEST_FILENAME" .bats).cluster
export WIREUP_CLUSTER SLURM_MPI_TYPE=$MPI_TYPE PATH=$BIN:$PATH
# shellcheck source=tests/cluster/clients/mpis.bash
source "$TOP/tests/cluster/clients/mpis.bash"

# The cluster, and each case's place in it

cluster_up() {
    "$TOP/contrib/cluster" up ${PREFIX:+--prefix "$PREFIX"} "$@"
}

setup_file() {
    cluster_up --nodes 4
}

teardown_file() {
    "$TOP/contrib/cluster" down
}

enter_case() {
    install -d -o 4242 -g 4242 "$WIREUP_CLUSTER/home/alice/$BATS_TEST_NUMBER"
    cd "$WIREUP_CLUSTER/home/alice/$BATS_TEST_NUMBER" || return
}

leave_case() {
    local file
    if [[ -z ${BATS_TEST_COMPLETED:-}${BATS_TEST_SKIPPED:-} ]]; then
        for file in "$BATS_TEST_TMPDIR"/*.{command,status,out,err}; do
            [[ ! -s $file ]] || tail -n 30 "$file" | cut -c1-300 | sed "s|^|${file##*/}: |"
        done | sort -s -t. -k1,1
    fi
    LIMIT=20 eventually cancel_jobs || true
    wipe
}

# Succeeds when there is none left to cancel.
cancel_jobs() {
    # shellcheck disable=SC2016
    as root sh -c 'jobs=$(squeue -h -o %A); [ -n "$jobs" ] || exit 0
        squeue -hs -o %i | grep "[0-9]$" | xargs -r scancel --quiet --signal=KILL
        scancel --quiet $jobs; exit 1'
}

setup() {
    enter_case
}

teardown() {
    leave_case
}

# Running commands

# on NODE USER COMMAND...
on() {
    "$TOP/contrib/cluster" run --on "$1" --as "$2" timeout --foreground -k 5 "$LIMIT" "${@:3}" 3>&-
}

# as USER COMMAND...
as() {
    on login "$@"
}

# record NAME COMMAND...: keeps the command's output and status. It runs as alice on the login
# node, unless it is a shell function such as "on" or "as".
record() {
    local base=$BATS_TEST_TMPDIR/$1 code=0
    shift
    echo "$*" >"$base.command"
    [[ $(type -t "$1") == function ]] || set -- as alice "$@"
    "$@" >"$base.out" 2>"$base.err" || code=$?
    echo "$code" >"$base.status"
}

# Makes the command recorded as $1 the one that the assertions look at.
recall() {
    recalled=$BATS_TEST_TMPDIR/$1
    status=$(<"$recalled.status")
    output=$(<"$recalled.out")
    stderr=$(<"$recalled.err")
}

try() {
    record last "$@"
    recall last
}

# start NAME COMMAND...
start() {
    rm -f "$BATS_TEST_TMPDIR/$1".*
    record "$@" 3>&- &
    echo $! >"$BATS_TEST_TMPDIR/$1.pid"
}

finish() {
    wait "$(<"$BATS_TEST_TMPDIR/$1.pid")"
    recall "$1"
}

running() {
    [[ ! -e $BATS_TEST_TMPDIR/$1.status ]] || fail "$1 has ended"
}

# Repeats a command until it succeeds.
eventually() {
    local deadline=$((SECONDS + LIMIT))
    until "$@" >"$BATS_TEST_TMPDIR/eventually" 2>&1; do
        ((SECONDS < deadline)) || fail "never true: $*" "$(<"$BATS_TEST_TMPDIR/eventually")" || return
        sleep 0.2
    done
}

# await NAME REGEX [COUNT]: waits until a started command has written COUNT matching lines.
await() {
    eventually written_or_ended "$@" && written "$@"
}

written() {
    (($(cat "$BATS_TEST_TMPDIR/$1".{out,err} | grep -cE -- "$2") >= ${3:-1})) ||
        fail "$1 has not written ${3:-1} of: $2"
}

written_or_ended() {
    written "$@" || ! running "$1"
}

# Prints the id of the only job that is running.
job_id() {
    as alice squeue -h -t running,suspended -o %A
}

# pids NODE REGEX: prints the processes on NODE whose command line matches.
pids() {
    # shellcheck disable=SC2016
    on "$1" root sh -c 'exec pgrep --ns $$ --nslist net -f "$0"' "^([^ ]*/)?$2"
}

# signal SIGNAL NODE REGEX
signal() {
    local ids
    ids=$(pids "$2" "$3") || fail "no $3 runs on $2" || return
    # shellcheck disable=SC2086
    as root kill -s "$1" $ids
}

# in_job SALLOC-OPTION...: holds an allocation, which the case's later sruns then use.
in_job() {
    local id
    id=$(as alice salloc --no-shell "$@" 2>&1 | sed -n 's/.*Granted job allocation //p')
    [[ $id ]] || fail "there is no allocation for $*" || return
    export SLURM_JOB_ID=$id
}

# compile NAME CC-ARGUMENT...: builds a program that is then on the users' PATH.
compile() {
    local srun
    srun=$(realpath "$(command -v srun)")
    # slurmd does not start with a SPANK plugin that was built for another Slurm.
    cc -D_GNU_SOURCE -Wall -Wextra -Werror -I"$TOP" -I"${srun%/bin/srun}/include" -o "$BIN/$1" "${@:2}"
}

# Assertions about the last command

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

exits() {
    ((status == $1)) || fail "the status is $status, not $1"
}

# Any status but success and those of the time limit.
fails() {
    ((status != 0 && status != 124)) || fail "the status is $status"
}

# prints LINE...: success, and exactly these lines on standard output, in any order.
prints() {
    exits 0 && printed "$@"
}

printed() {
    diff <(printf '%s\n' "$@" | sort) <(sort <<<"$output") >&2 || fail "the output differs"
}

# finds REGEX...: each matches some line of standard output.
finds() {
    local pattern
    for pattern; do grep -qE -- "$pattern" <<<"$output" || fail "no line matches: $pattern" || return; done
}

# each FIRST LAST TEXT: prints "RANK: TEXT" for those ranks.
each() {
    seq -f "%g: $3" "$1" "$2"
}

# says REGEX...: one of wireup's messages matches them all.
says() {
    (($(count_messages "$@") > 0)) || fail "wireup did not say: $*"
}

says_once() {
    (($(count_messages "$@") == 1)) || fail "wireup did not say exactly once: $*"
}

says_nothing() {
    (($(count_messages "$@") == 0)) || fail "wireup said too much"
}

# ended_soon_after FILE [SECONDS]: the command did not sit out some long time-out.
ended_soon_after() {
    local ended
    ended=$(stat -c %Y "$recalled.status")
    ((ended - $(stat -c %Y "$1") <= ${2:-10})) || fail "it ended over ${2:-10} s after $1 was made"
}

# was_held_after FILE: the command lasted 100 ms longer, less the tick that files' times are in.
was_held_after() {
    (($(date -r "$recalled.status" +%s%3N) - $(date -r "$1" +%s%3N) >= 90)) ||
        fail "it ended at once after $1 was made"
}

count_messages() {
    local lines=$stderr pattern
    for pattern in 'wireup: ' "$@"; do lines=$(grep -E -- "$pattern" <<<"$lines" || true); done
    grep -c . <<<"$lines" || true
}

# The daemons, and assertions about the cluster

# daemon NODE ROLE: prints the id of the only such wireupd on NODE.
daemon() {
    local ids
    ids=$(pids "$1" "wireupd $2")
    [[ $ids =~ ^[0-9]+$ ]] || fail "$1 does not have one wireupd $2, but: $ids" || return
    echo "$ids"
}

# resident PID: prints a process's resident memory in kB.
resident() {
    as root ps -o rss= -p "$1"
}

descriptors() {
    as root ls "/proc/$1/fd" | wc -l
}

# listeners NODE: prints the TCP ports and the local sockets on which NODE's wireupds listen.
listeners() {
    on "$1" root ss -Hlnp --tcp --unix | awk '/"wireupd"/ { if ($1 == "tcp") sub(/.*:/, "", $5); print $5 }' |
        sort -u
}

# firewall NODE RULE...: filters NODE's input by these nftables rules, or no longer.
firewall() {
    local rules
    printf -v rules '%s\n' "${@:2}"
    on "$1" root nft "flush ruleset; table inet test { chain input {
        type filter hook input priority 0; iif lo accept
        $rules }; }"
}

# Prints the users' processes, and their files on every node apart from the topology cache.
leftovers() {
    # shellcheck disable=SC2016
    as root sh -c '
        ps -U alice,bob -o pid=,stat=,args= | grep -v "^ *[0-9]* Z"
        for root in "" $(sed "s|.*|/proc/&/root|" "$0"/spool/*.pid); do
            find "$root/tmp/" "$root/dev/shm/" -mindepth 1 -name "wireup-topology-*" -prune -o -print
        done
        find "$0/spool" -name "*wireup*"' "$WIREUP_CLUSTER"
}

is_clean() {
    local found
    found=$(leftovers)
    [[ -z $found ]] || fail "left behind:" "$found"
}

nothing_left() {
    LIMIT=30 eventually is_clean
}

# Empties every /tmp and /dev/shm, so that one case's leftovers do not fail the next.
wipe() {
    # shellcheck disable=SC2016
    as root sh -c 'for root in "" $(sed "s|.*|/proc/&/root|" "$0"/spool/*.pid); do
        find "$root/tmp/" "$root/dev/shm/" -mindepth 1 -delete; done' "$WIREUP_CLUSTER"
}

no_node_drained() {
    [[ -z $(as alice sinfo -h -R) ]] || fail "a node is drained or down"
}
