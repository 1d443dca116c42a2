#!/usr/bin/env bats
# libwireup, `wireup whoami` and `wireup kv`, under wireup and under other launchers.
# shellcheck disable=SC2016,SC2030,SC2031,SC2046,SC2154

load helpers

setup_file() {
    cluster_up --nodes 3
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_RUN_PATH=$PREFIX/lib
    compile conformance "$TOP/tests/library/conformance.c" -g -pthread \
        $(pkg-config --cflags --libs wireup)
}

# conforms SIZE PLUGIN LEVEL LAUNCHER...
conforms() {
    try "${@:4}" conformance "$1" "$2" ${3:+"$3"}
    prints $(yes ok | head -n "$1")
}

in_allocation() {
    as alice salloc -Q -N2 --ntasks-per-node=8 "$@"
}

# Builds the first whole C program on a page of the manual.
compile_example() {
    awk '/^```/ { if (found) exit; next } /^#include/ { found = 1 } found' "$TOP/$1" >example.c
    compile example example.c $(pkg-config --cflags --libs wireup)
}

# Leaves "RANK/SIZE PLUGIN" of each line that `wireup whoami` has printed.
identities() {
    output=$(sed -E 's/.*rank ([0-9]+) of ([0-9]+).*\((.*)\)$/\1\/\2 \3/' <<<"$output")
}

@test "conformance: alone" {
    conforms 1 singleton '' env
}

@test "conformance: wireup, over PMIx" {
    conforms 3 pmix connect in_allocation srun -n3 -m cyclic
    nothing_left
}

@test "conformance: wireup, over PMI" {
    WIREUP_DISCOVERY=pmi1 conforms 3 pmi1 connect in_allocation srun -n3 -m cyclic
    WIREUP_DB=pmi conforms 3 pmix spawn in_allocation srun -n3
}

@test "the map has every rank's app, even if the programs are interleaved" {
    cat >apps.c <<'C'
#include <stdio.h>
#include <wireup.h>
int main(void)
{
    const wireup_map_t *map;
    wireup_value_t app;
    wireup_t *w;
    if (wireup_init(0, &w) || wireup_map(w, &map))
        return 1;
    for (int rank = 0; rank < wireup_size(w) && wireup_rank(w) == 0; rank++)
        if (!wireup_fetch(w, wireup_peer(rank), "pmix.appnum", WIREUP_UINT, &app))
            printf("%d: %d %d\n", rank, wireup_map_app_of(map, rank), (int)app.as.u);
    return wireup_finalize(w);
}
C
    compile apps apps.c $(pkg-config --cflags --libs wireup)
    printf '%s\n' '0,2 apps' '1,3 apps' >programs
    try srun -N2 --ntasks-per-node=2 --multi-prog programs
    prints {0,2}": 0 0" {1,3}": 1 1"
}

@test "conformance: wireup, a heterogeneous step" {
    try srun -N1 -n2 conformance 5 pmix names : -N2 -n3 conformance 5 pmix names
    prints ok ok ok ok ok
}

@test "conformance: wireup, offering one protocol" {
    conforms 3 pmi2 names srun -N2 -n3 --wireup-protocols=pmi2
}

@test "conformance: Slurm's pmix" {
    conforms 4 pmix '' srun --mpi=pmix -N2 -n4 -m cyclic
}

@test "conformance: Slurm's pmi2" {
    conforms 4 pmi1 names srun --mpi=pmi2 -N2 -n4 -m cyclic
    WIREUP_DISCOVERY=pmi2 conforms 3 pmi2 names srun --mpi=pmi2 -N2 -n3
}

@test "conformance: Hydra" {
    conforms 4 pmi1 names in_allocation mpiexec.hydra -n 4 -ppn 2
    # Hydra 4.2 fails an assertion of its own when it answers over PMI-2.
    [[ $(mpiexec.hydra --version) == *" 4.2."* ]] ||
        WIREUP_DISCOVERY=pmi2 conforms 3 pmi2 names mpiexec.hydra -n 3
    conforms 3 pmi1 spawn mpiexec.hydra -n 3
}

@test "conformance: the newest Hydra" {
    [[ $(mpis mpich5) ]] || skip "MPICH 5 is not installed"
    WIREUP_DISCOVERY=pmi2 conforms 3 pmi2 spawn "$MPI_ROOT/mpich5/bin/mpiexec" -n 3
    conforms 3 pmi1 spawn "$MPI_ROOT/mpich5/bin/mpiexec" -n 3
}

@test "conformance: mpirun" {
    conforms 3 pmix connect mpirun.openmpi --oversubscribe -n 3
    conforms 4 pmix connect in_allocation mpirun.openmpi --map-by node --bind-to none -n 4
}

