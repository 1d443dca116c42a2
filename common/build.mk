# libbase needs libc alone, so that the Slurm plugins and the drop-in libraries can use it.
noinst_LTLIBRARIES += common/libbase.la
common_libbase_la_SOURCES = \
	common/base/error.c common/base/error.h \
	common/base/policy.c common/base/policy.h \
	common/base/store.c common/base/store.h \
	common/base/wire.c common/base/wire.h

noinst_LTLIBRARIES += common/libcommon.la
common_libcommon_la_SOURCES = \
	common/json.c common/json.h \
	common/protocol.h \
	common/select.c common/select.h
common_libcommon_la_LIBADD = common/libbase.la $(GLIB_LIBS)
