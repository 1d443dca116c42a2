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
    struct timer *deadline;
    bool answered;
};

static struct fence *local_fences;

static void answer(struct entrant *entrant, enum status status)
{
    struct line *line = entrant->line;
    if (entrant->answered)
        return;
    entrant->answered = true;
    server->clients[line->local].requests--;
    server->host->leave(server->host, line->local, &entrant->pending->collective,
                        status == STATUS_TIMEOUT);
    if (line->client && line->connection == entrant->connection)
        line_reply_status(line, entrant->tag, status);
}

/* The rank stays in the fence, so that one which comes late still pairs up with it. */
static void on_deadline(void *entrant)
{
    answer(entrant, STATUS_TIMEOUT);
}

static void on_answer(void *arg, const struct fence_answer *result)
{
    g_autofree struct entrant *entrant = arg;

    answer(entrant, result->status);
    timer_free(entrant->deadline);
    pending_destroy(entrant->pending);
}

static void on_outcome(void *round, const struct outcome *outcome)
{
    const struct entrant *first = fence_round_first(round);

    g_bytes_unref(data_absorb(outcome->data, &first->pending->collective));
    fence_round_answer(round, &(struct fence_answer){outcome->status, outcome->data, 0, 0});
}

static void on_full(void *, struct fence_round *round)
{
    const struct entrant *first = fence_round_first(round);
    struct collective fence = first->pending->collective;
    g_autoptr(GBytes) data = data_contribute(&fence, nullptr);

    fence.timeout = 0;
    server->host->collect(server->host, &fence, data, on_outcome, round);
}

static int64_t count_missing(void *, const struct fence_round *round)
{
    const struct step *step = server->step;
    g_autoptr(GArray) members = key_ranks(fence_round_key(round), step->name, step->size);
    int64_t missing = 0;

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
    if (!collective_includes(fence, server->step->tasks[line->local].rank)) {
        line_reply_status(line, tag, STATUS_INVALID);
        pending_destroy(pending);
        return true;
    }
    struct entrant *entrant = g_new(struct entrant, 1);
    *entrant = (struct entrant){line, line->connection, tag, .pending = pending};
    server->clients[line->local].requests++;
    if (fence->timeout) {
        entrant->deadline = timer_new(server->host->loop, on_deadline, entrant);
        timer_start(entrant->deadline, fence->timeout * 1000ULL);
    }
    if (!local_fences)
        local_fences = fence_create(&ops, nullptr);
    g_autoptr(GBytes) key = key_create(fence, server->step->name, server->step->size);
    server->host->enter(server->host, line->local, fence);
    fence_join(local_fences, key, line->local, nullptr, on_answer, entrant);
    return true;
}

void fence_review(void)
{
    if (local_fences && server->step->survive)
        fence_recount(local_fences);
}
