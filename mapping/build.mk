# libmap needs GLib alone: every node daemon links it, and loading hwloc would slow their start.
noinst_LTLIBRARIES += mapping/libmap.la
mapping_libmap_la_SOURCES = \
	mapping/hostlist.c mapping/hostlist.h \
	mapping/layout.c mapping/layout.h \
	mapping/map.c mapping/map.h \
	mapping/ranges.c mapping/ranges.h
mapping_libmap_la_LIBADD = $(GLIB_LIBS)
