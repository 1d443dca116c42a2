/* The broker's parts. It is where one user's steps meet.
 *
 *   broker.c    the steps that have enrolled, and requests from one to another
 *   ties.c      collectives across steps, and which steps are connected
 *   service.c   published names
 *   slots.c     task slots for children
 *   serve.c     the two ways to run it
 */
#ifndef WIREUP_BROKER_H
#define WIREUP_BROKER_H

#include "common/loop.h"
#include "mapping/map.h"
#include "server/door.h"

struct guest {
    struct broker *broker;
    struct link *link;
    char *job, *step, *session;
    GVariant *packed_map;
    struct map *map;
    uint64_t reservation; /* the one that it fills, or 0 */
    GHashTable *ties;     /* struct guest -> struct tie */
    bool open_mpi;
    bool ended; /* its ranks have, though it may be waiting for its children */
};

struct broker {
    struct event_base *loop;
    struct door *door;
    const char *session;   /* the one job whose coordinators it can knock on, or NULL */
    GHashTable *guests;    /* job -> struct guest */
    GHashTable *launchers; /* session -> the name of its launcher */
    struct names *names;
    struct timer *round; /* looks for sessions that have ended */
    unsigned inquiries;
    struct fence *fence;
    GHashTable *collecting; /* keys of the rounds that are meant to carry data */
    uint64_t last_context;
    GQueue reservations;
    uint64_t last_reservation;
};

/* broker.c */
/* Takes over a listening socket. `key` is as for a door. A broker with a `session` ends the loop
 * when it has nothing left to keep. */
struct broker *broker_create(struct event_base *loop, int fd, const char *key, const char *session);

/* ties.c */
void ties_start(struct broker *broker);
void ties_collect(struct guest *guest, struct request *request, GBytes *data);
void ties_adopt(struct guest *parent, struct guest *child);
void ties_collapse(struct guest *guest);
void ties_leave(struct guest *guest);

/* service.c */
void service_request(struct guest *guest, struct request *request);
void service_ranks_gone(struct guest *guest, GVariant *ranks);
void service_expire(void *arg); /* a loop_fn for the broker */

/* slots.c */
void slots_reserve(struct guest *guest, struct request *request);
void slots_release(struct guest *guest, uint64_t id); /* 0: all that it holds */
struct guest *slots_holder(const struct broker *broker, uint64_t id);

#endif
