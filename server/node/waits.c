/* A collective that is over within a tick costs no message. One that takes longer is reported to
 * the coordinator, which knows whether a member has gone. Time is counted in ticks rather than read
 * from a clock, so a job that is suspended does not come back late. */
#include "server/node/node.h"

#include "common/base/handoff.h"
#include "common/key.h"

#include <string.h>

enum {
    TICK_MILLISECONDS = 250,
    TICKS = 1000 / TICK_MILLISECONDS, /* in a second */
    URGENT_TICKS = 2 * TICKS,
    EXPIRED_TICKS = 5 * TICKS, /* for the coordinator to ask who had come */
};

struct wait {
    struct wait *next;
    GBytes *key;
    uint64_t ticks;
    unsigned timeout; /* the caller's */
    uint32_t waiting; /* local ranks */
    uint32_t depth[]; /* for each local rank, how many calls it has open */
};

struct waits {
    struct wait *open, *expired; /* lists, which seldom have more than one */
    struct timer *tick;
    GVariant *reported;
    unsigned patience, timeout;
    bool finished_any, urgent;
};

/* Returns what points to the wait with this key, or to NULL at the list's end. */
static struct wait **find(struct wait **list, GBytes *key)
{
    while (*list && (*list)->key != key && !g_bytes_equal((*list)->key, key))
        list = &(*list)->next;
    return list;
}

static void drop(struct wait **place)
{
    g_autofree struct wait *wait = *place;

    *place = wait->next;
    g_bytes_unref(wait->key);
}

static void report_late(struct node *node, const struct wait *wait, enum lateness lateness,
                        unsigned seconds)
{
    if (node->cut_off && lateness == LATE_TIMEOUT)
        node_fail(node, "a fence on %s has waited %u s, which is the setting timeout",
                  node->step.hostname, seconds);
    link_send(
        node->coordinator, MESSAGE_LATE,
        g_variant_new("(y@ayuu)", lateness, variant_key(wait->key), node->tree_rounds, seconds));
}

void waits_expire(struct node *node, GBytes *key)
{
    struct waits *waits = node->waits;
    struct wait **place = find(&waits->open, key), *wait = *place;

    if (!wait)
        return;
    report_late(node, wait, LATE_OWN, wait->timeout);
    wait->ticks = 0;
    *place = wait->next;
    if (*(place = find(&waits->expired, key)))
        drop(place);
    wait->next = waits->expired;
    waits->expired = wait;
}

/* With no coordinator, this is all that the daemon can know. */
static void judge_alone(struct node *node, const struct wait *wait)
{
    const struct step *step = &node->step;
    g_autoptr(GArray) members = key_ranks(wait->key, step->name, step->size);

    for (uint32_t i = 0; i < step->task_count; i++)
        if (!step->survive && tasks_is_gone(node, i) &&
            key_ranks_have(members, step->tasks[i].rank))
            node_fail(node, "rank %u on %s has ended, but others wait for it in a fence",
                      step->tasks[i].rank, step->hostname);
    if (!members && peers_lost_tree(node))
        node_fail(node, "a fence waits for a node that is gone, and %s", node->cut_off);
}

static void report_waiting(struct node *node, GVariant *keys)
{
    struct waits *waits = node->waits;
    bool any = g_variant_n_children(keys);
    g_autoptr(GVariant) report =
        g_variant_ref_sink(g_variant_new("(uu@aay)", node->tree_rounds, node->other_rounds, keys));

    if (waits->reported ? g_variant_equal(report, waits->reported) : !any)
        return;
    link_send(node->coordinator, MESSAGE_WAITING, report);
    g_clear_pointer(&waits->reported, g_variant_unref);
    waits->reported = any ? g_steal_pointer(&report) : nullptr;
}

