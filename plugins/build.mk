include plugins/pmi/build.mk

# Link it with mapping/libmap.la and common/libcommon.la.
noinst_LTLIBRARIES += plugins/liballocation.la
plugins_liballocation_la_SOURCES = \
	plugins/allocation.c plugins/allocation.h \
	plugins/gridengine/allocation.c \
	plugins/local/allocation.c \
	plugins/lsf/allocation.c \
	plugins/pbs/allocation.c \
	plugins/slurm/allocation.c plugins/slurm/ids.h

noinst_LTLIBRARIES += plugins/slurm/liboptions.la
plugins_slurm_liboptions_la_SOURCES = plugins/slurm/options.c plugins/slurm/options.h

noinst_LTLIBRARIES += plugins/liblaunch.la
plugins_liblaunch_la_LIBADD = plugins/slurm/liboptions.la
plugins_liblaunch_la_SOURCES = \
	plugins/launcher.c plugins/launcher.h \
	plugins/local/launch.c \
	plugins/slurm/launch.c plugins/slurm/launch.h \
	plugins/slurm/programs.c \
	plugins/slurm/unbind.c plugins/slurm/unbind.h

# Link it with liblaunch and liballocation.
noinst_LTLIBRARIES += plugins/libremote.la
plugins_libremote_la_SOURCES = \
	plugins/remote.c plugins/remote.h \
	plugins/gridengine/remote.c \
	plugins/lsf/remote.c \
	plugins/pbs/remote.c \
	plugins/slurm/remote.c \
	plugins/ssh/remote.c

# For the wireup command.
noinst_LTLIBRARIES += plugins/libscheduler.la
plugins_libscheduler_la_SOURCES = \
	plugins/scheduler.c plugins/scheduler.h \
	plugins/slurm/doctor.c plugins/slurm/doctor.h \
	plugins/slurm/scheduler.c

include plugins/slurm/plugins.mk
