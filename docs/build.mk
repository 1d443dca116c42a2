EXTRA_DIST += docs/mapping.md
