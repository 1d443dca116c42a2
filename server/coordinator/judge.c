/* A rank that dies between init and finalize fails the step at once. One that has gone in any other
 * way fails it only when a peer waits for it in a collective. */
#include "server/coordinator/coordinator.h"

#include "common/key.h"
#include "common/process.h"

#include <signal.h>
#include <string.h>

enum {
    REVIEW_MILLISECONDS = 50,
    URGENT_MILLISECONDS = 2000,
    MOST_NOTICES = 10
};

struct judge {
    uint8_t *fates;       /* by rank */
    GHashTable *statuses; /* rank -> wait status + 1, where it is known */
    GArray *gone;         /* ranks that have not been FATE_ALIVE at some time */
    GArray *dead;         /* with on-failure=notify, those to announce */
    guint announced;
    GHashTable *waiting; /* sites */
    struct timer *review, *urgency;
    uint32_t active, ended;
    bool used, urgent, any_unfinalized, said_unfinalized;
    unsigned notices;
};

enum fate judge_fate(const struct coordinator *coordinator, uint32_t rank)
{
    return coordinator->judge->fates[rank];
}

bool judge_any_active(const struct coordinator *coordinator)
{
    return coordinator->judge->active;
}

static int status_of(const struct judge *judge, uint32_t rank)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(judge->statuses, GUINT_TO_POINTER(rank))) - 1;
}

static int exit_code(int status)
{
    return status <= 0 ? 1 : process_exit_code(status);
}

static char *describe_status(int status)
{
    return status < 0 ? g_strdup("ended") : process_describe_end(status);
}

static char *describe(const struct coordinator *coordinator, uint32_t rank)
{
    static const char *const phases[] = {[FATE_NEVER_BEGAN] = "before init",
                                         [FATE_UNFINALIZED] = "after init, without finalizing",
                                         [FATE_IN_FENCE] = "in a fence",
                                         [FATE_FINALIZED] = "after finalizing"};
    const struct site *site = site_of(coordinator, rank);
    enum fate fate = judge_fate(coordinator, rank);
    g_autofree char *how = describe_status(status_of(coordinator->judge, rank));

    if (fate == FATE_UNKNOWN)
        return g_strdup_printf("rank %u is out of reach: %s", rank, site->lost);
    if (fate == FATE_VANISHED)
        return g_strdup_printf("the program of rank %u on %s ended after init, without finalizing",
                               rank, site_name(site));
    return g_strdup_printf("rank %u on %s %s %s", rank, site_name(site), how, phases[fate]);
}

static enum verdict_kind kind_for(int status)
{
    return status > 0 && exit_code(status) == 128 + SIGTERM ? VERDICT_TERMINATED : VERDICT_FAILURE;
}

static void announce_dead(struct coordinator *coordinator)
{
    struct judge *judge = coordinator->judge;

    for (; judge->used && judge->announced < judge->dead->len; judge->announced++)
        coordinator_broadcast(
            coordinator, MESSAGE_DEAD,
            g_variant_new_uint32(g_array_index(judge->dead, uint32_t, judge->announced)));
}

void judge_welcome(struct site *site)
{
    const struct judge *judge = site->coordinator->judge;

    for (guint i = 0; i < judge->announced; i++)
        link_send(site->link, MESSAGE_DEAD,
                  g_variant_new_uint32(g_array_index(judge->dead, uint32_t, i)));
}

void judge_activity(struct site *site, bool active)
{
    struct judge *judge = site->coordinator->judge;

    judge->active += active - site->active;
    judge->used |= active;
    site->active = active;
    announce_dead(site->coordinator);
}

static void schedule_review(struct judge *judge)
{
    if (judge->gone->len && g_hash_table_size(judge->waiting) && !timer_running(judge->review))
        timer_start(judge->review, REVIEW_MILLISECONDS);
}

static void weigh(struct coordinator *coordinator, uint32_t rank, enum fate fate, int status)
{
    struct judge *judge = coordinator->judge;
    bool unborn = fate == FATE_NEVER_BEGAN && coordinator->is_spawned &&
                  (coordinator->spawned.must_init || (status > 0 && birth_is_pending(coordinator)));

    if (fate != FATE_UNFINALIZED && fate != FATE_IN_FENCE && !unborn)
        return;
    g_autofree char *text = describe(coordinator, rank);
    if (coordinator->survive && !unborn) {
        if (judge->notices++ < MOST_NOTICES)
            verdict_say(coordinator, "%s; the other ranks go on", text);
    } else if (status != 0 || unborn) {
        verdict_end(coordinator, kind_for(status), exit_code(status), "%s", text);
    } else if (!judge->said_unfinalized && !verdict_is_in(coordinator)) {
        judge->said_unfinalized = true;
        verdict_say(coordinator, "%s", text);
    }
}

