/* The engine behind every collective: it gathers one contribution from each of several parties, and
 * gives them all one answer.
 *
 * A node daemon's parties are itself and its children in the tree, the coordinator's are nodes, and
 * the broker's are steps. Each owner either concludes a full round itself or passes it up as one
 * contribution of its own, so one engine serves at every level. It has no sockets. */
#ifndef WIREUP_FENCE_H
#define WIREUP_FENCE_H

#include "common/terms.h"

/* A long answer comes in parts, which are passed on as they arrive. */
enum {
    FENCE_PART_SIZE = 256 * 1024
};

struct fence_answer {
    enum status status;
    GBytes *data;       /* never NULL */
    uint64_t remaining; /* bytes in later parts */
    uint64_t context;
};

typedef void fence_answer_fn(void *arg, const struct fence_answer *answer);

struct fence;
struct fence_round;

struct fence_ops {
    /* How many parties the round still waits for, given who has joined it. It is asked when the
     * round begins and on fence_recount(). A negative number fails the round. */
    int64_t (*missing)(void *arg, const struct fence_round *round);
    /* All have joined: call fence_round_conclude(), or fence_round_answer() for each part. */
    void (*full)(void *arg, struct fence_round *round);
};

struct fence *fence_create(const struct fence_ops *ops, void *arg);
void fence_destroy(struct fence *fence);

/* Adds a party to the oldest round with this key that it has not joined. `data` may be NULL. */
void fence_join(struct fence *fence, GBytes *key, uintptr_t party, GBytes *data,
                fence_answer_fn *answer, void *arg);

/* The same for a contribution in several pieces, which stay together. */
void fence_join_pieces(struct fence *fence, GBytes *key, uintptr_t party, GBytes *const *pieces,
                       size_t count, fence_answer_fn *answer, void *arg);

/* Call it when parties have gone. */
void fence_recount(struct fence *fence);

GBytes *fence_round_key(const struct fence_round *round);
void *fence_round_first(const struct fence_round *round); /* the argument of the first to join */
bool fence_round_has(const struct fence_round *round, uintptr_t party);
uint32_t fence_round_size(const struct fence_round *round);           /* how many have joined */
const GPtrArray *fence_round_pieces(const struct fence_round *round); /* of GBytes */
uintptr_t fence_round_party(const struct fence_round *round, uint32_t index);

/* Data on its way out, which is freed as it is cut into parts. All zeros is an empty one. */
struct fence_load {
    GQueue pieces;
    uint64_t size;
};

void fence_load_add(struct fence_load *load, GBytes *piece);
GBytes *fence_load_cut(struct fence_load *load); /* at most FENCE_PART_SIZE bytes; never NULL */

/* Takes the contributions out of a full round. */
struct fence_load fence_round_unload(struct fence_round *round);

/* Answers with all the contributions, and frees the round. */
void fence_round_conclude(struct fence_round *round, uint64_t context);

/* Passes on one part of an answer; the last frees the round. Parties get it in the order in which
 * they joined, except that FENCE_SELF is last: a daemon may not outlive its own tasks' release. */
constexpr uintptr_t FENCE_SELF = UINTPTR_MAX;
void fence_round_answer(struct fence_round *round, const struct fence_answer *answer);

/* Contexts count up from here: from a start that differs between owners, and is never 0. */
uint64_t fence_first_context(const char *owner);

/* Joins the parts of an answer. Returns NULL until the last, then a new reference to the whole. */
GBytes *fence_assemble(GByteArray **partial, const struct fence_answer *answer);

/* The tree: node 0 is its root. */
uint32_t fence_tree_parent(uint32_t node, uint32_t fanout);
uint32_t fence_tree_children(uint32_t node, uint32_t node_count, uint32_t fanout);

#endif
