/* The node daemon's PMIx server.
 *
 * libpmix could do it all, but tells its host too little: not that one rank waits in a fence, nor
 * what it has committed or wants removed. It miscounts for good once a client has left without
 * finalizing. And it takes longer to start than all the rest of the daemon takes to run. So clients
 * connect to the daemon, which answers what every start is made of: job data, commit, fence, get,
 * and requests for events and clean-up. The first other request loads libpmix, with the module in
 * ../host, and is passed on to it. So is all that a client older than PMIx 4 sends.
 *
 *   line.c       each client's connection
 *   handshake.c  its first message
 *   peek.c       what a message asks for
 *   data.c       what ranks have committed
 *   get.c        a client's gets of that
 *   wanted.c     waits for data that a local rank has yet to commit
 *   fence.c      fences within the job
 *   library.c    loading libpmix, and telling it what it has missed
 *   standin.c    libpmix's collectives on behalf of dead ranks
 *
 * The module has its own copy of these, which keep no state:
 *
 *   codec.c      the wire format
 *   describe.c   what clients are told about their job
 *   terms.c      between PMIx's terms and wireup's
 */
#ifndef WIREUP_PMIX_SERVER_H
#define WIREUP_PMIX_SERVER_H

#include "common/loop.h"
#include "common/protocol.h"
#include "mapping/map.h"
#include "plugins/pmix/server/codec.h"

#define SERVER_NAME "wireupd"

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
    GQueue lines;       /* its connections, in use or not */
    unsigned connected; /* how many are between init and finalize */
    unsigned requests;  /* that are not yet answered */
    bool settled;       /* it has committed or fenced, so it is past its start-up */
    bool ended;
    bool old; /* its data is with libpmix, since it could not be read */
    struct committed for_local, for_remote;
    uint64_t commits;
    uint64_t bequeathed; /* `commits` when it last left data to the coordinator */
    GQueue wanted;       /* fetches that wait for its next commit */
};

struct server {
    struct host *host;
    const struct step *step;
    struct client *clients;
    bool oversubscribed;
    unsigned strangers;   /* connections that have not said who they are */
    bool has_old_clients; /* whose messages cannot be read */
    uint64_t connections;
    char *wdir; /* that of the first client's task, when it came */
};

/* libpmix's upcalls have no argument for it. */
extern struct server *server;

/* terms.c */
pmix_status_t status_to_pmix(enum status status);
uint32_t local_of(pmix_rank_t rank); /* UINT32_MAX for a rank that is not here */
const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key);
const char *info_string(const pmix_info_t *info, size_t count, const char *key);
bool info_flag(const pmix_info_t *info, size_t count, const char *key);
unsigned info_number(const pmix_info_t *info, size_t count, const char *key);
/* Fills in members, which the caller frees with g_free(). They point into `procs`. */
struct collective collective_describe(enum collective_kind kind, const char *tag,
                                      const pmix_proc_t *procs, size_t count,
                                      const pmix_info_t *info, size_t info_count);
bool collective_includes(const struct collective *collective, uint32_t rank);

/* describe.c. A client reads a run of pairs, and libpmix's server is given an array of infos. */
enum description_form {
    FORM_PAIRS,
    FORM_PAIRS_4_2_2, /* without the node ids of remote ranks, which that version cannot read */
    FORM_INFOS
};
GBytes *describe_step(enum description_form form);
GBytes *describe_self(uint32_t rank);                               /* pairs that follow those */
GBytes *describe_rank(uint32_t rank);                               /* as pairs */
GBytes *describe_other_job(const char *job, const struct map *map); /* as infos */
char *describe_pset(uint32_t app);

#endif
