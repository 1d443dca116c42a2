/* Asks every node what its ranks are doing. */
#include "server/coordinator/coordinator.h"

#include "common/base/handoff.h"
#include "common/key.h"
#include "mapping/hostlist.h"
#include "mapping/ranges.h"

#include <string.h>

enum {
    SURVEY_MILLISECONDS = 2000,
    MOST_LATE_REPORTS = 10,
    LONGEST_LIST = 400
};

struct seen {
    int32_t pid;
    char *program;
    uint8_t dialect, state;
    bool late;
};

struct survey {
    struct coordinator *coordinator;
    GBytes *key; /* empty if nobody waits */
    uint32_t tree_rounds;
    struct seen *ranks;
    unsigned open;
    struct timer *deadline; /* NULL once it has concluded */
    void (*conclude)(const struct survey *survey);
    struct request *request;
    enum lateness lateness;
    unsigned seconds;
};

static void conclude(void *arg)
{
    struct survey *survey = arg;

    if (!survey->deadline)
        return;
    g_clear_pointer(&survey->deadline, timer_free);
    /* A node whose ranks have ended in the meantime does not answer. */
    for (uint32_t rank = 0; rank < survey->coordinator->plan.size; rank++)
        if (!survey->ranks[rank].program && judge_fate(survey->coordinator, rank) != FATE_ALIVE)
            survey->ranks[rank].state = RANK_EXITED;
    survey->conclude(survey);
    coordinator_unhold(survey->coordinator);
}

static void count_down(struct survey *survey)
{
    if (--survey->open)
        return;
    conclude(survey);
    for (uint32_t rank = 0; rank < survey->coordinator->plan.size; rank++)
        g_free(survey->ranks[rank].program);
    g_free(survey->ranks);
    g_bytes_unref(survey->key);
    g_free(survey);
}

static void on_reply(void *arg, const struct message *reply)
{
    struct survey *survey = arg;
    g_autoptr(GVariantIter) ranks = nullptr;
    uint32_t rank, tree_rounds;
    const char *program;
    struct seen seen;
    gboolean waits;

    g_variant_get(reply->args, "(uua" SURVEY_RANK ")", &tree_rounds, nullptr, &ranks);
    while (g_variant_iter_next(ranks, "(ui^&ayyyb)", &rank, &seen.pid, &program, &seen.dialect,
                               &seen.state, &waits)) {
        if (rank >= survey->coordinator->plan.size || survey->ranks[rank].program)
            continue;
        seen.program = g_strdup(program);
        seen.late = survey->ranks[rank].late && !waits && tree_rounds <= survey->tree_rounds;
        survey->ranks[rank] = seen;
    }
    count_down(survey);
}

/* A member counts as late until its node says otherwise. */
static void begin(struct survey request)
{
    struct coordinator *coordinator = request.coordinator;
    struct survey *survey = g_new(struct survey, 1);
    g_autoptr(GArray) members = key_ranks(request.key, coordinator->name, coordinator->plan.size);
    g_autoptr(GVariant) key = g_variant_ref_sink(variant_key(request.key));

    *survey = request;
    survey->ranks = g_new0(struct seen, coordinator->plan.size);
    for (uint32_t rank = 0; rank < coordinator->plan.size; rank++) {
        bool gone = judge_fate(coordinator, rank) != FATE_ALIVE;

        survey->ranks[rank].state = gone ? RANK_EXITED : RANK_STARTING;
        survey->ranks[rank].late = g_bytes_get_size(survey->key) && key_ranks_have(members, rank) &&
                                   !(gone && coordinator->survive) &&
                                   site_of(coordinator, rank)->tree_rounds <= survey->tree_rounds;
    }
    survey->deadline = timer_new(coordinator->loop, conclude, survey);
    timer_start(survey->deadline, SURVEY_MILLISECONDS);
    coordinator_hold(coordinator);
    survey->open = coordinator->site_count + 1;
    for (uint32_t i = 0; i < coordinator->site_count; i++)
        link_call(coordinator->sites[i].link, MESSAGE_SURVEY, key, nullptr, on_reply, survey);
    count_down(survey);
}

static const char *shorten(char *list)
{
    if (strlen(list) > LONGEST_LIST)
        g_strlcpy(list + LONGEST_LIST - strlen("..."), "...", sizeof "...");
    return list;
}

