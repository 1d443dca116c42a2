#!/usr/bin/env bats
# A short soak. For the long one: sudo LAUNCHES=500 tests/cluster/run --prefix DIR soak
load helpers

@test "launches in a row leave no hang, wrong status or leftover" {
    launches=${LAUNCHES:-30}
    install "$TOP/tests/cluster/soak" .
    LIMIT=$((LIMIT + 10 * launches)) try salloc -Q -N4 --exclusive ./soak "$launches"
    prints "$launches launches"
    nothing_left
    no_node_drained
}
