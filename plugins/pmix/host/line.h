/* What line.c shares with the parts that read a line's messages or add their own. */
#ifndef WIREUP_PMIX_LINE_H
#define WIREUP_PMIX_LINE_H

#include "plugins/pmix/handshake.h"
#include "plugins/pmix/host/host.h"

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
    COMMAND_JOB_CONTROL = 18,
    COMMAND_GROUP_CONSTRUCT = 24,
    COMMAND_GROUP_DESTRUCT = 28,
    COMMAND_REFRESH = 33,
    COMMAND_NONE = 255,
};

/* Clients count their tags up from 100, and libpmix its own from half the range. */
#define OWN_TAG 0x40000000U

enum generation {
    GENERATION_4,
    GENERATION_4_2_4,
    GENERATION_6
};

/* A connection to libpmix for one local rank, which serves one client after another. */
struct line {
    uint32_t local;
    struct stream *client;  /* NULL while there is none */
    uint64_t connection;    /* numbers that client */
    struct stream *library; /* NULL until a request is for libpmix */
    uint32_t waiting_tag;   /* of its request for the job data, which another line is fetching */
    GBytes *handshake;
    size_t rank_offset; /* in it */
    bool greeted, finalized;
    uint32_t finalize_tag;
    bool old; /* its client has PMIx 3 or earlier */
    enum generation generation;
    GHashTable *groups;   /* name -> members, for translate.c */
    GHashTable *requests; /* tag -> struct pending */
    GHashTable *gets;     /* for get.c */
};

/* A request that libpmix has not answered, if it is of interest. */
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
    char *key; /* NULL for all */
    unsigned timeout;
    bool immediate, refresh, qualified;
};

/* line.c */
/* Sends libpmix a message whose answer is not for the client. */
void line_inject(struct line *line, GBytes *body);
void line_reply(struct line *line, uint32_t tag, GBytes *body);
/* A line for a rank that never had a client, modelled on another's. */
struct line *line_imitate(const struct line *model, uint32_t local);
bool line_any_awaits(enum command command);

/* peek.c */
enum command peek_command(const char *body, size_t length, bool *old);
void peek_request(const char *body, size_t length, struct pending *pending);
bool peek_get(const char *body, size_t length, struct get *get); /* the caller frees the key */
pmix_status_t peek_status(const char *body, size_t length);
GBytes *buffer_finish(const pmix_data_buffer_t *buffer); /* takes over what was packed */
void pending_destroy(struct pending *pending);
pmix_data_buffer_t buffer_over(const void *bytes, size_t length); /* to unpack from */
bool buffer_take(pmix_data_buffer_t *buffer, void *values, size_t count, pmix_data_type_t type);

/* An array follows its length. Returns false if there is none; else the caller destructs it. */
bool buffer_take_array(pmix_data_buffer_t *buffer, pmix_data_array_t *array, pmix_data_type_t type);

/* translate.c. These return the message to send in place of the one given, or NULL. */
enum generation translate_generation(const char *version);
GBytes *translate_construct_request(const struct line *line, const char *body, size_t length);
GBytes *translate_construct_reply(struct line *line, const struct pending *pending,
                                  const char *body, size_t length);
GBytes *translate_destruct_request(struct line *line, const char *body, size_t length);

/* get.c. The first two return false for a request that is libpmix's to answer. */
bool get_answer(struct line *line, uint32_t tag, const struct get *get);
bool get_refresh(struct line *line, uint32_t tag, const struct get *get);
void get_forget_habits(void); /* a fence has collected */

/* fence.c. It takes over `pending`, unless it returns false for a fence that is libpmix's. */
bool fence_enter(struct line *line, uint32_t tag, struct pending *pending);
void fence_review(void); /* a rank has ended */

/* jobdata.c */
bool jobdata_answer(struct line *line, uint32_t tag); /* false if libpmix is to */
void jobdata_note(const struct line *line, const char *body, size_t length); /* its answer */

/* standin.c */
void standin_note(const struct line *line, const struct pending *pending, const char *body,
                  size_t length);
void standin_catch_up(void);

#endif