/* Appends, say, "ranks 2-3 on n2 (before init)". */
static void add_late(GString *text, const struct survey *survey, enum rank_state state)
{
    static const char *const phases[] = {"before init", "after init", "in another fence",
                                         "after finalizing", "ended"};
    const struct coordinator *coordinator = survey->coordinator;
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(nullptr, nullptr);

    for (uint32_t rank = 0; rank < coordinator->plan.size; rank++) {
        if (!survey->ranks[rank].late || survey->ranks[rank].state != state)
            continue;
        g_array_append_val(ranks, rank);
        if (g_hash_table_add(listed, site_of(coordinator, rank)))
            g_ptr_array_add(nodes, (char *)site_name(site_of(coordinator, rank)));
    }
    if (!ranks->len)
        return;
    g_autofree char *numbers = ranges_fold((const uint32_t *)(void *)ranks->data, ranks->len);
    g_autofree char *names = hostlist_fold((const char *const *)nodes->pdata, nodes->len);
    g_string_append_printf(text, "%srank%s %s on %s (%s)", text->len ? " and " : "",
                           ranks->len > 1 ? "s" : "", shorten(numbers), shorten(names),
                           phases[state]);
}

static void report_late(const struct survey *survey)
{
    g_autoptr(GString) late = g_string_new(nullptr);

    for (enum rank_state state = RANK_STARTING; state <= RANK_EXITED; state++)
        add_late(late, survey, state);
    const char *who = late->len ? late->str : "another job or the network";
    if (survey->lateness == LATE_TIMEOUT)
        verdict_end(survey->coordinator, VERDICT_FAILURE, 1,
                    "a fence has waited %u s, which is the setting timeout, for %s",
                    survey->seconds, who);
    else if (survey->lateness == LATE_OWN)
        verdict_say(survey->coordinator, "a fence has timed out after %u s, waiting for %s",
                    survey->seconds, who);
    else if (late->len)
        verdict_say(survey->coordinator,
                    "the first fence has waited %u s for %s, and goes on waiting", survey->seconds,
                    who);
}

void survey_late(struct coordinator *coordinator, GVariant *args)
{
    struct survey survey = {.coordinator = coordinator, .conclude = report_late};
    g_autoptr(GVariant) key = nullptr;
    uint8_t lateness;

    g_variant_get(args, "(y@ayuu)", &lateness, &key, &survey.tree_rounds, &survey.seconds);
    survey.lateness = MIN(lateness, LATE_TIMEOUT);
    unsigned *reports = &coordinator->late_reports[survey.lateness];
    /* Every node that waits makes the same report. */
    if (verdict_is_in(coordinator) || *reports >= (lateness == LATE_OWN ? MOST_LATE_REPORTS : 1) ||
        (coordinator->last_late && g_variant_equal(coordinator->last_late, args)))
        return;
    ++*reports;
    g_clear_pointer(&coordinator->last_late, g_variant_unref);
    coordinator->last_late = g_variant_ref(args);
    survey.key = g_variant_get_data_as_bytes(key);
    begin(survey);
}

static void report_status(const struct survey *survey)
{
    GVariantBuilder ranks;

    g_variant_builder_init(&ranks, G_VARIANT_TYPE("a" SURVEY_RANK));
    for (uint32_t rank = 0; rank < survey->coordinator->plan.size; rank++) {
        const struct seen *seen = &survey->ranks[rank];

        g_variant_builder_add(&ranks, "(ui^ayyyb)", rank, seen->pid,
                              seen->program ? seen->program : "", seen->dialect, seen->state,
                              seen->late);
    }
    request_reply(survey->request, STATUS_OK,
                  g_variant_new("(^ayva" SURVEY_RANK ")", handoff_get(HANDOFF_STEP),
                                survey->coordinator->packed_map, &ranks),
                  nullptr);
}

void survey_status(struct coordinator *coordinator, struct request *request)
{
    struct survey survey = {
        .coordinator = coordinator, .conclude = report_status, .request = request};

    for (uint32_t i = 0; i < coordinator->site_count && !survey.key; i++) {
        g_autoptr(GVariant) keys = nullptr;

        if (!coordinator->sites[i].waits)
            continue;
        g_variant_get(coordinator->sites[i].waits, "(uu@aay)", &survey.tree_rounds, nullptr, &keys);
        g_autoptr(GVariant) first = g_variant_get_child_value(keys, 0);
        survey.key = g_variant_get_data_as_bytes(first);
    }
    if (!survey.key)
        survey.key = g_bytes_new(nullptr, 0);
    begin(survey);
}
