/* The data that ranks commit, kept as their own libpmix packed it.
 *
 * Left to libpmix, every server would unpack and index every rank's data after a fence, and pack it
 * again for each client that asks. But what a client commits is already in the form that another
 * reads, so the daemon passes it on untouched, and a node's work follows what its ranks read. */
#ifndef WIREUP_PMIX_DATA_H
#define WIREUP_PMIX_DATA_H

#include "plugins/pmix/server/server.h"

/* Takes the body of a commit, after the command. `connection` identifies the
 * client, whose earlier commits this one repeats. Returns false if it is malformed. */
bool data_commit(uint32_t local, uint64_t connection, struct reader in);

/* Returns this node's part of a fence, or NULL. `opaque` is libpmix's own, for old clients, or
 * NULL. */
GBytes *data_contribute(const struct collective *fence, GBytes *opaque);

/* Keeps what a fence has brought, and returns a new reference to the parts that are for libpmix. */
GBytes *data_absorb(GBytes *contributions, const struct collective *fence);

/* What the node has of a rank's data, for a reader on this node; NULL if nothing. */
GBytes *data_of(uint32_t rank);
uint64_t data_edition(void); /* changes whenever one of those does */
void data_fetched(uint32_t rank, GBytes *data);

/* A false match needs an array of strings that holds the key, and only ends a wait early. */
bool data_has_key(GBytes *data, const char *key);

#endif
