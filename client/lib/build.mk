# The wireup command links this convenience library, and so needs no installed libwireup.
noinst_LTLIBRARIES += client/libcore.la
client_libcore_la_SOURCES = \
	client/lib/cache.c client/lib/cache.h \
	client/lib/connect.c \
	client/lib/db.c client/lib/db.h \
	client/lib/discovery.c client/lib/discovery.h \
	client/lib/dynamic.c client/lib/dynamic.h \
	client/lib/fence.c client/lib/fence.h \
	client/lib/handle.c client/lib/handle.h \
	client/lib/jobmap.c client/lib/jobmap.h \
	client/lib/journal.c client/lib/journal.h \
	client/lib/lineage.c client/lib/lineage.h \
	client/lib/log.c \
	client/lib/patience.c client/lib/patience.h \
	client/lib/port.c \
	client/lib/status.c client/lib/status.h \
	client/lib/value.c client/lib/value.h \
	plugins/flux/discovery.c \
	plugins/gridengine/discovery.c \
	plugins/hydra/discovery.c \
	plugins/local/db.c plugins/local/discovery.c plugins/local/processes.c \
	plugins/lsf/discovery.c \
	plugins/openmpi/discovery.c \
	plugins/pbs/discovery.c \
	plugins/pmi/db.c plugins/pmi/discovery.c plugins/pmi/processes.c \
	plugins/pmi/link.c plugins/pmi/link.h \
	plugins/pmix/db.c plugins/pmix/discovery.c plugins/pmix/processes.c \
	plugins/pmix/link.c plugins/pmix/link.h \
	plugins/slurm/discovery.c

# What libcore needs; convenience libraries are not nested, so that none is linked twice.
core_libs = client/libcore.la plugins/pmi/libclient.la mapping/libmap.la common/libcommon.la \
	-ldl -lpthread

lib_LTLIBRARIES += client/libwireup.la
include_HEADERS = client/wireup.h
client_libwireup_la_SOURCES =
client_libwireup_la_LIBADD = $(core_libs)
client_libwireup_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/client/wireup.map
EXTRA_client_libwireup_la_DEPENDENCIES = client/wireup.map
EXTRA_DIST += client/wireup.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = client/wireup.pc
