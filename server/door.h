/* A listening socket that lets in only callers who prove the key. Until then a connection costs a
 * few hundred bytes, and only so many are kept: a stranger cannot stall or exhaust the daemon. */
#ifndef WIREUP_DOOR_H
#define WIREUP_DOOR_H

#include "common/base/attach.h"
#include "server/link.h"

struct door;

struct door_config {
    const char *key;   /* NULL on a local socket, where the peer's uid is the proof */
    uint32_t identity; /* the callee that callers name */
    uint32_t expected; /* how many genuine callers may arrive at once */
    /* New links start with these. One belongs to the door until door_release(). */
    const struct link_ops *ops;
    void *arg;
    /* May be NULL. The token in it is unchecked, but its strings are terminated. */
    void (*distress)(void *arg, const struct distress *distress);
};

/* Takes over `fd`. */
struct door *door_create(struct event_base *loop, int fd, const struct door_config *config);
void door_destroy(struct door *door);

/* Makes the caller the owner of a link, with new callbacks. */
void door_release(struct door *door, struct link *link, const struct link_ops *ops, void *arg);

#endif
