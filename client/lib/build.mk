# The wireup command links this convenience library, and so needs no installed libwireup.
noinst_LTLIBRARIES += client/libcore.la
client_libcore_la_SOURCES = \
	client/lib/connect.c \
	client/lib/db.c client/lib/db.h \
	client/lib/discovery.c client/lib/discovery.h \
	client/lib/dynamic.c client/lib/dynamic.h \
	client/lib/fence.c client/lib/fence.h \
	client/lib/handle.c client/lib/handle.h \
	client/lib/jobmap.c client/lib/jobmap.h \
	client/lib/log.c \
	client/lib/port.c \
	common/lib/cache.c common/lib/cache.h \
	common/lib/db.c common/lib/db.h \
	common/lib/discovery.c common/lib/discovery.h \
	common/lib/dynamic.h \
	common/lib/journal.c common/lib/journal.h \
	common/lib/lineage.c common/lib/lineage.h \
	common/lib/patience.c common/lib/patience.h \
	common/lib/status.c common/lib/status.h \
	common/lib/value.c common/lib/value.h \
	plugins/library.c plugins/library.h \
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
include_HEADERS = common/wireup.h
client_libwireup_la_SOURCES =
client_libwireup_la_LIBADD = $(core_libs)
client_libwireup_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/client/wireup.map
EXTRA_client_libwireup_la_DEPENDENCIES = client/wireup.map
EXTRA_DIST += client/wireup.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = client/wireup.pc
