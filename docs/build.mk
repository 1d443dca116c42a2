EXTRA_DIST += docs/mapping.md
EXTRA_DIST += docs/pmi.md
