EXTRA_DIST += .clang-format .clang-tidy .shellcheckrc \
	contrib/check contrib/cluster contrib/demo contrib/hello.c contrib/install-packages \
	contrib/packages contrib/workspace.bash
dist_pkgdata_SCRIPTS = contrib/enroot/50-wireup.sh
