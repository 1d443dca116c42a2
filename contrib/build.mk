EXTRA_DIST += .clang-format .shellcheckrc contrib/cluster