@test "conformance: the newest mpirun" {
    [[ $(mpis ompi5) ]] || skip "Open MPI 5 is not installed"
    conforms 3 pmix connect "$MPI_ROOT/ompi5/bin/mpirun" --oversubscribe -n 3
}

@test "three steps connect to each other, and part in any order" {
    local plugin
    compile triangle "$TOP/tests/library/triangle.c" $(pkg-config --cflags --libs wireup)
    for plugin in pmix pmi1; do
        WIREUP_DISCOVERY=$plugin try in_allocation sh -c \
            'for job in 0 1 2; do srun --overlap -N2 -n2 triangle $job & done; wait'
        prints ok ok ok ok ok ok
    done
}

@test "valgrind finds nothing" {
    export VALGRIND_OPTS="-q --error-exitcode=9 --leak-check=full"
    conforms 1 singleton '' valgrind
    conforms 2 pmi1 names mpiexec.hydra -n 2 valgrind
    conforms 2 pmix names srun -n2 valgrind --num-callers=40 \
        --suppressions="$TOP/tests/library/libpmix.supp"
}

@test "ThreadSanitizer finds nothing" {
    (cd "$TOP" && compile conformance-tsan -fsanitize=thread -g -Icommon -pthread \
        -DWIREUP_PMIX_LIBDIR="\"$(pkg-config --variable=libdir pmix)\"" \
        tests/library/conformance.c $(grep -o '[a-z/]*\.c\b' client/lib/build.mk) \
        plugins/pmi/{channel,client*}.c mapping/{hostlist,layout,map,ranges,vector}.c \
        common/{json,select,words}.c common/base/{error,squeeze,store,wire}.c \
        $(pkg-config --cflags pmix) $(pkg-config --cflags --libs glib-2.0) -ldl)
    # GLib and libpmix are not instrumented, so their own locks cannot be seen.
    export G_SLICE=always-malloc TSAN_OPTIONS=ignore_noninstrumented_modules=1
    # libpmix 5 would map its store where the sanitizer keeps its own memory.
    PMIX_MCA_gds='hash' try srun --mpi=pmix -N2 -n2 setarch -R conformance-tsan 2 pmix
    prints ok ok
    try mpiexec.hydra -n 2 setarch -R conformance-tsan 2 pmi1 names
    prints ok ok
}

@test "the library exports what its header declares and its manual lists" {
    local exported symbol
    exported=$(nm -D --defined-only "$PREFIX/lib/libwireup.so" | awk '$2 != "A" { print $3 }' | cut -d@ -f1)
    diff <(sort <<<"$exported") <(grep -E '^[a-z]' "$PREFIX/include/wireup.h" |
        grep -v '^static' | grep -oP 'wireup_\w+(?=\()' | sort)
    for symbol in $exported; do
        grep -qw "$symbol" "$PREFIX/share/man/man3/wireup.3" || fail "wireup(3) lacks $symbol"
    done
    [[ $(ldd "$PREFIX/lib/libwireup.so" "$PREFIX/bin/wireup") != *libpmix* ]]
}

@test "the documented example is short, builds with pkg-config and runs" {
    local page
    for page in docs/library.md $(cd "$TOP" && grep -ls '<wireup.h>' README.md); do
        compile_example "$page"
        (($(wc -l <example.c) <= 25))
        try srun -N2 -n2 example
        prints "rank 0: my neighbour is on n2" "rank 1: my neighbour is on n1"
    done
}

@test "the header serves C99, and C++" {
    echo '#include <wireup.h>' >only.c
    for language in "c -std=c99" "c++ -std=c++11"; do
        # shellcheck disable=SC2046,SC2086
        cc -x $language -pedantic-errors -fsyntax-only $(pkg-config --cflags wireup) only.c
    done
}

@test "a process uses libwireup beside its MPI" {
    local mpi
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -I"$TOP" -o "$BIN/beside-$mpi" "$TOP/tests/library/beside.c" \
            $(pkg-config --cflags --libs wireup) -Wl,-rpath,"$PREFIX/lib"
        use_mpi "$mpi"
        try srun -n2 "beside-$mpi"
        prints ok ok
    done
    try mpiexec.hydra -n 2 beside-mpich
    prints ok ok
    try srun --mpi=pmix -n2 beside-openmpi
    prints ok ok
}

@test "whoami: the tasks of a heterogeneous step, with and without a server" {
    local mpi
    for mpi in wireup none; do
        try srun --mpi=$mpi -N1 -n1 wireup whoami --json : -N1 -n2 wireup whoami --json
        output=$(sed -E 's/.*"rank":(.*),"plugin".*/\1/; s/"[a-z_]*"://g' <<<"$output")
        prints 0,0,3,0,0,0 1,0,3,0,1,1 2,0,3,1,1,1
    done
}

