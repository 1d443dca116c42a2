# libmap needs GLib alone: every node daemon links it, and loading hwloc would slow their start.
noinst_LTLIBRARIES += mapping/libmap.la
mapping_libmap_la_SOURCES = \
	mapping/allocation.c mapping/allocation.h \
	mapping/hostfile.c mapping/hostfile.h \
	mapping/hostlist.c mapping/hostlist.h \
	mapping/layout.c mapping/layout.h \
	mapping/lines.c mapping/lines.h \
	mapping/map.c mapping/map.h \
	mapping/ranges.c mapping/ranges.h \
	mapping/slots.c mapping/slots.h \
	mapping/vector.c mapping/vector.h
mapping_libmap_la_LIBADD = $(GLIB_LIBS)

# Binding on one node, which needs hwloc too. Link it with libmap.
noinst_LTLIBRARIES += mapping/libbind.la
mapping_libbind_la_SOURCES = \
	mapping/bind.c mapping/bind.h \
	mapping/machine.c mapping/machine.h \
	mapping/rankfile.c mapping/rankfile.h \
	mapping/step.c mapping/step.h
mapping_libbind_la_LIBADD = $(HWLOC_LIBS) $(GLIB_LIBS)

# Whole jobs and text forms, with libbind. Link it with libmap.
noinst_LTLIBRARIES += mapping/libplace.la
mapping_libplace_la_SOURCES = \
	mapping/forms.c mapping/forms.h \
	mapping/json.c mapping/json.h \
	mapping/place.c mapping/place.h
mapping_libplace_la_LIBADD = mapping/libbind.la $(JANSSON_LIBS)
