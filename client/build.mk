include client/lib/build.mk

bin_PROGRAMS += client/wireup
client_wireup_SOURCES = \
	client/command.c client/command.h \
	client/map.c client/map_svg.c client/map_table.c client/map_view.c client/map_view.h \
	client/kv.c client/task.c client/task.h client/whoami.c \
	client/ps.c client/ps.h client/ps_view.c \
	client/programs.c client/programs.h \
	client/run/console.c client/run/hosts.c client/run/job.c client/run/nodes.c \
	client/run/options.c client/run/plan.c client/run/run.c client/run/run.h \
	client/run/soft.c client/run/spelling.c \
	client/serve.c \
	client/doctor.c client/doctor.h client/doctor_exchange.c client/doctor_nodes.c \
	client/doctor_program.c \
	client/main.c
client_wireup_LDADD = server/liblink.la common/libengine.la mapping/libplace.la \
	plugins/libscheduler.la common/libdoctor.la \
	plugins/libremote.la plugins/liblaunch.la plugins/liballocation.la $(core_libs)
