/* Fences, group barriers and Slurm's ring. A round gathers the local members of one collective and
 * then hands it to the host. A task that enters the same collective again, from another thread,
 * joins the next round of it. */
#include "plugins/pmi/engine.h"

#include "common/key.h"
#include "mapping/map.h"
#include "plugins/pmi/record.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEFT, /* the details of a ring's request: what each neighbour is to get */
    RIGHT,
};

struct seat {
    bool member;
    struct pmi_request *request; /* NULL until the task has entered */
};

struct round {
    struct pmi_engine *engine;
    struct collective collective;
    char *tag;
    struct member *members;
    char *group;   /* a digest of the members; NULL for the whole step */
    bool confined; /* every member is on this node */
    uint32_t missing;
    bool collecting;
    GBytes *kept; /* the news of a confined round, which need not travel */
    uint64_t mark;
    GByteArray *rest; /* of the last part of the result */
    bool failed;
    GList link;
    struct error err;
    struct seat seats[];
};

void pmi_free_round(void *data)
{
    struct round *round = data;

    g_queue_unlink(&round->engine->rounds, &round->link);
    g_free(round->tag);
    g_free(round->members);
    g_free(round->group);
    if (round->kept)
        g_bytes_unref(round->kept);
    g_clear_pointer(&round->rest, g_byte_array_unref);
    g_free(round);
}

/* Fails every request if there is a reason. Otherwise a ring's have been answered already. */
static void close_round(struct round *round, const char *reason)
{
    for (uint32_t i = 0; i < round->engine->step->task_count; i++) {
        struct pmi_request *request = round->seats[i].request;

        if (!request)
            continue;
        round->engine->host->leave(round->engine->host, i, &round->collective, false);
        if (reason)
            pmi_fail(request, reason);
        else if (round->collective.kind == COLLECTIVE_PMI_FENCE)
            pmi_acknowledge(request);
        pmi_release(request);
    }
    pmi_free_round(round);
}

static void take_part(void *arg, GBytes *part)
{
    struct round *round = arg;

    if (!round->failed)
        round->failed = kvs_merge_part(round->engine->kvs, &round->rest, part, &round->err) < 0;
}

static void barrier_done(void *arg, const struct outcome *outcome)
{
    struct round *round = arg;
    struct pmi_engine *engine = round->engine;
    struct error err;

    if (outcome->status != STATUS_OK) {
        close_round(round, pmi_status_text(outcome->status));
    } else if (round->failed ||
               kvs_merge(engine->kvs, &round->rest, round->kept ? round->kept : outcome->data,
                         &round->err) < 0) {
        errorf(&err, "a PMI fence failed on %s: %s", engine->step->hostname, round->err.text);
        engine->host->say(engine->host, err.text);
        close_round(round, err.text);
    } else {
        kvs_delivered(engine->kvs, round->group, round->mark);
        close_round(round, nullptr);
    }
}

/* The ring runs through the nodes in order, and within each through its tasks. A node tells the
 * others its index and, with the number of its tasks, the values at its two ends. */
struct arc {
    uint32_t count;
    const char *left, *right;
};

static GBytes *ring_news(const struct round *round)
{
    const struct step *step = round->engine->step;
    GString *news = g_string_new(nullptr);
    struct arc arc = {0, "", ""};

    for (uint32_t i = 0; i < step->task_count; i++) {
        const struct pmi_request *request = round->seats[i].request;

        if (!request)
            continue;
        if (arc.count++ == 0)
            arc.left = request->detail[LEFT];
        arc.right = request->detail[RIGHT];
    }
    record_append(news, step->node, "", "");
    record_append(news, arc.count, arc.left, arc.right);
    return g_string_free_to_bytes(news);
}

/* Returns the arcs by node, or NULL if the data is not that of a ring through this node. */
static struct arc *read_arcs(const struct step *step, GBytes *data)
{
    uint32_t nodes = map_node_count(step->map), node;
    struct arc *arcs = g_new0(struct arc, nodes);
    struct records records = records_of(data);
    const char *unused;

    while (record_next(&records, &node, &unused, &unused) && node < nodes &&
           record_next(&records, &arcs[node].count, &arcs[node].left, &arcs[node].right))
        continue;
    if (records.left || arcs[step->node].count == 0)
        g_clear_pointer(&arcs, g_free);
    return arcs;
}

