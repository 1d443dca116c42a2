# Slurm's own symbols stay undefined: the program that loads a plugin has them.
if WITH_SLURM
slurmplugin_LTLIBRARIES = plugins/slurm/mpi_wireup.la plugins/slurm/spank_wireup.la
pkgdata_DATA = plugins/slurm/wireup.conf
endif
slurmplugin_flags = $(AM_LDFLAGS) -module -avoid-version

plugins_slurm_mpi_wireup_la_SOURCES = plugins/slurm/hooks.h plugins/slurm/mpi.c \
	plugins/slurm/placement.c plugins/slurm/placement.h
plugins_slurm_mpi_wireup_la_LIBADD = plugins/slurm/liboptions.la common/libbase.la
plugins_slurm_mpi_wireup_la_LDFLAGS = $(slurmplugin_flags) \
	-export-symbols-regex '^(plugin_(name|type|version|id)$$|mpi_p_|wireup_plugin_hooks)'

plugins_slurm_spank_wireup_la_SOURCES = plugins/slurm/hooks.h plugins/slurm/spank.c
plugins_slurm_spank_wireup_la_LIBADD = common/libbase.la -ldl
plugins_slurm_spank_wireup_la_LDFLAGS = $(slurmplugin_flags) \
	-export-symbols-regex '^(plugin_(name|type|version)$$|slurm_spank_|spank_plugin_version)'

# For plugstack.conf.d.
plugins/slurm/wireup.conf: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' \
		'# Site settings follow the path, as NAME=VALUE: see spank_wireup(8).' \
		'optional $(slurmplugindir)/spank_wireup.so' >$@
CLEANFILES += plugins/slurm/wireup.conf

# All that a new Slurm needs. A package manager keeps the headers' old times, so make cannot tell
# that they have changed.
.PHONY: install-plugins
install-plugins:
	rm -f $(plugins_slurm_mpi_wireup_la_OBJECTS) $(plugins_slurm_spank_wireup_la_OBJECTS)
	$(MAKE) $(AM_MAKEFLAGS) $(slurmplugin_LTLIBRARIES)
	$(MKDIR_P) "$(DESTDIR)$(slurmplugindir)"
	$(LIBTOOL) --quiet --mode=install $(INSTALL) $(slurmplugin_LTLIBRARIES) "$(DESTDIR)$(slurmplugindir)"
	$(call remove_from,$(slurmplugindir),$(slurmplugin_LTLIBRARIES),.la)