/* Returns whether the rank's task has ended with this. */
static bool record(struct site *site, uint32_t rank, enum fate fate, int status)
{
    struct judge *judge = site->coordinator->judge;

    if (judge->fates[rank] >= FATE_NEVER_BEGAN)
        return false;
    if (judge->fates[rank] == FATE_ALIVE)
        g_array_append_val(judge->gone, rank);
    judge->fates[rank] = fate;
    if (fate < FATE_NEVER_BEGAN)
        return false;
    site->ended++;
    judge->ended++;
    judge->any_unfinalized |= fate == FATE_UNFINALIZED || fate == FATE_IN_FENCE;
    if (status >= 0)
        g_hash_table_insert(judge->statuses, GUINT_TO_POINTER(rank), GINT_TO_POINTER(status + 1));
    if (site->coordinator->survive && fate != FATE_FINALIZED)
        g_array_append_val(judge->dead, rank);
    weigh(site->coordinator, rank, fate, status);
    return true;
}

/* A step that is still connected cannot tell that ranks which never finalized have gone. */
static void follow_up(struct coordinator *coordinator, GArray *ended)
{
    const struct judge *judge = coordinator->judge;

    if (ended->len && judge->ended == coordinator->plan.size) {
        if (judge->any_unfinalized && !coordinator->survive && !verdict_is_in(coordinator))
            spawn_collapse(coordinator);
        g_array_append_val(ended, (uint32_t){RANK_ALL});
    }
    outside_tell(coordinator, MESSAGE_GONE,
                 variant_numbers((uint32_t *)(void *)ended->data, ended->len));
    announce_dead(coordinator);
    if (coordinator->survive)
        exchange_recount(coordinator);
    schedule_review(coordinator->judge);
}

void judge_fates(struct site *site, GVariant *args)
{
    const struct map *map = site->coordinator->map;
    g_autoptr(GArray) ended = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GVariantIter) fates = nullptr;
    uint32_t local;
    uint8_t fate;
    int status;

    g_variant_get(args, "(ua(uyi))", &site->tree_rounds, &fates);
    while (g_variant_iter_next(fates, "(uyi)", &local, &fate, &status)) {
        if (local >= map_node_size(map, site->index) || fate >= FATE_UNKNOWN)
            continue;
        uint32_t rank = map_node_rank(map, site->index, local);
        if (record(site, rank, fate, status))
            g_array_append_val(ended, rank);
    }
    follow_up(site->coordinator, ended);
}

void judge_loss(struct site *site)
{
    struct coordinator *coordinator = site->coordinator;
    uint32_t count = map_node_size(coordinator->map, site->index);
    g_autoptr(GArray) ended = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool was_active = site->active;

    judge_activity(site, false);
    judge_waiting(site, nullptr);
    if (site->ended == count)
        return;
    site->unknown = true;
    for (uint32_t local = 0; local < count; local++) {
        uint32_t rank = map_node_rank(coordinator->map, site->index, local);

        if (record(site, rank, FATE_UNKNOWN, -1))
            g_array_append_val(ended, rank);
    }
    if (was_active && (coordinator->survive || site->silent))
        verdict_say(coordinator, "%s", site->lost);
    else if (was_active || (birth_is_pending(coordinator) && !site->link))
        verdict_end(coordinator, VERDICT_FAILURE, 1, "%s, so its ranks cannot go on", site->lost);
    follow_up(coordinator, ended);
}

void judge_abort(struct coordinator *coordinator, GVariant *args)
{
    const char *message;
    uint32_t rank;
    int code;

    g_variant_get(args, "(ui^&ay)", &rank, &code, &message);
    if (rank >= coordinator->plan.size)
        return;
    const char *node = site_name(site_of(coordinator, rank));
    g_autofree char *text = g_strstrip(g_strdelimit(g_strndup(message, 1000), "\r\n\033", ' '));
    int status = code == 0 || (code & 0xff) ? code & 0xff : 1;

    if (birth_is_pending(coordinator) && !coordinator->judge->used)
        verdict_end(coordinator, VERDICT_ABORT, status, "%s: %s", node, text);
    else
        verdict_end(coordinator, VERDICT_ABORT, status, "rank %u on %s aborted with code %d%s%s",
                    rank, node, code, *text ? ": " : "", text);
}

/* Returns a member that will never enter the collective in which the site waits, or RANK_ALL.
 * If the site has not yet heard an answer that is on its way, its wait may be about to end. */
static uint32_t find_absentee(const struct site *site, GBytes *key, uint32_t tree_rounds,
                              uint32_t other_rounds)
{
    const struct coordinator *coordinator = site->coordinator;
    g_autoptr(GArray) members = key_ranks(key, coordinator->name, coordinator->plan.size);
    const GArray *candidates = members ? members : coordinator->judge->gone;

    for (guint i = 0; other_rounds == site->answers && i < candidates->len; i++) {
        uint32_t rank = g_array_index(candidates, uint32_t, i);

        if (judge_fate(coordinator, rank) != FATE_ALIVE &&
            site_of(coordinator, rank)->tree_rounds <= tree_rounds)
            return rank;
    }
    return RANK_ALL;
}

