noinst_LTLIBRARIES += server/liblink.la
server_liblink_la_SOURCES = \
	server/contact.c server/contact.h \
	server/door.c server/door.h \
	server/greeting.c server/greeting.h \
	server/link.c server/link.h \
	server/message.c server/message.h \
	server/node/files.c server/node/files.h \
	server/relay.c server/relay.h \
	server/rendezvous.c server/rendezvous.h \
	server/spawned.c server/spawned.h \
	server/starter/orders.c server/starter/orders.h

coordinator_sources = \
	server/coordinator/birth.c \
	server/coordinator/coordinator.c server/coordinator/coordinator.h \
	server/coordinator/exchange.c \
	server/coordinator/judge.c \
	server/coordinator/outside.c \
	server/coordinator/plan.c \
	server/coordinator/spawn.c \
	server/coordinator/survey.c \
	server/coordinator/timeline.c \
	server/coordinator/verdict.c

pkglibexec_PROGRAMS += server/wireupd
server_wireupd_SOURCES = \
	plugins/pmix/gate.c plugins/pmix/gate.h \
	plugins/pmix/port.c plugins/pmix/port.h \
	plugins/protocols.c plugins/protocols.h \
	server/broker/broker.c server/broker/broker.h \
	server/broker/serve.c \
	server/broker/service.c \
	server/broker/slots.c \
	server/broker/ties.c \
	server/child.c server/child.h \
	$(coordinator_sources) \
	server/main.c \
	server/node/attach.c \
	server/node/collect.c \
	server/node/fetch.c \
	server/node/node.c server/node/node.h \
	server/node/peers.c \
	server/node/placement.c \
	server/node/services.c \
	server/node/signals.c \
	server/node/spread.c \
	server/node/tasks.c server/node/tasks.h \
	server/node/timing.c \
	server/node/tree.c \
	server/node/waits.c \
	server/roles.h \
	server/say.c \
	server/starter/pipes.c \
	server/starter/starter.c server/starter/starter.h \
	server/starter/task.c \
	server/stub.c
server_wireupd_LDADD = server/liblink.la plugins/pmi/libserver.la plugins/liblaunch.la \
	plugins/liballocation.la mapping/libmap.la common/libengine.la common/libcommon.la
# Symbols are bound at the start, or each task that a starter forks would bind them for itself.
server_wireupd_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,now \
	-Wl,--dynamic-list=$(top_srcdir)/plugins/pmix/port.list
EXTRA_DIST += plugins/pmix/port.list

# What wireupd loads when a task needs it.
moduledir = $(pkglibexecdir)
module_LTLIBRARIES = server/topology.la server/pmix.la
module_flags = $(AM_LDFLAGS) -module -avoid-version -export-symbols-regex '^wireup_.*_module$$'

server_topology_la_SOURCES = server/node/topology.c server/node/topology.h
server_topology_la_LIBADD = mapping/libbind.la mapping/libmap.la common/libcommon.la
server_topology_la_LDFLAGS = $(module_flags)

server_pmix_la_SOURCES = \
	plugins/pmix/host/collective.c \
	plugins/pmix/host/dynamic.c \
	plugins/pmix/host/group.c \
	plugins/pmix/host/host.c plugins/pmix/host/host.h \
	plugins/pmix/host/jobdata.c \
	plugins/pmix/host/line.c plugins/pmix/host/line.h \
	plugins/pmix/host/modex.c \
	plugins/pmix/host/peek.c \
	plugins/pmix/host/fence.c \
	plugins/pmix/host/get.c \
	plugins/pmix/host/data.c plugins/pmix/host/data.h \
	plugins/pmix/host/register.c \
	plugins/pmix/host/service.c \
	plugins/pmix/host/standin.c \
	plugins/pmix/host/translate.c
server_pmix_la_LIBADD = plugins/pmix/libhandshake.la mapping/libmap.la common/libengine.la \
	common/libcommon.la $(PMIX_LIBS) $(HWLOC_LIBS)
server_pmix_la_LDFLAGS = $(module_flags)

noinst_LTLIBRARIES += plugins/pmix/libhandshake.la
plugins_pmix_libhandshake_la_SOURCES = plugins/pmix/handshake.c plugins/pmix/handshake.h
