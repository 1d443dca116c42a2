/* What the parts of the PMI server share. A command has one handler for both versions of PMI, and
 * its reply is written in the format that the request came in. */
#ifndef WIREUP_PMI_ENGINE_H
#define WIREUP_PMI_ENGINE_H

#include "common/base/wire.h"
#include "common/protocol.h"
#include "plugins/pmi/kvs.h"
#include "plugins/pmi/sizes.h"

enum {
    PMI_TASK_QUOTA = 64 << 20, /* bytes that one task may put, over its life */
    PMI_WAITING_MAX = 256,     /* requests that one task may have unanswered */
};

struct pmi_task {
    bool admitted;    /* an init has succeeded, now or earlier */
    bool initialized; /* and no finalize has followed */
    bool gone;
    bool warned;           /* the user has been told of a refusal */
    unsigned conversation; /* counts inits, so that no program gets its predecessor's reply */
    unsigned waiting;
    size_t charged;
};

struct pmi_engine {
    struct host *host;
    const struct step *step;
    struct pmi_task *tasks;
    struct wire_writer writer;
    struct kvs *kvs; /* NULL until it is needed */
    GQueue deferred; /* of struct pmi_request */
    GQueue rounds;   /* collectives that have begun here, oldest first */

    GHashTable *node_attributes;
    GQueue attribute_waiters;
    GArray *dead; /* sorted ranks */
    char *mapping;
    bool mapping_known;
    GString *scratch; /* holds the attribute that was computed last */
};

/* What it takes to answer. */
struct pmi_request {
    struct pmi_engine *engine;
    uint32_t local;
    unsigned conversation;
    enum wire_format format;
    const char *reply;
    char thrid[32]; /* these two are echoed in any reply, or MPICH would crash */
    char tag[16];
    GList link;
    char *detail[2]; /* a deferred request's own strings, freed with it */
};

typedef void pmi_handler(struct pmi_request *request, const struct wire_message *message);

/* request.c */

/* Starts a successful reply. Call no host function before pmi_send(). */
struct wire_writer *pmi_reply(const struct pmi_request *request);
void pmi_send(const struct pmi_request *request, int fd);
void pmi_acknowledge(const struct pmi_request *request);
void pmi_fail(const struct pmi_request *request, const char *reason);
/* As pmi_fail(), for a request that is at fault. Many clients drop the reason, so the user is told
 * of each task's first. */
[[gnu::cold, gnu::format(printf, 2, 3)]]
void pmi_refuse(const struct pmi_request *request, const char *format, ...);
/* Returns the field, or refuses the request and returns NULL if it is absent or too long. An empty
 * one counts as absent unless `limit` is PMI_VALUE_MAX. */
const char *pmi_require(const struct pmi_request *request, const struct wire_message *message,
                        const char *key, size_t limit);

/* Returns a copy to answer later and then release, or refuses the request and returns NULL. */
struct pmi_request *pmi_defer(const struct pmi_request *request);
void pmi_release(struct pmi_request *request);
/* A status_fn that answers and releases a deferred request. */
void pmi_conclude(void *request, enum status status);
const char *pmi_status_text(enum status status);

/* keys.c */

pmi_handler pmi_put, pmi_get, pmi_get_job_attribute, pmi_put_node_attribute, pmi_get_node_attribute;
int pmi_open_kvs(struct pmi_engine *engine, struct error *err);
void pmi_serve(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
               void *arg);
/* Answers the waits for node attributes if no task is left that could put one. */
void pmi_review_waiters(struct pmi_engine *engine);

/* collective.c */

pmi_handler pmi_barrier, pmi_ring;
/* Goes on with the collectives that were waiting only for tasks that are gone. */
void pmi_review_rounds(struct pmi_engine *engine);
void pmi_free_round(void *data);

/* dynamic.c */

pmi_handler pmi_publish, pmi_lookup, pmi_unpublish, pmi_spawn, pmi_connect;

#endif