struct doubt {
    struct site *site;
    GBytes *key;
};

static void on_confirmation(void *arg, const struct message *reply)
{
    g_autofree struct doubt *doubt = arg;
    g_autoptr(GBytes) key = doubt->key;
    struct coordinator *coordinator = doubt->site->coordinator;
    g_autoptr(GVariantIter) ranks = nullptr;
    uint32_t tree_rounds, other_rounds, waiter;
    gboolean waits;
    uint8_t state;

    doubt->site->in_doubt = false;
    g_variant_get(reply->args, "(uua" SURVEY_RANK ")", &tree_rounds, &other_rounds, &ranks);
    uint32_t rank = find_absentee(doubt->site, key, tree_rounds, other_rounds);
    while (rank != RANK_ALL && g_variant_iter_next(ranks, "(ui@ayyyb)", &waiter, nullptr, nullptr,
                                                   nullptr, &state, &waits)) {
        if (!waits || state != RANK_IN_FENCE)
            continue;
        g_autofree char *text = describe(coordinator, rank);
        int status = status_of(coordinator->judge, rank);
        verdict_end(coordinator, kind_for(status), exit_code(status),
                    "%s, and rank %u on %s waits for it in a fence", text, waiter,
                    site_name(doubt->site));
        return;
    }
    schedule_review(coordinator->judge);
}

/* A report may be stale, so the site is asked again before its word ends the step. */
static void review(void *arg)
{
    struct coordinator *coordinator = arg;
    /* Most sites make the same report, and the search for an absentee is long. */
    g_autoptr(GHashTable) cleared =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    GHashTableIter sites;
    void *member;

    g_hash_table_iter_init(&sites, coordinator->judge->waiting);
    while (!verdict_is_in(coordinator) && g_hash_table_iter_next(&sites, &member, nullptr)) {
        struct site *site = member;
        g_autoptr(GVariantIter) keys = nullptr;
        uint32_t tree_rounds, other_rounds;
        GVariant *listed;

        g_variant_get(site->waits, "(uuaay)", &tree_rounds, &other_rounds, &keys);
        if (site->in_doubt || other_rounds != site->answers ||
            !g_hash_table_add(cleared, g_variant_get_data_as_bytes(site->waits)))
            continue;
        while (g_variant_iter_loop(keys, "@ay", &listed)) {
            g_autoptr(GBytes) key = g_variant_get_data_as_bytes(listed);

            if (site->in_doubt || find_absentee(site, key, tree_rounds, other_rounds) == RANK_ALL)
                continue;
            struct doubt *doubt = g_new(struct doubt, 1);
            *doubt = (struct doubt){site, g_bytes_ref(key)};
            g_autoptr(GBytes) report = g_variant_get_data_as_bytes(site->waits);
            g_hash_table_remove(cleared, report);
            site->in_doubt = true;
            link_call(site->link, MESSAGE_SURVEY, listed, nullptr, on_confirmation, doubt);
        }
    }
}

static void update_urgency(void *arg)
{
    struct coordinator *coordinator = arg;
    struct judge *judge = coordinator->judge;

    judge->urgent = g_hash_table_size(judge->waiting);
    for (uint32_t i = 0; i < coordinator->site_count; i++)
        link_set_urgent(coordinator->sites[i].link, judge->urgent);
}

void judge_waiting(struct site *site, GVariant *args)
{
    struct judge *judge = site->coordinator->judge;
    g_autoptr(GVariant) keys = args ? g_variant_get_child_value(args, 2) : nullptr;

    g_clear_pointer(&site->waits, g_variant_unref);
    g_hash_table_remove(judge->waiting, site);
    if (keys && g_variant_n_children(keys)) {
        site->waits = g_variant_ref(args);
        g_hash_table_add(judge->waiting, site);
    }
    if (judge->urgent != (g_hash_table_size(judge->waiting) > 0) && !timer_running(judge->urgency))
        timer_start(judge->urgency, URGENT_MILLISECONDS);
    schedule_review(judge);
}

static void review_unless_surviving(void *arg)
{
    const struct coordinator *coordinator = arg;

    if (!coordinator->survive)
        review(arg);
}

struct judge *judge_create(struct coordinator *coordinator)
{
    struct judge *judge = g_new(struct judge, 1);

    *judge = (struct judge){
        .fates = g_malloc0(coordinator->plan.size),
        .statuses = g_hash_table_new(nullptr, nullptr),
        .gone = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .dead = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .waiting = g_hash_table_new(nullptr, nullptr),
        .review = timer_new(coordinator->loop, review_unless_surviving, coordinator),
        .urgency = timer_new(coordinator->loop, update_urgency, coordinator),
    };
    return judge;
}
