/* The coordinator's parts. It is the launcher's child, one for each step, and alone decides that
 * the step has failed.
 *
 *   coordinator.c   start and end, and the nodes' links
 *   plan.c          the map, from what the launcher has written
 *   exchange.c      collectives that take no tree, and data that nodes have left
 *   judge.c         which fates fail the step
 *   verdict.c       ending it
 *   survey.c        who is late, and what every rank is doing
 *   timeline.c      where the start has gone
 *   outside.c       the broker
 *   spawn.c         child steps
 *   birth.c         being one
 */
#ifndef WIREUP_COORDINATOR_H
#define WIREUP_COORDINATOR_H

#include "common/launcher.h"
#include "common/loop.h"
#include "mapping/map.h"
#include "server/link.h"
#include "server/spawned.h"

/* A node, as the coordinator knows it. */
struct site {
    struct coordinator *coordinator;
    uint32_t index;
    struct link *link; /* NULL until it joins */
    char *lost;        /* why it will not be heard from again */
    char *address;
    uint16_t port;
    GQueue waiting; /* requests that need it, or the map, to be there */
    struct request *join;
    GQueue early_fates;
    bool silent;  /* lost to the network, so its ranks may live */
    bool unknown; /* lost before all its ranks had ended */
    bool active;
    uint32_t ended;       /* of its ranks */
    uint32_t tree_rounds; /* as last reported with a fate */
    uint32_t answers;     /* to its collectives */
    uint64_t has_result;  /* the context of one that other nodes have brought it */
    GVariant *waits;      /* its last MESSAGE_WAITING, or NULL */
    bool in_doubt;        /* it is being asked whether it still waits */
};

struct plan {
    uint32_t size;
    bool in_parts;
    GPtrArray *hosts;  /* in the order of their first ranks */
    uint32_t *node_of; /* by rank */
    char **words, **environment;
};

struct coordinator {
    struct event_base *loop;
    const struct launcher *launcher;
    const char *name;
    bool survive;
    struct plan plan;
    bool is_spawned;
    struct spawned spawned;

    struct site *sites;
    uint32_t site_count, heard, connected;
    GArray *parts;   /* first ranks */
    struct map *map; /* NULL until all parts are known */
    GVariant *packed_map, *welcome;
    GVariant *slots;       /* the job's, from spawned_pack_slots() */
    struct error no_slots; /* why that is empty */
    struct door *door;

    unsigned holds; /* reasons not to exit yet */
    bool finished;  /* the launcher's tasks have ended */
    struct timer *draining;

    struct exchange *exchange;
    struct judge *judge;
    struct verdict *verdict;
    struct outside *outside;
    struct birth *birth;
    struct timeline *timeline; /* NULL unless it is asked for */
    GQueue children;
    char *site_facts; /* from the launcher's site_command; NULL until it has answered */
    int child_status; /* the worst */
    unsigned late_reports[LATE_TIMEOUT + 1];
    GVariant *last_late;
};

/* coordinator.c */
void coordinator_hold(struct coordinator *coordinator);
void coordinator_unhold(struct coordinator *coordinator);
void coordinator_broadcast(struct coordinator *coordinator, enum message_type type, GVariant *args);
const char *site_name(const struct site *site);
struct site *site_of(const struct coordinator *coordinator, uint32_t rank);

/* plan.c */
int plan_read(struct plan *plan, int fd, struct error *err);
void plan_make_map(struct coordinator *coordinator);
uint32_t plan_count_slots(struct coordinator *coordinator);

/* exchange.c */
struct exchange *exchange_create(struct coordinator *coordinator);
void exchange_collect(struct site *site, const struct message *message);
void exchange_recount(struct coordinator *coordinator);
void exchange_inherit(struct site *site, const struct message *message);
void exchange_fetch(struct coordinator *coordinator, struct request *request);

/* judge.c */
struct judge *judge_create(struct coordinator *coordinator);
void judge_welcome(struct site *site);
void judge_activity(struct site *site, bool active);
void judge_fates(struct site *site, GVariant *args);
void judge_waiting(struct site *site, GVariant *args);
void judge_abort(struct coordinator *coordinator, GVariant *args);
void judge_loss(struct site *site);
enum fate judge_fate(const struct coordinator *coordinator, uint32_t rank);
bool judge_any_active(const struct coordinator *coordinator);

/* verdict.c */
enum verdict_kind {
    VERDICT_FAILURE,    /* give ranks that are ending anyway a moment, and defer to the scheduler */
    VERDICT_TERMINATED, /* the same after a SIGTERM from outside, which others may be handling */
    VERDICT_ABORT,      /* at once, and its exit status holds whatever the tasks' is */
    VERDICT_CONNECTED,  /* a failure in another step, whose status is better if it is our child */
};
struct verdict *verdict_create(struct coordinator *coordinator);
[[gnu::format(printf, 4, 5)]]
void verdict_end(struct coordinator *coordinator, enum verdict_kind kind, int status,
                 const char *format, ...);
bool verdict_is_in(const struct coordinator *coordinator);
int verdict_status(const struct coordinator *coordinator); /* -1 if the tasks' own stands */
[[gnu::format(printf, 2, 3)]]
void verdict_say(const struct coordinator *coordinator, const char *format, ...);

/* survey.c */
void survey_late(struct coordinator *coordinator, GVariant *args);
void survey_status(struct coordinator *coordinator, struct request *request);

/* timeline.c */
struct timeline *timeline_create(struct coordinator *coordinator);
void timeline_launched(const struct site *site);
void timeline_note(const struct site *site, GVariant *args);
void timeline_show(struct coordinator *coordinator); /* what it has not yet shown */

/* outside.c */
/* Calls back with the broker's link once this step is enrolled, or with NULL if it cannot be. */
typedef void broker_fn(void *arg, struct link *broker);
void outside_reach(struct coordinator *coordinator, broker_fn *reached, void *arg);
void outside_forward(struct coordinator *coordinator, struct request *request);
void outside_tell(struct coordinator *coordinator, enum message_type type, GVariant *args);
void outside_listen(struct coordinator *coordinator);

/* spawn.c */
void spawn_begin(struct coordinator *coordinator, struct request *request);
void spawn_born(struct coordinator *coordinator, struct request *request);
/* Ends the steps that are connected to this one, and the children that are still starting. */
void spawn_collapse(struct coordinator *coordinator);
void spawn_signal_all(struct coordinator *coordinator, int signal);

/* birth.c */
struct birth *birth_create(struct coordinator *coordinator);
void birth_all_heard(struct coordinator *coordinator);
void birth_site_started(struct coordinator *coordinator);
bool birth_is_pending(const struct coordinator *coordinator);
void birth_announce(struct coordinator *coordinator, bool started);

#endif
