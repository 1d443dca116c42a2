/* Chooses the database's backend, and serves the public calls on it. */
#ifndef WIREUP_LIB_DB_H
#define WIREUP_LIB_DB_H

#include "common/lib/db.h"

int db_open(const struct discovery *discovery, struct db **result);
void db_close(struct db *db);

/* Lets fetches reach another job, or with a size of 0 ends that. Either forgets its keys. */
void db_set_connected(struct db *db, const char *job, int size);

#endif
