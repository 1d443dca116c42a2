/* A fence within the client's own job needs nothing from libpmix, since the daemon has the data. */
#include "plugins/pmix/server/data.h"
#include "plugins/pmix/server/line.h"

#include "common/fence.h"
#include "common/key.h"

#include <string.h>

struct entrant {
    struct line *line;
    uint64_t connection;
    uint32_t tag;
    struct pending *pending;
    GBytes *key;
    struct timer *deadline;
    bool answered;
};

static struct fence *local_fences;
static GQueue retries; /* entrants whose rank is still in a fence that has timed out */
static GQueue lapsed;  /* the entrants of those */

static void answer(struct entrant *entrant, enum status status)
{
    struct line *line = entrant->line;
    if (entrant->answered)
        return;
    entrant->answered = true;
    server->clients[line->local].requests--;
    if (line->client && line->connection == entrant->connection)
        line_reply_status(line, entrant->tag, status);
}

/* The rank stays in the fence, so that one which comes late still pairs up with it. */
static void on_deadline(void *arg)
{
    struct entrant *entrant = arg;

    server->host->leave(server->host, entrant->line->local, &entrant->pending->collective, true);
    answer(entrant, STATUS_TIMEOUT);
    g_queue_push_tail(&lapsed, entrant);
}

/* Zero for a rank's entrants in fences of the same members. */
static int compare_seats(const void *a, const void *b)
{
    const struct entrant *one = a, *other = b;

    return one->line->local != other->line->local || !g_bytes_equal(one->key, other->key);
}

static void on_answer(void *arg, const struct fence_answer *result)
{
    g_autofree struct entrant *entrant = arg;

    const GList *next = g_queue_remove(&lapsed, entrant)
                            ? g_queue_find_custom(&retries, entrant, compare_seats)
                            : NULL;

    /* The host has taken this fence's end for that of the rank's next one. */
    if (next && !((const struct entrant *)next->data)->answered)
        server->host->enter(server->host, entrant->line->local,
                            &((const struct entrant *)next->data)->pending->collective);
    g_queue_remove(&retries, entrant);
    answer(entrant, result->status);
    g_bytes_unref(entrant->key);
    timer_free(entrant->deadline);
    pending_destroy(entrant->pending);
}

static void on_outcome(void *round, const struct outcome *outcome)
{
    const struct entrant *first = fence_round_first(round);

    g_bytes_unref(data_absorb(outcome->data, &first->pending->collective));
    fence_round_answer(round, &(struct fence_answer){outcome->status, outcome->data, 0, 0});
}

static void on_full(void *arg, struct fence_round *round)
{
    const struct entrant *first = fence_round_first(round);
    struct collective fence = first->pending->collective;
    g_autoptr(GBytes) data = data_contribute(&fence, NULL);

    (void)arg;
    fence.timeout = 0;
    server->host->collect(server->host, &fence, data, on_outcome, round);
}

static int64_t count_missing(void *arg, const struct fence_round *round)
{
    const struct step *step = server->step;
    g_autoptr(GArray) members = key_ranks(fence_round_key(round), step->name, step->size);
    int64_t missing = 0;

    (void)arg;
    for (uint32_t i = 0; i < step->task_count; i++)
        missing += key_ranks_have(members, step->tasks[i].rank) && !fence_round_has(round, i) &&
                   !(step->survive && server->clients[i].ended);
    return missing;
}

bool fence_enter(struct line *line, uint32_t tag, struct pending *pending)
{
    static const struct fence_ops ops = {count_missing, on_full};
    const struct collective *fence = &pending->collective;

    for (size_t i = 0; i < fence->member_count; i++)
        if (strcmp(fence->members[i].job, server->step->name) != 0)
            return false;
    struct entrant *entrant = g_new(struct entrant, 1);
    *entrant = (struct entrant){line, line->connection, tag, pending,
                                .key = key_create(fence, server->step->name, server->step->size)};
    server->clients[line->local].requests++;
    if (!collective_includes(fence, server->step->tasks[line->local].rank)) {
        on_answer(entrant, &(struct fence_answer){.status = STATUS_INVALID});
        return true;
    }
    if (fence->timeout) {
        entrant->deadline = timer_new(server->host->loop, on_deadline, entrant);
        timer_start(entrant->deadline, fence->timeout * 1000ULL);
    }
    if (!local_fences)
        local_fences = fence_create(&ops, NULL);
    if (g_queue_find_custom(&lapsed, entrant, compare_seats))
        g_queue_push_tail(&retries, entrant);
    g_autoptr(GBytes) key = g_bytes_ref(entrant->key);
    server->host->enter(server->host, line->local, fence);
    fence_join(local_fences, key, line->local, NULL, on_answer, entrant);
    return true;
}

void fence_review(void)
{
    if (local_fences && server->step->survive)
        fence_recount(local_fences);
}
