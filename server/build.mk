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
	server/node/hardware.c \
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
	server/node/will.c \
	server/roles.h \
	server/say.c \
	server/search.c \
	server/starter/pipes.c \
	server/starter/starter.c server/starter/starter.h \
	server/starter/task.c \
	server/stub.c
server_wireupd_LDADD = server/liblink.la plugins/pmi/libserver.la plugins/pmix/libserver.la \
	plugins/liblaunch.la plugins/liballocation.la mapping/libmap.la common/libengine.la common/libcommon.la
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
	plugins/pmix/host/buffer.c \
	plugins/pmix/host/collective.c \
	plugins/pmix/host/dynamic.c \
	plugins/pmix/host/group.c \
	plugins/pmix/host/host.c plugins/pmix/host/host.h \
	plugins/pmix/host/modex.c \
	plugins/pmix/host/register.c \
	plugins/pmix/host/service.c \
	plugins/pmix/host/translate.c
server_pmix_la_LIBADD = plugins/pmix/libterms.la mapping/libmap.la common/libcommon.la $(PMIX_LIBS)
server_pmix_la_LDFLAGS = $(module_flags)

noinst_LTLIBRARIES += plugins/pmix/libterms.la plugins/pmix/libserver.la
plugins_pmix_libterms_la_SOURCES = \
	plugins/pmix/server/codec.c plugins/pmix/server/codec.h \
	plugins/pmix/server/describe.c \
	plugins/pmix/server/terms.c plugins/pmix/server/server.h
plugins_pmix_libserver_la_SOURCES = \
	plugins/pmix/gate.c plugins/pmix/gate.h \
	plugins/pmix/port.c plugins/pmix/port.h \
	plugins/pmix/server/data.c plugins/pmix/server/data.h \
	plugins/pmix/server/fence.c \
	plugins/pmix/server/get.c \
	plugins/pmix/server/handshake.c plugins/pmix/server/handshake.h \
	plugins/pmix/server/library.c plugins/pmix/server/library.h \
	plugins/pmix/server/line.c plugins/pmix/server/line.h \
	plugins/pmix/server/peek.c \
	plugins/pmix/server/standin.c \
	plugins/pmix/server/wanted.c
plugins_pmix_libserver_la_LIBADD = plugins/pmix/libterms.la
