/* How commits travel through a server that knows only keys and values.
 *
 * Each rank has a journal: numbered pages that are written once and never replaced, since servers
 * disagree about putting a key twice and clients cache what they have read. A commit packs all its
 * changes into as few pages as will hold them. A reader plays the pages that it has not seen, until
 * one is missing. That gives every backend overwriting, removal, wildcards and values of any size.
 *
 *   page    a byte of flags (1: first of its commit, 2: last), then the commit's next bytes
 *   commit  the writer's node, NUL, then changes
 *   change  a byte (type, 0 for a removal; plus 16 if node-local), the key, NUL, the value
 *   value   a number in 8 bytes; a string and NUL; or a size in 4 bytes and the bytes
 *
 * Numbers are little-endian. Every PMI page is a round trip, hence a form of its own, with no
 * padding. */
#ifndef WIREUP_LIB_JOURNAL_H
#define WIREUP_LIB_JOURNAL_H

#include "common/lib/db.h"

/* Writes the cache's pending changes. */
int journal_commit(struct db *db);

/* Plays a rank's commits from page *next on into the cache, and moves *next past them. */
int journal_read(struct db *db, wireup_proc_t proc, uint32_t *next);

/* A backend's fetch(): brings the cache up to date for the process, and answers from there. */
int journal_fetch(struct db *db, const struct query *query);

#endif
