# Stand-ins for the files of other releases, and a way to give them to one host.
# shellcheck shell=bash

VERSION=$("$PREFIX/bin/wireup" --version | cut -d' ' -f2)
OTHER_VERSION=${VERSION//[0-9]/9}

# other_wireup FILE: prints the path of a copy of an installed file that has another version.
other_wireup() {
    local copy=$STAGE/$BASHPID.${1##*/}
    sed -E "s/([ \x00])${VERSION//./\\.}([ ,\x00])/\1$OTHER_VERSION\2/g" "$PREFIX/$1" |
        install /dev/stdin "$copy"
    echo "$copy"
}

# other_slurm mpi|spank: prints the path of that plugin, as if built for Slurm 21.08.8.
other_slurm() {
    local dir=$STAGE/$BASHPID
    mkdir "$dir"
    printf '%s\n' '#include <slurm/slurm.h>' '#undef SLURM_VERSION_NUMBER' \
        '#define SLURM_VERSION_NUMBER 0x150808' >"$dir/old.h"
    cc -shared -fPIC -D_GNU_SOURCE -DPACKAGE_VERSION="\"$VERSION\"" -DWIREUP_LIBEXECDIR='""' -I"$TOP" \
        -include "$dir/old.h" -o "$dir/$1_wireup.so" "$TOP/plugins/slurm/$1.c" "$TOP"/common/base/*.c
    echo "$dir/$1_wireup.so"
}

# cover HOST FILE COPY: from now on, HOST alone sees COPY in place of an installed file.
cover() {
    on "$1" root mount --bind "$3" "$PREFIX/$2"
}
