# Bash completion for wireup. Commands and options are read from its help, so none can be missing.
# shellcheck shell=bash

_wireup_commands() {
    "$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Prints the words that may follow an option, if they are few.
_wireup_values() {
    case $1 in
    --map-by) echo slot node hwthread core l1cache l2cache l3cache numa package gpu nic ppr: ;;
    --bind-to) echo none hwthread core l1cache l2cache l3cache numa package ;;
    --rank-by) echo slot node fill span ;;
    --format) echo table svg json vector explicit rankfile slurm-hostfile ;;
    --protocols) echo pmi1 pmi2 pmix ;;
    --on-failure) echo abort notify ;;
    --remote) echo slurm pbs lsf gridengine ssh ;;
    esac
}

_wireup() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words
    # Bash makes the = of --option=value a word of its own.
    [[ $word != = ]] || word=
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        words="$(_wireup_commands "$1") --help --version"
    elif [[ $word == -* ]]; then
        words=$("$1" help "${COMP_WORDS[1]}" 2>/dev/null | sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p')
    elif [[ $COMP_CWORD:$before == 2:help ]]; then
        words=$(_wireup_commands "$1")
    elif [[ $COMP_CWORD:$before == 2:kv ]]; then
        words="put get list fence"
    else
        words=$(_wireup_values "$before")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _wireup wireup
