include plugins/pmi/build.mk

# Link it with mapping/libmap.la and common/libcommon.la.
noinst_LTLIBRARIES += plugins/liballocation.la
plugins_liballocation_la_SOURCES = \
	plugins/allocation.c plugins/allocation.h \
	plugins/gridengine/allocation.c \
	plugins/local/allocation.c \
	plugins/lsf/allocation.c \
	plugins/pbs/allocation.c \
	plugins/slurm/allocation.c

noinst_LTLIBRARIES += plugins/slurm/liboptions.la
plugins_slurm_liboptions_la_SOURCES = plugins/slurm/options.c plugins/slurm/options.h

noinst_LTLIBRARIES += plugins/liblaunch.la
plugins_liblaunch_la_LIBADD = plugins/slurm/liboptions.la
plugins_liblaunch_la_SOURCES = \
	plugins/slurm/launch.c plugins/slurm/launch.h \
	plugins/slurm/programs.c

include plugins/slurm/plugins.mk
