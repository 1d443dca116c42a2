/* The node daemon's parts. One daemon serves one step's tasks on one node, and ends with them.
 *
 *   node.c       start and end, and the link to the coordinator
 *   attach.c     the channel on which tasks attach and their starter reports
 *   hardware.c   the node's topology, which is kept between steps
 *   placement.c  the tasks' CPUs, if a policy or a report is asked for
 *   tasks.c      each task's socket, and what becomes of each rank
 *   collect.c    collectives, up the tree or to the coordinator
 *   tree.c       the tree
 *   spread.c     long results of the coordinator's collectives, from node to node
 *   waits.c      who is waiting for whom, and for how long
 *   peers.c      links to other nodes
 *   fetch.c      one rank's data from another node
 *   will.c       the data that the daemon leaves behind
 *   services.c   names, spawn and other jobs: requests that are only passed on
 *   timing.c     milestones, for report=timing
 *   signals.c    ending the tasks
 */
#ifndef WIREUP_NODE_H
#define WIREUP_NODE_H

#include "common/fence.h"
#include "common/loop.h"
#include "common/module.h"
#include "plugins/protocols.h"
#include "server/link.h"

struct node;

/* Each protocol has a host of its own, so that the daemon knows which one is calling. */
struct served {
    struct host host;
    struct node *node;
    const struct protocol *protocol;
    void *self;
};

struct node {
    struct event_base *loop;
    struct step step;
    struct served served[PROTOCOL_COUNT];

    struct link *coordinator;
    char *secret;  /* for links between nodes */
    char *cut_off; /* why there is no coordinator; NULL while there may be one */
    int listener;  /* for other nodes, until the secret is known */
    bool started, needed, failed;
    bool unplaced; /* tasks that attach must wait for placement_try() */
    bool bereft;   /* some task of the step may have been killed */
    bool social;   /* it has dealt with another job, which may want its ranks' data */
    uint32_t tree_rounds, other_rounds; /* collectives finished */

    struct tasks *tasks;
    struct tree *tree;
    struct spreads *spreads;
    struct timing *timing; /* NULL unless it is asked for */
    struct waits *waits;
    struct peers *peers;
    struct files *files;
    struct signals *signals;
    struct hardware *hardware;
    struct timer *leaving;
    unsigned leaving_for;
    unsigned bequests; /* not yet acknowledged */
    GQueue fetches;    /* requests that wait for the start */
};

static inline struct node *node_of(struct host *host)
{
    return ((struct served *)host)->node;
}

/* node.c */
void node_join(struct node *node, uint32_t rank);
void node_try_start(struct node *node);
void node_leave(struct node *node);
void node_need(struct host *host);
[[gnu::cold, gnu::format(printf, 2, 3)]]
void node_fail(struct node *node, const char *format, ...);

/* hardware.c */
struct hardware *hardware_create(void);
const struct topology_module *hardware_module(struct node *node, struct error *err);
void *hardware_load(struct host *host);
const char *hardware_xml(struct host *host);
char *hardware_locate(struct host *host, const char *cpus, const char *type);

/* placement.c */
bool placement_is_wanted(void);
void placement_try(struct node *node);

/* tasks.c */
struct tasks *tasks_create(struct node *node);
bool tasks_accounted(const struct node *node); /* each has attached or ended */
bool tasks_are_held(const struct node *node);  /* their starter wants the daemon to stay */
void tasks_start(struct node *node);
void tasks_flush(struct node *node);
void tasks_announce_death(struct node *node, uint32_t rank);
bool tasks_is_gone(const struct node *node, uint32_t local);
GVariant *tasks_survey(const struct node *node, GBytes *key);
pid_t tasks_pid(const struct node *node, uint32_t index, bool program); /* 0 if it has ended */
void tasks_send(struct host *host, uint32_t index, const void *bytes, size_t length, int fd);
bool tasks_begin(struct host *host, uint32_t index, enum dialect dialect);
void tasks_finish(struct host *host, uint32_t index, status_fn *done, void *arg);
void tasks_vanish(struct host *host, uint32_t index);
void tasks_abort(struct host *host, uint32_t index, int code, const char *message);

/* collect.c */
GBytes *collect_key(const struct node *node, const struct collective *collective);
void collect_begin(struct host *host, const struct collective *collective, GBytes *data,
                   outcome_fn *done, void *arg);

/* tree.c */
struct tree *tree_create(struct node *node);
void tree_prepare(struct node *node);
uint32_t tree_parent(const struct node *node); /* no node at all for the root */
void tree_join(struct node *node, GBytes *key, GBytes *data, fence_answer_fn *answer, void *arg);
void tree_receive(struct node *node, struct link *child, const struct message *message);
bool tree_forget(struct node *node, struct link *link); /* returns whether it was a child's */

/* spread.c */
struct spreads *spreads_create(void);
void spread_expect(struct node *node); /* a collective has gone to the coordinator */
void spread_receive(struct node *node, struct link *link, const struct message *message);
GBytes *spread_claim(struct node *node, uint64_t context); /* it is over: its result, or NULL */

/* waits.c */
struct waits *waits_create(struct node *node);
void waits_enter(struct host *host, uint32_t local, const struct collective *collective);
void waits_leave(struct host *host, uint32_t local, const struct collective *collective,
                 bool timed_out);
void waits_conclude(struct node *node, GBytes *key); /* a round is over; another may be open */
void waits_expire(struct node *node, GBytes *key);   /* the caller's time-out has passed */
void waits_forget(struct node *node, uint32_t local);
bool waits_has(const struct node *node, GBytes *key, uint32_t local); /* NULL: in any */

/* peers.c */
struct peers *peers_create(void);
void peers_listen(struct node *node);
/* Calls back with the link, or with NULL if that node is gone or out of reach. */
typedef void peer_fn(void *arg, struct link *link);
void peers_reach(struct node *node, uint32_t other, peer_fn *reached, void *arg);
const char *peers_trouble(const struct node *node, uint32_t other); /* NULL if it merely ended */
bool peers_lost_tree(const struct node *node);
void peers_set_urgent(struct node *node, bool urgent);

/* fetch.c */
void fetch_start(struct node *node);
void fetch_begin(struct host *host, const char *protocol, struct member owner, const char *key,
                 unsigned timeout, outcome_fn *done, void *arg);
void fetch_serve(struct node *node, struct link *link, const struct message *message);

/* will.c */
void will_make(struct node *node, status_fn *done, void *arg);

/* services.c */
void services_publish(struct host *host, uint32_t local, const struct name *names, size_t count,
                      enum name_range range, enum name_life life, status_fn *done, void *arg);
void services_lookup(struct host *host, uint32_t local, char *const *keys, uint32_t wait,
                     unsigned timeout, names_fn *done, void *arg);
void services_unpublish(struct host *host, uint32_t local, char *const *keys, status_fn *done,
                        void *arg);
void services_spawn(struct host *host, uint32_t local, const struct spawn *spawn, job_fn *done,
                    void *arg);
void services_describe(struct host *host, const char *job, job_fn *done, void *arg);

/* timing.c */
struct timing *timing_create(void);
void timing_mark(struct node *node, enum milestone milestone, uint32_t number, GBytes *key,
                 uint64_t bytes);
uint32_t timing_enter(struct node *node, GBytes *key); /* the fence's turn; 0 if it is not timed */

/* signals.c */
void signals_send(struct node *node, int signal);
void signals_end_step(struct node *node);      /* without the coordinator */
bool signals_pending(const struct node *node); /* something that was told to end has not */

#endif
