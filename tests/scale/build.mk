check_PROGRAMS += tests/scale/simulate tests/scale/swarm
TESTS += tests/scale/run
EXTRA_DIST += tests/scale/run

# network.c defines all that link.c, door.c and loop.c do, so the libraries' own are left out.
tests_scale_simulate_SOURCES = \
	$(coordinator_sources) \
	server/child.c \
	server/node/collect.c \
	server/node/peers.c \
	server/node/spread.c \
	server/node/timing.c \
	server/node/tree.c \
	server/node/waits.c \
	server/say.c \
	tests/scale/network.c tests/scale/network.h \
	tests/scale/simulate.c
tests_scale_simulate_LDADD = $(server_wireupd_LDADD)

# It starts the wireupd of the build tree.
tests_scale_swarm_SOURCES = common/base/attach.c common/base/launch.c tests/scale/swarm.c
tests_scale_swarm_CPPFLAGS = $(AM_CPPFLAGS) -UWIREUP_LIBEXECDIR \
	-DWIREUP_LIBEXECDIR='"$(abs_top_builddir)/server"'
tests_scale_swarm_LDADD = plugins/pmi/libclient.la common/libcommon.la
EXTRA_tests_scale_swarm_DEPENDENCIES = server/wireupd
