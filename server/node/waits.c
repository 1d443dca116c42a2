/* A collective that is over within a tick costs no message. One that takes longer is reported to
 * the coordinator, which knows whether a member has gone. Time is counted in ticks rather than read
 * from a clock, so a job that is suspended does not come back late. */
#include "server/node/node.h"

#include "common/base/handoff.h"
#include "common/key.h"

enum {
    TICK_MILLISECONDS = 250,
    TICKS = 1000 / TICK_MILLISECONDS, /* in a second */
    URGENT_TICKS = 2 * TICKS,
    EXPIRED_TICKS = 5 * TICKS, /* for the coordinator to ask who had come */
};

struct wait {
    GBytes *key;
    uint64_t ticks;
    unsigned timeout; /* the caller's */
    uint32_t waiting; /* local ranks */
    uint32_t depth[]; /* for each local rank, how many calls it has open */
};

struct waits {
    GHashTable *open;    /* key -> struct wait */
    GHashTable *expired; /* likewise */
    struct timer *tick;
    GVariant *reported;
    unsigned patience, timeout;
    bool finished_any, urgent;
};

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
    struct wait *wait = g_hash_table_lookup(waits->open, key);

    if (!wait)
        return;
    report_late(node, wait, LATE_OWN, wait->timeout);
    wait->ticks = 0;
    g_hash_table_steal(waits->open, key);
    g_hash_table_replace(waits->expired, wait->key, wait);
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

static gboolean is_forgotten(void *, void *value, void *)
{
    struct wait *wait = value;

    return ++wait->ticks > EXPIRED_TICKS;
}

static void on_tick(void *arg)
{
    struct node *node = arg;
    struct waits *waits = node->waits;
    GVariantBuilder keys;
    GHashTableIter open;
    bool urgent = false;
    void *value;

    g_variant_builder_init(&keys, G_VARIANT_TYPE("aay"));
    g_hash_table_iter_init(&open, waits->open);
    while (g_hash_table_iter_next(&open, nullptr, &value)) {
        struct wait *wait = value;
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
    g_hash_table_foreach_remove(waits->expired, is_forgotten, nullptr);
    if (g_hash_table_size(waits->open) || g_hash_table_size(waits->expired))
        timer_start(waits->tick, TICK_MILLISECONDS);
}

static GHashTable *table_create(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 g_free);
}

struct waits *waits_create(struct node *node)
{
    struct waits *waits = g_new(struct waits, 1);

    *waits = (struct waits){
        .open = table_create(),
        .expired = table_create(),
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
    struct wait *wait = g_hash_table_lookup(node->waits->open, key);

    if (!wait) {
        wait = g_malloc0(sizeof *wait + node->step.task_count * sizeof *wait->depth);
        wait->key = g_bytes_ref(key);
        wait->timeout = collective->timeout;
        g_hash_table_insert(node->waits->open, wait->key, wait);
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
    struct wait *wait = g_hash_table_lookup(node->waits->open, key);
    if (!wait)
        return;
    step_out(wait, local);
    if (!wait->waiting)
        g_hash_table_remove(node->waits->open, key);
}

void waits_conclude(struct node *node, GBytes *key)
{
    struct wait *wait = g_hash_table_lookup(node->waits->open, key);

    node->waits->finished_any = true;
    if (wait)
        wait->ticks = 0;
}

static gboolean forget_in(void *, void *value, void *local)
{
    struct wait *wait = value;

    while (wait->depth[GPOINTER_TO_UINT(local)])
        step_out(wait, GPOINTER_TO_UINT(local));
    return !wait->waiting;
}

void waits_forget(struct node *node, uint32_t local)
{
    g_hash_table_foreach_remove(node->waits->open, forget_in, GUINT_TO_POINTER(local));
}

static gboolean holds(void *, void *value, void *local)
{
    const struct wait *wait = value;

    return wait && wait->depth[GPOINTER_TO_UINT(local)];
}

bool waits_has(const struct node *node, GBytes *key, uint32_t local)
{
    const struct waits *waits = node->waits;
    void *index = GUINT_TO_POINTER(local);

    if (!key)
        return g_hash_table_find(waits->open, holds, index);
    return holds(key, g_hash_table_lookup(waits->open, key), index) ||
           holds(key, g_hash_table_lookup(waits->expired, key), index);
}
