#!/usr/bin/env bats
# shellcheck disable=SC2016
# Each way of installing that docs/install.md shows, by its own commands, from the tarball $TARBALL.
load ../cluster/helpers
load ../cluster/manual

export CFLAGS=-O0 DEB_BUILD_OPTIONS="noopt nocheck nostrip" DEB_CFLAGS_SET=-O0
export CONFIG_SITE=$STAGE/config.site

setup_file() {
    echo 'enable_dependency_tracking=no' >"$CONFIG_SITE"
}

# Starts a process in whose mount namespace changes to the system are private.
setup() {
    local dir
    scratch=$STAGE/install-$BATS_TEST_NUMBER
    install -d -o 4242 -g 4242 "$scratch"
    mkdir "$scratch/source" "$scratch/layers"
    tar -C "$scratch/source" --strip-components=1 -xf "${TARBALL:?}"
    unshare --mount sh -c 'touch "$0"; exec sleep 3600' "$scratch/ready" 3>&- &
    keeper=$!
    cd "$scratch" || return
    eventually test -e ready
    privately mount -t tmpfs tmpfs layers
    for dir in /etc /opt /usr /var/lib /var/log /var/cache; do
        privately mkdir -p "layers/upper$dir" "layers/work$dir"
        privately mount -t overlay overlay "$dir" \
            -o "lowerdir=$dir,upperdir=$scratch/layers/upper$dir,workdir=$scratch/layers/work$dir"
    done
    privately rm -f /var/lib/man-db/auto-update # or dpkg would index every man page
}

teardown() {
    if [[ -e $WIREUP_CLUSTER ]]; then leave_case; fi
    "$TOP/contrib/cluster" down
    kill "$keeper"
}

privately() {
    nsenter --target "$keeper" --mount env --chdir="$PWD" "$@"
}

commands() {
    echo 'sudo() { "$@"; }'
    blocks docs/install.md "sh $1" | grep . || fail "docs/install.md has no block $1"
}

# follow NAME: runs that block of the page as root, in the source tree.
follow() {
    local script
    script=$(commands "$1")
    privately bash -ec "cd source; $script" 2>&1 | tail -n 20
    return "${PIPESTATUS[0]}"
}

runs_main_job() {
    use_mpi openmpi
    try "$@" openmpi init world finalize
    prints "0: world of 2"
    try "$@" pmi1 init exchange=1,100 finalize
    prints "0: exchanged among 2"
}

# left DIRECTORY: prints the files with wireup in their path that the case has put there.
left() {
    privately find "layers/upper$1" -path '*wireup*' ! -type d ! -type c
}

@test "from the .deb packages, with no change to slurm.conf; purging leaves nothing" {
    follow deb
    [[ $(dpkg-deb -f source/wireup-slurm_*.deb Depends) == *"slurm-wlm-basic-plugins (<< "* ]]
    [[ $(dpkg-deb -f source/wireup_*.deb Depends) != *slurm* ]]
    privately "$TOP/contrib/cluster" up --nodes 2 --plugstack "$(</etc/slurm/plugstack.conf)"
    runs_main_job srun -N2
    try salloc -Q -N2 /usr/bin/wireup doctor
    exits 0
    try env -u SLURM_MPI_TYPE srun sh -c 'echo "${PMI_FD-no PMI}"'
    prints "no PMI"
    privately dpkg --purge wireup-slurm wireup
    [[ -z $(left /usr)$(left /etc) ]]
}

@test "from the tarball; the plugins rebuild alone, and uninstalling leaves nothing" {
    follow source
    privately rm /opt/wireup/lib/slurm/mpi_wireup.so
    follow plugins
    [[ $(left /opt) == *wireupd* ]]
    [[ -z $(left /opt | grep '\.la$' || true) ]]
    privately "$TOP/contrib/cluster" up --nodes 2 --prefix /opt/wireup \
        --plugstack "include /opt/wireup/share/wireup/wireup.conf"
    runs_main_job srun -N2 --wireup-timeout=60
    follow uninstall
    [[ -z $(left /opt) ]]
}

@test "configure refuses an old compiler, and names the one to install" {
    if source/configure CC="gcc -U__GNUC__ -D__GNUC__=15" >log 2>&1; then fail "it went on"; fi
    grep 'too old; install GCC 16' log
}

@test "from a clone, by a user, into a prefix of their own" {
    "$TOP/contrib/cluster" up --nodes 2
    rm -r source/{configure,Makefile.in,aclocal.m4,config.h.in,build-aux}
    chown -R 4242 source
    LIMIT=$((LIMIT * 8)) try bash -ec "cd source; git init -q; git add .
        git -c user.name=alice -c user.email=alice@localhost commit -qm source
        cd; git clone -q file://$scratch/source clone; cd clone; ./autogen.sh; $(commands home)"
    exits 0
    finds 'rank 0 of 1'
    runs_main_job salloc -Q -N2 "$WIREUP_CLUSTER/home/alice/wireup/bin/wireup" run --ppn 1
}

@test "from the RPMs, which claim none of Slurm's libraries; erasing leaves nothing" {
    # Debian's rpm does not know the installed packages.
    privately "$TOP/contrib/package" rpm "$TARBALL" --nodeps --define 'slurm_version 1.2.3' \
        --define 'optflags -O0' >log 2>&1 || fail "$(tail -n 20 log)"
    output=$(rpm -qp --list --requires wireup-slurm-*.rpm)
    finds '/slurm/mpi_wireup.so$' '/plugstack.conf.d/wireup.conf$' '^slurm = 1.2.3$'
    output=$(rpm -qp --list --provides wireup-[0-9]*.rpm)
    finds '/wireup/wireupd$' '^libwireup.so.0'
    [[ $output != *$'\nlibpmi'* ]]

    privately rpm --dbpath "$PWD/rpmdb" --install --nodeps wireup-{[0-9],slurm-[0-9]}*.rpm
    privately rpm --dbpath "$PWD/rpmdb" --verify --nodeps wireup wireup-slurm
    # Debian's Slurm looks for plugins elsewhere than an RPM's does.
    privately ln -s "$(rpm --eval '%{_libdir}')/slurm/mpi_wireup.so" "$(dirname /usr/lib/*/slurm-wlm/auth_munge.so)"
    privately "$TOP/contrib/cluster" up --nodes 2 --plugstack "$(</etc/slurm/plugstack.conf)"
    runs_main_job srun -N2 --wireup-timeout=60
    privately rm "$(dirname /usr/lib/*/slurm-wlm/auth_munge.so)/mpi_wireup.so"
    privately rpm --dbpath "$PWD/rpmdb" --erase --nodeps wireup-slurm wireup
    [[ -z $(left /usr)$(left /etc) ]]
}
