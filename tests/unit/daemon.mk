daemon_suites = tests/unit/fence_test tests/unit/files_test tests/unit/launch_test \
	tests/unit/link_test tests/unit/names_test tests/unit/pmix_codec_test tests/unit/stream_test
check_PROGRAMS += $(daemon_suites)
TESTS += $(daemon_suites)

daemon_test_libs = server/liblink.la plugins/liblaunch.la plugins/liballocation.la \
	common/libengine.la $(mapping_test_libs)

tests_unit_fence_test_SOURCES = tests/unit/fence_test.c $(mapping_support)
tests_unit_fence_test_LDADD = $(daemon_test_libs)
tests_unit_files_test_SOURCES = tests/unit/files_test.c $(mapping_support)
tests_unit_files_test_LDADD = $(daemon_test_libs)
tests_unit_launch_test_SOURCES = tests/unit/launch_test.c $(mapping_support)
tests_unit_launch_test_LDADD = $(daemon_test_libs)
tests_unit_link_test_SOURCES = tests/unit/link_test.c $(mapping_support)
tests_unit_link_test_LDADD = $(daemon_test_libs)
tests_unit_names_test_SOURCES = tests/unit/names_test.c $(mapping_support)
tests_unit_names_test_LDADD = $(daemon_test_libs)
tests_unit_pmix_codec_test_SOURCES = tests/unit/pmix_codec_test.c $(mapping_support)
tests_unit_pmix_codec_test_LDADD = plugins/pmix/libterms.la $(mapping_test_libs) $(PMIX_LIBS)
tests_unit_stream_test_SOURCES = tests/unit/stream_test.c $(mapping_support)
tests_unit_stream_test_LDADD = $(daemon_test_libs)
