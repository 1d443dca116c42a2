ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(top_srcdir) \
	-DWIREUP_LIBEXECDIR='"$(pkglibexecdir)"' -DWIREUP_PKGLIBDIR='"$(pkglibdir)"' \
	-DWIREUP_SLURM_PLUGINDIR='"$(slurmplugindir)"' \
	$(GLIB_CFLAGS) $(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(PMIX_CFLAGS) $(SLURM_CPPFLAGS)
AM_CFLAGS = -std=gnu23 -fno-semantic-interposition $(WARN_CFLAGS)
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

# $(call remove_from,DIRECTORY,LIBRARIES,SUFFIX) removes installed files of those libraries.
remove_from = rm -f $(foreach la,$(2),"$(DESTDIR)$(1)"/$(basename $(notdir $(la)))$(3))

# Nothing needs libtool's .la files, but without them libtool cannot uninstall the libraries.
install-exec-hook:
	$(call remove_from,$(libdir),$(lib_LTLIBRARIES),.la)
	$(call remove_from,$(pkglibdir),$(pkglib_LTLIBRARIES),.la)

install-data-hook:
	$(call remove_from,$(moduledir),$(module_LTLIBRARIES),.la)
	$(call remove_from,$(slurmplugindir),$(slurmplugin_LTLIBRARIES),.la)

uninstall-hook:
	$(call remove_from,$(libdir),$(lib_LTLIBRARIES),.so*)
	$(call remove_from,$(pkglibdir),$(pkglib_LTLIBRARIES),.so*)
	$(call remove_from,$(moduledir),$(module_LTLIBRARIES),.so)
	$(call remove_from,$(slurmplugindir),$(slurmplugin_LTLIBRARIES),.so)
	rmdir "$(DESTDIR)$(pkglibdir)" "$(DESTDIR)$(pkglibexecdir)" "$(DESTDIR)$(pkgdatadir)" \
		"$(DESTDIR)$(docdir)" 2>/dev/null || true
