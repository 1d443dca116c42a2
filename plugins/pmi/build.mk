noinst_LTLIBRARIES += plugins/pmi/libserver.la
plugins_pmi_libserver_la_SOURCES = \
	plugins/pmi/collective.c \
	plugins/pmi/dynamic.c \
	plugins/pmi/engine.h \
	plugins/pmi/keys.c \
	plugins/pmi/kvs.c plugins/pmi/kvs.h \
	plugins/pmi/record.c plugins/pmi/record.h \
	plugins/pmi/request.c \
	plugins/pmi/server.c plugins/pmi/server.h \
	plugins/pmi/sizes.h

# The client needs libc alone, beside common/libbase.la.
noinst_LTLIBRARIES += plugins/pmi/libclient.la
plugins_pmi_libclient_la_SOURCES = \
	plugins/pmi/channel.c plugins/pmi/channel.h \
	plugins/pmi/client.c plugins/pmi/client.h \
	plugins/pmi/client_dynamic.c \
	plugins/pmi/client_keys.c

pkglib_LTLIBRARIES += plugins/pmi/dropin/libpmi.la plugins/pmi/dropin/libpmi2.la
dropin_sources = plugins/pmi/dropin/session.c plugins/pmi/dropin/session.h
dropin_libraries = plugins/pmi/libclient.la common/libbase.la
dropin_flags = $(AM_LDFLAGS) -version-info 0:0:0 -export-symbols-regex '^PMI[2X]?_'
plugins_pmi_dropin_libpmi_la_SOURCES = $(dropin_sources) \
	plugins/pmi/dropin/libpmi.c plugins/pmi/dropin/libpmi.h
plugins_pmi_dropin_libpmi_la_LIBADD = $(dropin_libraries)
plugins_pmi_dropin_libpmi_la_LDFLAGS = $(dropin_flags)
plugins_pmi_dropin_libpmi2_la_SOURCES = $(dropin_sources) plugins/pmi/dropin/libpmi2.c
plugins_pmi_dropin_libpmi2_la_LIBADD = $(dropin_libraries)
plugins_pmi_dropin_libpmi2_la_LDFLAGS = $(dropin_flags)
