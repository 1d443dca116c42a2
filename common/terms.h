/* The words that protocols, engines and daemons share: statuses, ranks, collectives and names. */
#ifndef WIREUP_TERMS_H
#define WIREUP_TERMS_H

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

constexpr uint32_t RANK_ALL = UINT32_MAX;
constexpr int JOB_NAME_MAX = 63;

enum status {
    STATUS_OK,
    STATUS_NOT_FOUND,
    STATUS_EXISTS,
    STATUS_TIMEOUT,
    STATUS_UNREACHABLE, /* a daemon or a rank that the request needs is gone */
    STATUS_INVALID,
    STATUS_FAILED,
};

/* One rank of a job, or all of them. A job is one step: PMI's process group, PMIx's namespace. */
struct member {
    const char *job;
    uint32_t rank;
};

enum collective_kind {
    COLLECTIVE_PMI_FENCE,
    COLLECTIVE_PMI_RING,
    COLLECTIVE_PMIX_FENCE,
    COLLECTIVE_CONNECT,
    COLLECTIVE_DISCONNECT,
    COLLECTIVE_GROUP_CONSTRUCT,
    COLLECTIVE_GROUP_DESTRUCT,
    COLLECTIVE_KINDS
};

/* Collectives with the same kind, tag and set of members pair up across nodes in the order of
 * their calls. The order and spelling of the members do not matter. */
struct collective {
    enum collective_kind kind;
    const char *tag; /* may be NULL */
    const struct member *members;
    size_t member_count; /* 0 for the whole step */
    bool collects;       /* it is meant to carry data, even if this node has none */
    unsigned timeout;    /* in seconds; 0 for none */
    /* If set, it takes a long result in parts as they arrive, cut anywhere, with the argument of
     * the outcome, which then holds only the last. */
    void (*take_part)(void *arg, GBytes *part);
};

/* Who can see a published name, and how long it lasts. */
enum name_range {
    RANGE_SESSION,
    RANGE_JOB,
    RANGE_NODE,
    RANGE_RANK
};
enum name_life {
    LIFE_JOB,
    LIFE_RANK,
    LIFE_FIRST_READ,
    LIFE_SESSION
};

struct name {
    const char *key;
    const void *value;
    size_t length;
    bool text;           /* value is a string, and length counts its NUL; else PMIx packed it */
    struct member owner; /* filled in by a lookup */
};

typedef void names_fn(void *arg, enum status status, const struct name *found, size_t count);

#endif