@test "whoami: a batch script is no task, even if a task has submitted it" {
    try srun --mpi=pmix -n1 sbatch -Q -W -n2 -o out --wrap 'wireup whoami'
    grep -q 'rank 0 of 1.*(singleton)' out
}

@test "whoami: the inner launcher wins" {
    local outer
    # Hydra can fail to pass the end of stdin to a job that has ended, so it gets no end.
    mkfifo -m 666 silence
    local hydra=(sh -c 'exec mpiexec.hydra -launcher fork -hosts localhost -n 2 "$@" <>silence' -)
    for outer in wireup pmix pmi2; do
        try in_allocation srun --mpi=$outer -N1 -n1 "${hydra[@]}" wireup whoami
        identities && prints "0/2 pmi1" "1/2 pmi1"
        try in_allocation srun --mpi=$outer -N1 -n1 srun --mpi=none --overlap -N2 -n2 wireup whoami
        identities && prints "0/2 slurm" "1/2 slurm"
    done
    try in_allocation mpirun.openmpi -n 1 srun --mpi=none --overlap -N2 -n2 wireup whoami
    identities && prints "0/2 slurm" "1/2 slurm"
    try mpirun.openmpi -n 1 "${hydra[@]}" bash -c 'exec {PMI_FD}>&- wireup whoami'
    identities && prints "0/2 hydra" "1/2 hydra"
}

@test "kv: a script's ranks swap values" {
    local launcher
    cat >script <<'END'
set -e
wireup kv put addr stale
wireup kv put addr "on $(hostname)"
wireup kv put --node near -5
printf 'a\0b' | wireup kv put raw
wireup kv fence
wireup kv get --rank 1 addr
wireup kv get --rank 0 raw | od -An -c | tr -d ' '
wireup kv list 'n*'
END
    for launcher in --mpi=wireup --wireup-protocols=pmi1 --mpi=pmix; do
        try srun "$launcher" -N2 -n2 sh script
        prints "on n2" "on n2" 'a\0b' 'a\0b' $'0\tnear\t-5' $'1\tnear\t-5'
    done
}

@test "kv: a rank's commands may run at once" {
    local launcher
    cat >script <<'END'
for key in a b c d e f; do wireup kv put "$key" "$key" & done
wait
wireup kv get a | wireup kv put g
wireup kv fence
wireup kv list | wc -l
END
    for launcher in --mpi=wireup --wireup-protocols=pmi1 --mpi=pmix; do
        try srun "$launcher" -N1 -n2 sh script
        prints 14 14
    done
}

@test "whoami: a starter inside a task wins over the task's servers" {
    try srun -n1 sh -c 'WIREUP_RANK=2 WIREUP_SIZE=4 wireup whoami; :'
    finds 'rank 2 of 4.*starter'
}

@test "kv: a script and a program share keys and fences" {
    compile_example docs/library.md
    try srun -N1 -n2 sh -c '[ $SLURM_PROCID = 0 ] && exec example
        wireup kv put host afar; wireup kv fence; wireup kv get --rank 0 host'
    prints "rank 0: my neighbour is on afar" n1
}

@test "kv: a fence waits for a rank whose earlier commands come and go" {
    local launcher
    cat >script <<'END'
set -e
for round in 1 2 3; do
    wireup kv put "a$round" x
    wireup kv put "b$round" x
    wireup kv fence
    test "$(wireup kv list "?$round" | wc -l)" = 10
done
END
    for launcher in "srun -N2" "srun -N1" "srun --mpi=pmix -N2" "mpirun.openmpi --oversubscribe"; do
        # shellcheck disable=SC2086
        try $launcher -n 5 sh script
        exits 0
    done
}

@test "kv: mistakes are explained" {
    try srun --mpi=none -n2 wireup kv fence
    fails && [[ $stderr == *"rank 1 of 2, but the launcher offers neither PMIx nor PMI"* ]]
    try srun -n1 wireup kv get nothing
    exits 1 && [[ $stderr == *"rank 0 has no key 'nothing'"* ]]
    try wireup kv put a b
    exits 1 && [[ $stderr == *"no server to keep the value"* ]]
    try wireup kv put --rank 1 a b
    exits 2 && [[ $stderr == *"usage: wireup kv put"* ]]
}

@test "the log goes through the PMIx server, or to stderr" {
    printf '%s\n' '#include <wireup.h>' 'int main(void) { wireup_t *w;' \
        'return wireup_init(0, &w) || wireup_add_log(w, "rows", 0, 0) || wireup_finalize(w); }' >log.c
    compile log log.c $(pkg-config --cflags --libs wireup)
    for launcher in "srun -n2" "srun --mpi=pmix -n2" "mpirun.openmpi --oversubscribe -n 2"; do
        # shellcheck disable=SC2086
        try $launcher log
        exits 0
        (($(grep -c '^{"table":"rows",.*}$' <<<"$stderr") == 2)) || fail "$launcher"
    done
}
