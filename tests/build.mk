EXTRA_DIST += tests/README.md tests/bench tests/cluster tests/fuzz tests/install

TESTS += tests/layering
EXTRA_DIST += tests/layering

# What `wireup map` prints for described machines.
TESTS += tests/map/run
EXTRA_DIST += tests/map

include tests/scale/build.mk

check-local:
	@echo "Skipped the cluster tests, which need root and an installed wireup:" \
		$$($(top_srcdir)/tests/cluster/run --list) | fmt
	@echo "To run them: sudo $(top_srcdir)/contrib/check"

if HAVE_CHECK
include tests/unit/daemon.mk
include tests/unit/library.mk
include tests/unit/mapping.mk
include tests/unit/pmi.mk
endif