static void on_tick(void *arg)
{
    struct node *node = arg;
    struct waits *waits = node->waits;
    GVariantBuilder keys;
    bool urgent = false;

    g_variant_builder_init(&keys, G_VARIANT_TYPE("aay"));
    for (struct wait *wait = waits->open; wait; wait = wait->next) {
        uint64_t whole_ticks = wait->ticks++;

        if (!whole_ticks)
            continue;
        g_variant_builder_add_value(&keys, variant_key(wait->key));
        urgent |= whole_ticks >= URGENT_TICKS;
        if (node->cut_off)
            judge_alone(node, wait);
        if (!waits->finished_any && whole_ticks == (uint64_t)waits->patience * TICKS)
            report_late(node, wait, LATE_PATIENCE, waits->patience);
        if (whole_ticks == (uint64_t)waits->timeout * TICKS)
            report_late(node, wait, LATE_TIMEOUT, waits->timeout);
    }
    report_waiting(node, g_variant_builder_end(&keys));
    if (urgent != waits->urgent)
        peers_set_urgent(node, waits->urgent = urgent);
    for (struct wait **place = &waits->expired; *place;) {
        if (++(*place)->ticks > EXPIRED_TICKS)
            drop(place);
        else
            place = &(*place)->next;
    }
    if (waits->open || waits->expired)
        timer_start(waits->tick, TICK_MILLISECONDS);
}

struct waits *waits_create(struct node *node)
{
    struct waits *waits = g_new(struct waits, 1);

    *waits = (struct waits){
        .tick = timer_new_steady(node->loop, on_tick, node),
        .patience = setting_number(handoff_setting(SETTING_PATIENCE)),
        .timeout = setting_number(handoff_setting(SETTING_TIMEOUT)),
    };
    return waits;
}

void waits_enter(struct host *host, uint32_t local, const struct collective *collective)
{
    struct node *node = node_of(host);
    g_autoptr(GBytes) key = collect_key(node, collective);
    struct wait **place = find(&node->waits->open, key), *wait = *place;

    if (!wait) {
        size_t depths = node->step.task_count * sizeof *wait->depth;

        *place = wait = g_malloc(sizeof *wait + depths);
        *wait = (struct wait){.key = g_steal_pointer(&key), .timeout = collective->timeout};
        memset(wait->depth, 0, depths);
        if (!timer_running(node->waits->tick))
            timer_start(node->waits->tick, TICK_MILLISECONDS);
    }
    wait->waiting += !wait->depth[local]++;
}

static void step_out(struct wait *wait, uint32_t local)
{
    if (wait->depth[local])
        wait->waiting -= !--wait->depth[local];
}

void waits_leave(struct host *host, uint32_t local, const struct collective *collective,
                 bool timed_out)
{
    struct node *node = node_of(host);
    g_autoptr(GBytes) key = collect_key(node, collective);

    if (timed_out)
        waits_expire(node, key);
    struct wait **place = find(&node->waits->open, key);
    if (!*place)
        return;
    step_out(*place, local);
    if (!(*place)->waiting)
        drop(place);
}

void waits_conclude(struct node *node, GBytes *key)
{
    struct wait *wait = *find(&node->waits->open, key);

    node->waits->finished_any = true;
    if (wait)
        wait->ticks = 0;
}

void waits_forget(struct node *node, uint32_t local)
{
    for (struct wait **place = &node->waits->open; *place;) {
        while ((*place)->depth[local])
            step_out(*place, local);
        if ((*place)->waiting)
            place = &(*place)->next;
        else
            drop(place);
    }
}

static bool holds(const struct wait *wait, uint32_t local)
{
    return wait && wait->depth[local];
}

bool waits_has(const struct node *node, GBytes *key, uint32_t local)
{
    struct waits *waits = node->waits;

    if (key)
        return holds(*find(&waits->open, key), local) || holds(*find(&waits->expired, key), local);
    for (const struct wait *wait = waits->open; wait; wait = wait->next)
        if (holds(wait, local))
            return true;
    return false;
}
