library_suites = tests/unit/database_test tests/unit/discovery_test
check_PROGRAMS += $(library_suites)
TESTS += $(library_suites)

tests_unit_database_test_LDADD = $(core_libs) $(CHECK_LIBS)
tests_unit_discovery_test_LDADD = $(core_libs) $(CHECK_LIBS)

# The cluster tests build these against the installed library.
EXTRA_DIST += tests/library/beside.c tests/library/conformance.c tests/library/libpmix.supp \
	tests/library/triangle.c

check_PROGRAMS += tests/library/speed
tests_library_speed_SOURCES = tests/library/speed.c tests/library/expect.h
tests_library_speed_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/common
tests_library_speed_LDADD = $(core_libs)
