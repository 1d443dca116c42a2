/* What line.c shares with the parts that read a line's messages or add their own. */
#ifndef WIREUP_PMIX_LINE_H
#define WIREUP_PMIX_LINE_H

#include "plugins/pmix/server/handshake.h"
#include "plugins/pmix/server/server.h"

/* A message starts with one of these, after a count of one. */
enum {
    COMMAND_SIZE = 2
};
enum command {
    COMMAND_JOB_DATA = 0,
    COMMAND_COMMIT = 2,
    COMMAND_FENCE = 3,
    COMMAND_GET = 4,
    COMMAND_FINALIZE = 5,
    COMMAND_LOOKUP = 7,
    COMMAND_SPAWN = 9,
    COMMAND_CONNECT = 10,
    COMMAND_DISCONNECT = 11,
    COMMAND_WANT_EVENTS = 13,
    COMMAND_DROP_EVENTS = 14,
    COMMAND_JOB_CONTROL = 18,
    COMMAND_GROUP_CONSTRUCT = 24,
    COMMAND_GROUP_DESTRUCT = 28,
    COMMAND_REFRESH = 33,
    COMMAND_NONE = 255,
};

/* A connection for one local rank, which serves one client after another. */
struct line {
    uint32_t local;
    struct stream *client;  /* NULL while there is none */
    uint64_t connection;    /* numbers that client */
    struct stream *library; /* NULL until a request is for libpmix */
    GBytes *handshake;
    size_t rank_offset; /* in it */
    char *version;      /* of the client's libpmix */
    bool greeted, finalized;
    uint32_t finalize_tag;
    bool old;             /* its client has PMIx 3 or earlier */
    GPtrArray *postponed; /* GBytes that libpmix is to get when it is loaded */
    uint64_t own_answers; /* to what line_inject() has sent */
    GHashTable *groups;   /* name -> members, for the module */
    GHashTable *requests; /* tag -> struct pending */
                          /* For get.c. */
    GHashTable *gets, *known;
    uint32_t next_in_order;
};

/* A request that is not yet answered, if it is of interest. */
struct pending {
    enum command command;

    bool waits; /* in this collective */
    struct collective collective;
    pmix_proc_t *procs;
    size_t proc_count;
    char *tag;
};

/* A get, or a refresh, in the client's own job. */
struct get {
    pmix_rank_t rank;
    const char *key; /* in the message; NULL for all */
    unsigned timeout;
    bool immediate, refresh, qualified;
};

/* line.c */
void line_adopt(int fd);
/* Sends libpmix a message whose answer is not for the client. */
void line_inject(struct line *line, GBytes *body);
void line_reply(struct line *line, uint32_t tag, GBytes *const *parts, size_t count);
GByteArray *line_begin_reply(const struct line *line, enum status status);
void line_reply_status(struct line *line, uint32_t tag, enum status status);
/* A line for a rank that never had a client, modelled on another's. */
struct line *line_imitate(const struct line *model, uint32_t local);
bool line_any_awaits(enum command command);

/* peek.c. `in` is at the message's first field after the command. */
enum command peek_command(const char *body, size_t length, bool *old);
struct reader peek_reader(char *bytes, size_t length);
void peek_request(struct reader in, struct pending *pending);
bool peek_get(struct reader in, struct get *get);
/* Honours what is about clean-up in a job control. Returns whether that was all. */
bool peek_cleanup(struct reader in);
bool peek_wants_system_events(struct reader in);
pmix_status_t peek_status(char *body, size_t length);
void pending_destroy(struct pending *pending);

/* get.c. The first two return false for a request that is libpmix's to answer. */
bool get_answer(struct line *line, uint32_t tag, const struct get *get);
bool get_refresh(struct line *line, uint32_t tag, const struct get *get);
void get_start_afresh(struct line *line);
void get_forget_habits(void); /* a fence has collected */

/* wanted.c */
void wanted_serve(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
                  void *arg);
void wanted_bequeath(void *self, uint32_t local, bool all, outcome_fn *done, void *arg);
/* Waits as wanted_serve() does, for a reader on this node. */
void wanted_locally(uint32_t local, const char *key, unsigned timeout, outcome_fn *done, void *arg);
void wanted_review(uint32_t local); /* it has committed or ended */

/* fence.c. It takes over `pending`, unless it returns false for a fence that is libpmix's. */
bool fence_enter(struct line *line, uint32_t tag, struct pending *pending);
void fence_review(void); /* a rank has ended */

/* standin.c */
void standin_note(const struct line *line, const struct pending *pending, const char *body,
                  size_t length);
void standin_catch_up(void);

#endif
