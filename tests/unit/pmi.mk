pmi_suites = tests/unit/pmi_client_test tests/unit/pmi_server_test tests/unit/store_test \
	tests/unit/squeeze_test
check_PROGRAMS += $(pmi_suites)
TESTS += $(pmi_suites)

tests_unit_pmi_client_test_SOURCES = tests/unit/pmi_client_test.c $(mapping_support)
tests_unit_pmi_client_test_LDADD = plugins/pmi/libclient.la $(mapping_test_libs)

tests_unit_pmi_server_test_SOURCES = tests/unit/pmi_server_test.c tests/unit/pmi_host.h \
	$(mapping_support)
tests_unit_pmi_server_test_LDADD = plugins/pmi/libserver.la common/libengine.la \
	$(mapping_test_libs)

tests_unit_store_test_SOURCES = tests/unit/store_test.c $(mapping_support)
tests_unit_store_test_LDADD = $(mapping_test_libs)

TESTS += tests/unit/dropin_symbols
EXTRA_DIST += tests/unit/dropin_symbols

tests_unit_squeeze_test_SOURCES = tests/unit/squeeze_test.c $(mapping_support)
tests_unit_squeeze_test_LDADD = $(mapping_test_libs)
