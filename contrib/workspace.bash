# Shared by demo and check: a copy of the source in a directory that the cluster's users can read.
# Building there also keeps root's files out of the checkout.
# shellcheck shell=bash

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# make_workspace NAME PURPOSE...: installs the packages, and sets $work, which holds src.
make_workspace() {
    if ((EUID != 0)); then
        echo "$1: this installs packages and starts a cluster in namespaces; run it with sudo" >&2
        exit 1
    fi
    umask 022
    "$top/contrib/install-packages" "${@:2}"
    work=$(mktemp -d "/var/tmp/wireup-$1.XXXXXX")
    chmod 755 "$work"
    mkdir "$work/src"
    list_sources | tar -C "$top" --null --ignore-failed-read -cT - | tar -C "$work/src" -xm --no-same-owner
    [[ ! -e $work/src/config.status ]] || make -sC "$work/src" distclean
}

list_sources() {
    if [[ -e $top/.git ]] && command -v git >/dev/null; then
        git -C "$top" ls-files -z --cached --others --exclude-standard
    else
        find "$top" -mindepth 1 -name .git -prune -o -type d -exec test -e {}/config.status \; -prune -o \
            ! -type d -printf '%P\0'
    fi
}

# configure_in NAME OPTION...: enters the new build directory $work/NAME.
configure_in() {
    mkdir "$work/$1" && cd "$work/$1" && ../src/configure -q --prefix="$work/prefix" "${@:2}"
}
