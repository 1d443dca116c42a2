bin_PROGRAMS += client/wireup
client_wireup_SOURCES = \
	client/command.c client/command.h \
	client/main.c
client_wireup_LDADD = mapping/libmap.la common/libcommon.la
