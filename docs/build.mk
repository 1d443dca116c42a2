dist_doc_DATA = NEWS \
	docs/architecture.md \
	docs/containers.md \
	docs/dynamic.md \
	docs/failures.md \
	docs/install.md \
	docs/library.md \
	docs/mapping.md \
	docs/migrating.md \
	docs/mpis.md \
	docs/performance.md \
	docs/performance.svg \
	docs/pmi.md \
	docs/pmix.md \
	docs/run.md \
	docs/security.md \
	docs/settings.md \
	docs/troubleshooting.md
dist_man_MANS = docs/wireup.1 docs/wireup.3 docs/wireup.7 docs/spank_wireup.8
