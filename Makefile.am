ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(top_srcdir) \
	-DWIREUP_LIBEXECDIR='"$(pkglibexecdir)"' -DWIREUP_PKGLIBDIR='"$(pkglibdir)"' \
	$(GLIB_CFLAGS) $(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(PMIX_CFLAGS) $(SLURM_CPPFLAGS)
AM_CFLAGS = -std=gnu11 $(WARN_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed

# Each folder's build.mk adds to these.
bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
pkglib_LTLIBRARIES =
pkglibexec_PROGRAMS =
CLEANFILES =
EXTRA_DIST = autogen.sh LICENSE
TESTS =

include common/build.mk
include mapping/build.mk
include plugins/build.mk
include server/build.mk
include client/build.mk
include tests/build.mk
include contrib/build.mk
include docs/build.mk