static void answer_ring(const struct pmi_request *request, uint32_t position, const char *left,
                        const char *right)
{
    struct wire_writer *writer = pmi_reply(request);

    wire_add_int(writer, "ring-count", position);
    wire_add(writer, "ring-left", left);
    wire_add(writer, "ring-right", right);
    pmi_send(request, -1);
}

static void ring_done(void *arg, const struct outcome *outcome)
{
    struct round *round = arg;
    const struct step *step = round->engine->step;
    uint32_t nodes = map_node_count(step->map), before = step->node, after = step->node;
    g_autofree struct arc *arcs = read_arcs(step, outcome->data);
    const struct pmi_request *previous = nullptr;
    uint32_t position = 0;
    const char *left;

    if (outcome->status != STATUS_OK || !arcs) {
        close_round(round, pmi_status_text(outcome->status));
        return;
    }
    for (uint32_t node = 0; node < step->node; node++)
        position += arcs[node].count;
    do
        before = (before + nodes - 1) % nodes;
    while (arcs[before].count == 0);
    do
        after = (after + 1) % nodes;
    while (arcs[after].count == 0);

    left = arcs[before].right;
    for (uint32_t i = 0; i < step->task_count; i++) {
        const struct pmi_request *request = round->seats[i].request;

        if (request && previous) {
            answer_ring(previous, position++, left, request->detail[LEFT]);
            left = previous->detail[RIGHT];
        }
        if (request)
            previous = request;
    }
    answer_ring(previous, position, left, arcs[after].left);
    close_round(round, nullptr);
}

/* The round may be gone when this returns. */
static void collect(struct round *round)
{
    struct host *host = round->engine->host;
    bool ring = round->collective.kind == COLLECTIVE_PMI_RING;
    g_autoptr(GBytes) news =
        ring ? ring_news(round) : kvs_news(round->engine->kvs, round->group, &round->mark);
    /* The host's arguments must outlive an outcome that comes before collect() returns. */
    struct collective collective = round->collective;
    g_autofree char *tag = g_strdup(round->tag);
    g_autofree struct member *members = g_new(struct member, collective.member_count);

    for (size_t i = 0; i < collective.member_count; i++)
        members[i] = round->members[i];
    collective.tag = tag;
    collective.members = members;
    collective.take_part = ring ? nullptr : take_part;
    round->collecting = true;
    if (round->confined)
        round->kept = g_steal_pointer(&news);
    host->collect(host, &collective, news, ring ? ring_done : barrier_done, round);
}

static bool is_excused(const struct pmi_engine *engine, uint32_t local)
{
    return engine->step->survive && engine->tasks[local].gone;
}

static void count_missing(struct round *round)
{
    round->missing = 0;
    for (uint32_t i = 0; i < round->engine->step->task_count; i++) {
        if (round->seats[i].member && !round->seats[i].request && !is_excused(round->engine, i))
            round->missing++;
    }
}

void pmi_review_rounds(struct pmi_engine *engine)
{
    for (GList *link = engine->rounds.head; link;) {
        struct round *round = link->data;

        count_missing(round);
        if (round->collecting || round->missing > 0) {
            link = link->next;
        } else {
            collect(round);
            link = engine->rounds.head;
        }
    }
}

/* `ranks` is sorted, or NULL for the whole step. */
static struct round *open_round(struct pmi_engine *engine, enum collective_kind kind,
                                const GArray *ranks, const char *group, const char *tag)
{
    const struct step *step = engine->step;
    struct round *round = g_malloc(sizeof *round + step->task_count * sizeof *round->seats);
    uint32_t count = ranks ? ranks->len : 0, here = 0;

    *round = (struct round){.engine = engine,
                            .tag = g_strdup(tag),
                            .members = g_new(struct member, count),
                            .group = g_strdup(group),
                            .link.data = round};
    for (uint32_t i = 0; i < count; i++)
        round->members[i] = (struct member){step->name, g_array_index(ranks, uint32_t, i)};
    for (uint32_t i = 0; i < step->task_count; i++) {
        round->seats[i] = (struct seat){key_ranks_have(ranks, step->tasks[i].rank), nullptr};
        here += round->seats[i].member;
    }
    round->confined = here == count;
    round->collective = (struct collective){.kind = kind,
                                            .tag = round->tag,
                                            .members = round->members,
                                            .member_count = count,
                                            .collects = !round->confined};
    count_missing(round);
    g_queue_push_tail_link(&engine->rounds, &round->link);
    return round;
}

