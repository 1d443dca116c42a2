noinst_LTLIBRARIES += plugins/pmi/libserver.la
plugins_pmi_libserver_la_SOURCES = \
	plugins/pmi/client.h \
	plugins/pmi/collective.c \
	plugins/pmi/dynamic.c \
	plugins/pmi/engine.h \
	plugins/pmi/keys.c \
	plugins/pmi/kvs.c plugins/pmi/kvs.h \
	plugins/pmi/record.c plugins/pmi/record.h \
	plugins/pmi/request.c \
	plugins/pmi/server.c plugins/pmi/server.h \
	plugins/pmi/sizes.h
