mapping_suites = tests/unit/allocation_test tests/unit/map_test tests/unit/place_test
check_PROGRAMS += $(mapping_suites)
TESTS += $(mapping_suites)

mapping_support = tests/unit/mapping_support.c tests/unit/mapping_support.h
mapping_test_libs = mapping/libmap.la common/libcommon.la $(CHECK_LIBS)

tests_unit_allocation_test_SOURCES = tests/unit/allocation_test.c $(mapping_support)
tests_unit_allocation_test_LDADD = plugins/liballocation.la $(mapping_test_libs)

tests_unit_map_test_SOURCES = tests/unit/map_test.c $(mapping_support)
tests_unit_map_test_LDADD = $(mapping_test_libs)

tests_unit_place_test_SOURCES = tests/unit/place_test.c $(mapping_support)
tests_unit_place_test_LDADD = mapping/libplace.la $(mapping_test_libs)
