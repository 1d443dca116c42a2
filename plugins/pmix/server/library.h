/* Between the server and the module that hosts libpmix. */
#ifndef WIREUP_PMIX_LIBRARY_H
#define WIREUP_PMIX_LIBRARY_H

#include "plugins/pmix/server/line.h"

/* What the server lends to the module. */
struct library_loan {
    struct server *server;
    /* Call it before PMIx_server_init(). libpmix then has no port of its own. */
    int (*capture)(void);
    GBytes *(*contribute)(const struct collective *fence, GBytes *opaque); /* as in data.h */
    GBytes *(*absorb)(GBytes *contributions, const struct collective *fence);
    bool (*any_awaits)(enum command command);
};

struct library_module {
    int (*start)(const struct library_loan *loan, struct error *err);
    void (*stop)(void); /* the daemon is about to exit */
    void (*announce_failure)(uint32_t rank);
    /* Calls back with what an old client has committed. */
    void (*read)(uint32_t rank, void (*done)(void *arg, GBytes *data), void *arg);
    size_t (*measure)(char *value, size_t most); /* as in struct reader */
    /* These return the message to send in place of the one given, or NULL. */
    GBytes *(*translate_request)(struct line *line, enum command command, const char *body,
                                 size_t length);
    GBytes *(*translate_reply)(struct line *line, const struct pending *pending, const char *body,
                               size_t length);
};

/* The server's side. */

extern const struct library_module *library; /* NULL until it is loaded */

void library_reserve(void);
/* Returns false if it cannot be loaded, having ended the step. */
bool library_load(void);
/* Keeps a request about events, unless libpmix is to have it now. */
bool library_postpone(struct line *line, const char *body, size_t length);
void library_announce_failure(void *self, uint32_t rank);

#endif
