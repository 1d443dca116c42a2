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
