/* The module that hosts libpmix in the node daemon.
 *
 *   host.c          start and end, and the upcalls' passage from libpmix's thread to the loop
 *   register.c      what clients are told about their job and others
 *   jobdata.c       libpmix's packed form of that, made once
 *   line.c          each client's connection, which passes through the daemon
 *   peek.c          what a client's message asks for
 *   data.c          what ranks have committed
 *   get.c           a client's gets of that
 *   translate.c     groups, for a client whose libpmix differs from ours
 *   standin.c       libpmix's collectives on behalf of dead ranks
 *   fence.c         fences within the job
 *   collective.c    collectives that libpmix counts: across jobs, groups, and old clients' fences
 *   group.c         the data that goes with a group
 *   modex.c         direct modex
 *   dynamic.c       names and spawn
 *   service.c       abort, log, queries and events
 *
 * libpmix could do it all, but tells its host too little: not that one
 * rank waits in a fence, nor what it has committed or wants removed. And it miscounts for good once
 * a client has left without finalizing. So connections pass through the daemon. It answers the
 * three requests that every start is made of, which are commit, fence and get, and passes on the
 * rest, and all of a client older than PMIx 4. It reads messages with libpmix's own unpacker, and
 * depends on the order of a few fields, which libpmix keeps for the sake of older clients. */
#ifndef WIREUP_PMIX_HOST_H
#define WIREUP_PMIX_HOST_H

#include "common/loop.h"
#include "mapping/map.h"
#include "plugins/pmix/gate.h"

#include <pmix.h>
#include <pmix_server.h>

/* What a local rank has committed for one kind of reader. */
struct committed {
    GBytes *data;        /* NULL if nothing */
    uint64_t connection; /* of the client that wrote last */
    size_t inherited;    /* how much is from clients before that one */
    size_t carried;      /* how much is as whole-step fences have carried it */
    bool copied;         /* another node may hold a copy */
    bool outdated;       /* and it has changed since */
};

/* A local rank. */
struct client {
    GQueue lines;       /* its connections to libpmix, in use or not */
    unsigned connected; /* how many are between init and finalize */
    unsigned requests;  /* that libpmix has not answered */
    bool settled;       /* it has committed or fenced, so it is past its start-up */
    bool ended;
    bool old; /* its data is with libpmix, since it could not be read */
    struct committed for_local, for_remote;
    uint64_t commits,
        bequeathed; /* counts: in all, and when it last left data to the coordinator */
    GQueue wanted;  /* other nodes' fetches that wait for its next commit */
};

struct server {
    struct host *host;
    const struct step *step;
    const struct gate_services *gate;
    pmix_proc_t self;
    struct client *clients;
    unsigned strangers;    /* connections that have not said who they are */
    bool has_old_clients;  /* whose messages cannot be read */
    GHashTable *described; /* ranks on other nodes whose data is registered */
    GQueue other_jobs;     /* names, oldest first */
    uint64_t connections;
    GHashTable *standin;
};

/* libpmix's upcalls have no argument for it. */
extern struct server server;

/* An upcall's arguments. libpmix keeps the arrays until the callback. */
struct upcall {
    void (*run)(struct upcall *upcall); /* on the loop; it frees the upcall with g_free() */
    pmix_proc_t proc;
    const pmix_proc_t *procs;
    size_t proc_count;
    const pmix_info_t *info;
    size_t info_count;
    const void *items; /* keys, apps or queries */
    size_t item_count;
    char *text;
    int number;
    GBytes *data;
    union {
        pmix_op_cbfunc_t op;
        pmix_modex_cbfunc_t modex;
        pmix_info_cbfunc_t info;
        pmix_lookup_cbfunc_t lookup;
        pmix_spawn_cbfunc_t spawn;
    } done;
    void *cbdata;
};

/* host.c */
pmix_status_t upcall_post(struct upcall upcall); /* from libpmix's thread */
pmix_status_t status_to_pmix(enum status status);
void ignore_status(pmix_status_t status, void *cbdata);
uint32_t local_of(pmix_rank_t rank); /* UINT32_MAX for a rank that is not here */
const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key);
const char *info_string(const pmix_info_t *info, size_t count, const char *key);
bool info_flag(const pmix_info_t *info, size_t count, const char *key);
unsigned info_number(const pmix_info_t *info, size_t count, const char *key);
/* Calls back with a list from PMIx_Info_list_start(), and releases it. */
void info_answer(pmix_info_cbfunc_t done, pmix_status_t status, void *list, void *cbdata);

/* register.c */
int register_step(struct error *err);
void register_remote_rank(uint32_t rank);
void register_other_job(const char *job, const struct map *map);
/* Calls back, with whether it is known, once another job is registered. */
void register_when_found(const char *job, status_fn *done, void *arg);
char *register_pset_name(uint32_t app);

/*   jobdata.c       libpmix's packed form of that, made once
 *   line.c */
void line_adopt(int fd);

/* collective.c */
void collective_install(pmix_server_module_t *module);
/* Fills in members, which the caller frees with g_free(). They point into `procs`. */
struct collective collective_describe(enum collective_kind kind, const char *tag,
                                      const pmix_proc_t *procs, size_t count,
                                      const pmix_info_t *info, size_t info_count);

bool collective_includes(const struct collective *collective, uint32_t rank);

/* group.c */
GBytes *group_contribution(const pmix_info_t *info, size_t count, bool across_jobs);
void group_add_result(void *list, GBytes *contributions);

/* modex.c */
void modex_install(pmix_server_module_t *module);
void modex_serve(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
                 void *arg);
void modex_bequeath(void *self, uint32_t local, bool all, outcome_fn *done, void *arg);
/* Waits as modex_serve() does, for a reader on this node. */
void modex_await_local(uint32_t local, const char *key, unsigned timeout, outcome_fn *done,
                       void *arg);
void modex_review(uint32_t local); /* it has committed or ended */

/* dynamic.c */
void dynamic_install(pmix_server_module_t *module);

/* service.c */
void service_install(pmix_server_module_t *module);
void service_announce_failure(void *self, uint32_t rank);

#endif
