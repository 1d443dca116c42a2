# libbase needs libc alone, so that the Slurm plugins and the drop-in libraries can use it.
noinst_LTLIBRARIES += common/libbase.la
common_libbase_la_SOURCES = \
	common/base/attach.c common/base/attach.h \
	common/base/daemon.c common/base/daemon.h \
	common/base/error.c common/base/error.h \
	common/base/handoff.c common/base/handoff.h \
	common/base/launch.c common/base/launch.h \
	common/base/net.c common/base/net.h \
	common/base/policy.c common/base/policy.h \
	common/base/settings.c common/base/settings.h \
	common/base/squeeze.c common/base/squeeze.h \
	common/base/store.c common/base/store.h \
	common/base/wire.c common/base/wire.h

noinst_LTLIBRARIES += common/libcommon.la
common_libcommon_la_SOURCES = \
	common/armor.c common/armor.h \
	common/json.c common/json.h \
	common/launcher.c common/launcher.h \
	common/protocol.h \
	common/run.h \
	common/scheduler.h \
	common/select.c common/select.h \
	common/words.c common/words.h
common_libcommon_la_LIBADD = common/libbase.la $(GLIB_LIBS)

# The engines and the event loop, for daemons.
noinst_LTLIBRARIES += common/libengine.la
common_libengine_la_SOURCES = \
	common/fence.c common/fence.h \
	common/key.c common/key.h \
	common/loop.c common/loop.h \
	common/module.c common/module.h \
	common/names.c common/names.h \
	common/process.c common/process.h \
	common/stream.c common/stream.h \
	common/terms.h
common_libengine_la_LIBADD = $(EVENT_LIBS) $(GLIB_LIBS) -ldl

# What wireup doctor shares with the schedulers' checks.
noinst_LTLIBRARIES += common/libdoctor.la
common_libdoctor_la_SOURCES = common/findings.c common/findings.h common/trial.c common/trial.h
