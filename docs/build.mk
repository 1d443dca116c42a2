EXTRA_DIST += docs/mapping.md
EXTRA_DIST += docs/pmi.md
EXTRA_DIST += docs/run.md
EXTRA_DIST += docs/library.md
dist_man3_MANS = docs/wireup.3
