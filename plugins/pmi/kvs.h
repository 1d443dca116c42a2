/* One node's copy of a step's key-value space, and the puts that it still owes to other nodes.
 *
 * Each put is stamped from a logical clock, and the highest stamp wins. So nodes agree in whatever
 * order, and however often, puts reach them, and a put that follows a barrier beats those before
 * it. A new key can be read on its node at once. A key that a barrier has carried keeps its value
 * until the next barrier, since slower ranks may still be reading it. */
#ifndef WIREUP_PMI_KVS_H
#define WIREUP_PMI_KVS_H

#include "common/base/error.h"

#include <glib.h>
#include <stdint.h>

struct kvs;

/* `preput` is key, value, ..., NULL, and the same on every node. It may be NULL. */
struct kvs *kvs_create(char *const *preput, struct error *err);
void kvs_destroy(struct kvs *kvs);
/* The descriptor for store_open(), or -1. The values in it are as squeeze() leaves them. */
int kvs_share(struct kvs *kvs);

int kvs_put(struct kvs *kvs, const char *key, const char *value, struct error *err);
/* The value, which lasts until the next call, or NULL. */
const char *kvs_get(struct kvs *kvs, const char *key);

/* Returns the puts that a group of ranks has not been sent, or NULL if there is nothing to send.
 * `group` is any name for its set of members, or NULL for the whole step. Once they have arrived,
 * pass *mark to kvs_delivered(). */
GBytes *kvs_news(struct kvs *kvs, const char *group, uint64_t *mark);
void kvs_delivered(struct kvs *kvs, const char *group, uint64_t mark);
/* Takes in the news of any number of nodes, joined. */
int kvs_merge(struct kvs *kvs, GByteArray **rest, GBytes *news, struct error *err);
/* Takes a part that comes before those. *rest, at first NULL, holds a put that is cut in two. */
int kvs_merge_part(struct kvs *kvs, GByteArray **rest, GBytes *part, struct error *err);

#endif
