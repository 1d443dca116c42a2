EXTRA_DIST += .clang-format .clang-tidy .shellcheckrc \
	contrib/check contrib/cluster contrib/completion.bash contrib/debian contrib/debian13 \
	contrib/demo contrib/hello.c contrib/install-packages contrib/package \
	contrib/packages contrib/wireup.spec contrib/workspace.bash
dist_pkgdata_SCRIPTS = contrib/enroot/50-wireup.sh

completiondir = $(datadir)/bash-completion/completions
completion_DATA = contrib/wireup
contrib/wireup: contrib/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@
CLEANFILES += contrib/wireup
