#!/usr/bin/env bash
# An enroot hook that gives a container the variables of its wireup task. Copy it to
# /etc/enroot/hooks.d or ~/.config/enroot/hooks.d. No mount is needed.
set -euo pipefail
[[ ${SLURM_WIREUP_ATTACHED:-} ]] || exit 0

IFS=, read -ra names <<<"${SLURM_WIREUP_ATTACHED#*:}"
# Open MPI 4.1 runs each rank alone unless it sees the last three.
for name in "${names[@]}" SLURM_WIREUP_ATTACHED SLURM_JOBID SLURM_NODELIST SLURM_STEP_ID; do
    if value=$(printenv "$name"); then
        printf '%s=%s\n' "$name" "$value"
    fi
done >>"$ENROOT_ENVIRON"
