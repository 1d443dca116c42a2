#!/usr/bin/env bats
# What the two plugins bring into Slurm's daemons. These cases need no cluster.
load helpers

setup_file() { :; }
setup() { cd "$PREFIX/lib/slurm" || return; }
teardown() { :; }
teardown_file() { :; }

exports() {
    nm -D --defined-only --just-symbols "$1"
}

@test "both link libc alone" {
    for plugin in mpi_wireup.so spank_wireup.so; do
        # Before glibc 2.34, threads and dlopen were in libraries of their own.
        output=$(objdump -p "$plugin" | awk '$1 == "NEEDED" && $2 !~ /^(ld-linux|libpthread|libdl)/ { print $2 }')
        printed libc.so.6
    done
}

@test "the mpi plugin exports Slurm's interface and the SPANK plugin's hooks, and no more" {
    output=$(exports mpi_wireup.so | grep -vxE 'init|fini')
    printed plugin_{id,name,type,version} mpi_p_client_{prelaunch,fini} mpi_p_slurmstepd_{prefork,task} \
        mpi_p_conf_{options,set,get,get_printable} wireup_plugin_hooks
}

@test "the SPANK plugin exports only what Slurm looks up" {
    output=$(exports spank_wireup.so | grep -vE '^(slurm_spank_.*|spank_options|spank_plugin_version)$')
    printed plugin_{name,type,version}
}
