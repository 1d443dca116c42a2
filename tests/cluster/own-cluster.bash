# Loaded in place of helpers by files whose cases each start a cluster, with own_cluster.
# shellcheck shell=bash
load helpers

setup_file() { :; }

setup() { :; }

teardown() {
    leave_case
    "$TOP/contrib/cluster" down
}

own_cluster() {
    cluster_up "$@"
    enter_case
}
