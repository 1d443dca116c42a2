include client/lib/build.mk

bin_PROGRAMS += client/wireup
client_wireup_SOURCES = \
	client/command.c client/command.h \
	client/map.c client/map_svg.c client/map_table.c client/map_view.c client/map_view.h \
	client/kv.c client/whoami.c \
	client/main.c
client_wireup_LDADD = mapping/libplace.la plugins/liballocation.la $(core_libs)
