#!/usr/bin/env bats
# shellcheck disable=SC2016
# The manual tells the truth: its commands run, and it names what the product has.
load helpers
load manual

setup_file() {
    cluster_up --nodes 4
    mpicc.openmpi -o "$BIN/manual-hello" "$TOP/contrib/hello.c"
}

settings() {
    sed -n 's/^ *\[SETTING_[A-Z_]*\] = {"\([a-z-]*\)".*/\1/p' "$TOP/common/base/settings.c"
}

# offered WORD...: prints what bash offers for the last word.
offered() {
    PATH=$PREFIX/bin:$PATH bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _wireup wireup; printf "%s\n" "${COMPREPLY[@]}"' \
        "$PREFIX/share/bash-completion/completions/wireup" wireup "$@"
}

# names FILE WORD...
names() {
    local word
    (($# > 5)) || fail "the list for $1 is too short to be right" || return
    for word in "${@:2}"; do
        grep -qwF -- "$word" < <(sed 's/\\-/-/g' "$TOP/$1") || fail "$1 does not name $word" || return
    done
}

@test "the commands on every page succeed" {
    use_mpi openmpi
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_RUN_PATH=$PREFIX/lib
    PATH=$(dirname "$(command -v srun)"):/usr/bin:$PATH # Debian's python3 has mpi4py
    unset SLURM_MPI_TYPE
    for page in "$TOP"/README.md "$TOP"/docs/*.md; do
        page=${page#"$TOP/"}
        install -d -o 4242 "${page##*/}"
        cd "${page##*/}"
        blocks "$page" 'sh|console' >commands
        blocks "$page" c | sed -n '1,/^}/p' >example.c
        blocks "$page" python | awk '/^# [a-z]+\.py$/ { file = $2 } file { print >file }'
        while read -r program; do
            ln -s "$BIN/manual-hello" "$program"
        done < <(grep -oP ' \K\./[a-z0-9-]+(?= |$)' commands | sort -u)
        LIMIT=$((LIMIT * 2)) try bash -ex -o pipefail commands </dev/null
        exits 0 || fail "in $page"
        enter_case
    done
}

@test "each setting is in the manual, the man pages and the completion" {
    mapfile -t all < <(settings)
    for page in docs/{settings.md,wireup.1,wireup.7,spank_wireup.8}; do names "$page" "${all[@]}"; done
    output=$(offered run --)
    finds "${all[@]/#/^--}"
}

@test "each command is in the man page, and has help with an example" {
    mapfile -t all < <(offered '' | grep -v ^-)
    names docs/wireup.1 "${all[@]/#/wireup }"
    for command in "${all[@]}"; do
        output=$("$PREFIX/bin/wireup" help "$command")
        finds '^Examples?:' "^  .*wireup $command"
    done
}

@test "completion offers commands, options and values" {
    [[ $(offered doc) == doctor && $(offered help wh) == whoami && $(offered kv f) == fence ]]
    [[ $(offered map --hostf) == --hostfile && $(offered run --bind-to = nu) == numa ]]
}

@test "each message in troubleshooting.md is one that wireup has" {
    cat "$TOP"/{common/base,common,server,server/*,plugins/*}/*.c | tr -d '\n' | sed 's/" *"//g' >source
    sed -n 's/^| `\([^`]*\)` |.*/\1/p' "$TOP/docs/troubleshooting.md" | sed 's/\.\.\./\n/g' >parts
    [[ -s parts ]]
    while read -r part; do
        grep -qF -- "$part" source || fail "wireup never says: $part"
    done <parts
}

@test "every link between pages leads to a file" {
    for page in "$TOP"/README.md "$TOP"/docs/*.md; do
        while read -r target; do
            [[ -e ${page%/*}/$target ]] || fail "$page links to $target"
        done < <(grep -oP '\]\((?!https?:)\K[^)#]+' "$page")
    done
}