static void enter(struct pmi_request *request, enum collective_kind kind, const GArray *ranks,
                  const char *tag)
{
    struct pmi_engine *engine = request->engine;
    struct round *round = nullptr;
    g_autofree char *group = nullptr;

    if (ranks)
        group = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)ranks->data,
                                            ranks->len * sizeof(uint32_t));
    for (GList *link = engine->rounds.head; link && !round; link = link->next) {
        round = link->data;
        if (round->collecting || round->seats[request->local].request ||
            round->collective.kind != kind || g_strcmp0(round->tag, tag) != 0 ||
            g_strcmp0(round->group, group) != 0)
            round = nullptr;
    }
    if (!round)
        round = open_round(engine, kind, ranks, group, tag);
    round->seats[request->local].request = request;
    round->missing--;
    engine->host->enter(engine->host, request->local, &round->collective);
    if (round->missing == 0)
        collect(round);
}

/* Reads "NODE" or "0,8,16", up to `end`, as sorted ranks without repeats. */
static int read_group(const struct step *step, const char *at, const char *end, GArray *ranks,
                      struct error *err)
{
    guint kept = 0;

    if (g_str_has_prefix(at, "NODE") && at + strlen("NODE") == end) {
        for (uint32_t i = 0; i < step->task_count; i++)
            g_array_append_val(ranks, step->tasks[i].rank);
    } else {
        for (char *stop; at <= end; at = stop + 1) {
            guint64 wide = g_ascii_strtoull(at, &stop, 10);
            uint32_t rank = wide;

            if (!g_ascii_isdigit(*at) || (stop != end && *stop != ','))
                return errorf(err, "a barrier's group is not WORLD, NODE or a list of ranks");
            if (wide >= step->size)
                return errorf(err,
                              "a barrier's group has rank %" G_GUINT64_FORMAT
                              ", but the job has %u ranks",
                              wide, step->size);
            g_array_append_val(ranks, rank);
        }
    }
    g_array_sort(ranks, key_compare_ranks);
    for (guint i = 0; i < ranks->len; i++) {
        uint32_t *rank = (uint32_t *)ranks->data;

        if (kept == 0 || rank[i] != rank[kept - 1])
            rank[kept++] = rank[i];
    }
    g_array_set_size(ranks, kept);
    return 0;
}

static void group_barrier(struct pmi_request *request, const char *group)
{
    const struct step *step = request->engine->step;
    const char *end = strchrnul(group, ':'), *tag = *end ? end + 1 : "0";
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool world = g_str_has_prefix(group, "WORLD") && group + strlen("WORLD") == end;
    struct error err;

    if (!*tag || strlen(tag) >= sizeof request->tag || tag[strspn(tag, "-0123456789")]) {
        pmi_refuse(request, "a barrier's tag is not a number");
        return;
    }
    g_strlcpy(request->tag, tag, sizeof request->tag);
    if (!world && read_group(step, group, end, ranks, &err) < 0)
        pmi_refuse(request, "%s", err.text);
    else if (!world && !key_ranks_have(ranks, step->tasks[request->local].rank))
        pmi_refuse(request, "the task is not in the group of its barrier");
    else if ((request = pmi_defer(request)))
        enter(request, COLLECTIVE_PMI_FENCE, world || ranks->len == step->size ? nullptr : ranks,
              strcmp(tag, "0") == 0 ? nullptr : tag);
}

void pmi_barrier(struct pmi_request *request, const struct wire_message *message)
{
    const char *group = wire_get(message, "group");

    if (group)
        group_barrier(request, group);
    else if ((request = pmi_defer(request)))
        enter(request, COLLECTIVE_PMI_FENCE, nullptr, nullptr);
}

void pmi_ring(struct pmi_request *request, const struct wire_message *message)
{
    const char *left = pmi_require(request, message, "ring-left", PMI_VALUE_MAX);
    const char *right = left ? pmi_require(request, message, "ring-right", PMI_VALUE_MAX) : nullptr;

    if (right && (request = pmi_defer(request))) {
        request->detail[LEFT] = g_strdup(left);
        request->detail[RIGHT] = g_strdup(right);
        enter(request, COLLECTIVE_PMI_RING, nullptr, nullptr);
    }
}
