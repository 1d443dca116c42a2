/* The report of report=timing. It is shown when the step ends, or sooner if a fence has ended and
 * the nodes have then been quiet for a while, so that a long job need not finish first. */
#include "server/coordinator/coordinator.h"

#include "common/base/handoff.h"
#include "common/key.h"
#include "server/roles.h"

enum {
    QUIET_MILLISECONDS = 5000
};

/* When the nodes have passed one milestone, in milliseconds. */
struct span {
    uint32_t count;
    double first, last, last_but_one;
    const struct site *first_site, *last_site;
    uint32_t first_number, last_number;
};

struct fence_times {
    GBytes *key;
    uint32_t turn;
    struct span in, out;
    uint64_t bytes;
};

struct timeline {
    gint64 began;
    struct span spans[MILESTONE_FENCE_IN];
    struct fence_times fences[MILESTONE_MOST_FENCES];
    unsigned fence_count, fences_shown;
    bool start_shown;
    struct timer *quiet;
};

static void span_add(struct span *span, const struct site *site, uint32_t number)
{
    double now = (double)(g_get_monotonic_time() - site->coordinator->timeline->began) / 1e3;

    if (span->count++ == 0)
        *span = (struct span){
            .count = 1, .first = now, .last = now, .first_site = site, .first_number = number};
    span->last_but_one = span->last;
    span->last = now;
    span->last_site = site;
    span->last_number = number;
}

static void show_nodes(const char *label, const struct span *span)
{
    if (span->count)
        say("  %s: first node at %.1f, last at %.1f (%s)", label, span->first, span->last,
            site_name(span->last_site));
}

static void show_start(const struct coordinator *coordinator)
{
    const struct span *spans = coordinator->timeline->spans;
    const struct span *first = &spans[MILESTONE_FIRST_INIT], *last = &spans[MILESTONE_LAST_INIT];

    say("timing of step %s, in ms since its launch began:", handoff_get(HANDOFF_STEP));
    show_nodes("launch", &spans[MILESTONE_LAUNCHED]);
    show_nodes("daemons ready", &spans[MILESTONE_READY]);
    if (!first->count) {
        say("  init: no rank has initialised");
        return;
    }
    g_autofree char *end = last->count < coordinator->site_count
                               ? g_strdup("but some have not initialised")
                               : g_strdup_printf("last at %.1f (rank %u on %s)", last->last,
                                                 last->last_number, site_name(last->last_site));
    say("  init: first at %.1f (rank %u on %s), %s", first->first, first->first_number,
        site_name(first->first_site), end);
}

static void show_fence(const struct fence_times *fence, unsigned number)
{
    static const char *const kinds[COLLECTIVE_KINDS] = {
        "PMI", "PMI ring", "PMIx", "connect", "disconnect", "group construct", "group destruct"};
    enum collective_kind kind = key_kind(fence->key);
    g_autofree char *end = fence->out.count < fence->in.count
                               ? g_strdup("not over")
                               : g_strdup_printf("over at %.1f, %" G_GUINT64_FORMAT " bytes",
                                                 fence->out.last, fence->bytes);

    say("  fence %u (%s%s): first node in at %.1f, last at %.1f (%s), %s", number,
        kind < COLLECTIVE_KINDS ? kinds[kind] : "other",
        key_is_whole_step(fence->key) ? "" : ", listed ranks", fence->in.first, fence->in.last,
        site_name(fence->in.last_site), end);
}

/* The node for which the others have waited longest in fences, once it alone was missing. */
static void show_slowest(const struct coordinator *coordinator)
{
    const struct timeline *timeline = coordinator->timeline;
    g_autofree double *waited = g_new0(double, coordinator->site_count);
    uint32_t slowest = 0;

    for (unsigned i = 0; i < timeline->fence_count; i++) {
        const struct span *in = &timeline->fences[i].in;
        uint32_t node = in->last_site->index;

        if (timeline->fences[i].out.count)
            waited[node] += in->last - in->last_but_one;
        if (waited[node] > waited[slowest])
            slowest = node;
    }
    if (waited[slowest] > 0)
        say("  slowest node: %s, for which the others have waited %.1f",
            site_name(&coordinator->sites[slowest]), waited[slowest]);
}

void timeline_show(struct coordinator *coordinator)
{
    struct timeline *timeline = coordinator->timeline;

    if (!timeline || (timeline->start_shown && timeline->fences_shown == timeline->fence_count))
        return;
    if (!timeline->start_shown)
        show_start(coordinator);
    timeline->start_shown = true;
    for (; timeline->fences_shown < timeline->fence_count; timeline->fences_shown++)
        show_fence(&timeline->fences[timeline->fences_shown], timeline->fences_shown + 1);
    if (timeline->fence_count == MILESTONE_MOST_FENCES)
        say("  later fences are not timed");
    show_slowest(coordinator);
}

static void on_quiet(void *arg)
{
    struct coordinator *coordinator = arg;
    const struct timeline *timeline = coordinator->timeline;

    for (unsigned i = 0; i < timeline->fence_count; i++)
        if (timeline->fences[i].out.count < timeline->fences[i].in.count)
            return;
    timeline_show(coordinator);
}

struct timeline *timeline_create(struct coordinator *coordinator)
{
    if (!(setting_reports(handoff_setting(SETTING_REPORT)) & REPORT_TIMING))
        return nullptr;
    struct timeline *timeline = g_new0(struct timeline, 1);

    timeline->began = g_get_monotonic_time();
    timeline->quiet = timer_new(coordinator->loop, on_quiet, coordinator);
    return timeline;
}

void timeline_launched(const struct site *site)
{
    if (site->coordinator->timeline)
        span_add(&site->coordinator->timeline->spans[MILESTONE_LAUNCHED], site, 0);
}

static struct fence_times *find_fence(struct timeline *timeline, GBytes *key, uint32_t turn,
                                      bool add)
{
    struct fence_times *fence = timeline->fences;

    for (; fence < timeline->fences + timeline->fence_count; fence++)
        if (fence->turn == turn && g_bytes_equal(fence->key, key))
            return fence;
    if (!add || timeline->fence_count == MILESTONE_MOST_FENCES)
        return nullptr;
    timeline->fence_count++;
    *fence = (struct fence_times){.key = g_bytes_ref(key), .turn = turn};
    return fence;
}

void timeline_note(const struct site *site, GVariant *args)
{
    struct timeline *timeline = site->coordinator->timeline;
    g_autoptr(GVariant) packed_key = nullptr;
    uint8_t milestone;
    uint32_t number;
    uint64_t bytes;

    if (!timeline)
        return;
    g_variant_get(args, "(yu@ayt)", &milestone, &number, &packed_key, &bytes);
    if (milestone < MILESTONE_FENCE_IN) {
        span_add(&timeline->spans[milestone], site, number);
        return;
    }
    g_autoptr(GBytes) key = g_variant_get_data_as_bytes(packed_key);
    bool entering = milestone == MILESTONE_FENCE_IN;
    struct fence_times *fence = find_fence(timeline, key, number, entering);

    if (!fence)
        return;
    span_add(entering ? &fence->in : &fence->out, site, 0);
    fence->bytes = MAX(fence->bytes, bytes);
    timer_start(timeline->quiet, QUIET_MILLISECONDS);
}
