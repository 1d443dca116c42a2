/* Ends a step: one message, SIGTERM, and after a grace SIGKILL.
 *
 * When Slurm ends a step it sends SIGTERM too, and ranks that die of it look like failures. The
 * others may be writing checkpoints in the time that Slurm gives them, so the scheduler is asked
 * first, and if it is ending the step wireup does nothing. */
#include "server/coordinator/coordinator.h"

#include "common/base/handoff.h"
#include "server/child.h"
#include "server/roles.h"

#include <signal.h>

enum {
    SETTLE_MILLISECONDS = 1000,
    INQUIRY_SECONDS = 3,
    LONG_GRACE_MILLISECONDS = 30000, /* Slurm's default KillWait */
};

struct verdict {
    char *text;
    enum verdict_kind kind;
    int status;
    struct timer *settle, *grace;
    unsigned inquiries;
    bool scheduler_ends, said, terminated, killed;
};

void verdict_say(const struct coordinator *coordinator, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (coordinator->is_spawned)
        say("spawned step %s: %s", handoff_get(HANDOFF_STEP), text);
    else
        say("%s", text);
}

static bool any_may_run(const struct coordinator *coordinator, bool only_unreachable)
{
    for (uint32_t i = 0; !coordinator->finished && i < coordinator->site_count; i++) {
        const struct site *site = &coordinator->sites[i];
        bool heard_out = site->ended == map_node_size(coordinator->map, i) && !site->unknown;

        if (!heard_out && (!only_unreachable || link_is_closed(site->link)))
            return true;
    }
    return false;
}

/* One way or the other, so that no rank gets SIGTERM twice. */
static void terminate(struct coordinator *coordinator)
{
    struct verdict *verdict = coordinator->verdict;

    verdict->terminated = true;
    if (!any_may_run(coordinator, true) || !child_signal_step(coordinator->loop, SIGTERM))
        coordinator_broadcast(coordinator, MESSAGE_SIGNAL, g_variant_new_int32(SIGTERM));
    timer_start(verdict->grace,
                verdict->kind == VERDICT_TERMINATED ? LONG_GRACE_MILLISECONDS : GRACE_MILLISECONDS);
}

static void advance(void *arg)
{
    struct coordinator *coordinator = arg;
    struct verdict *verdict = coordinator->verdict;
    bool decided = !verdict->inquiries && !verdict->scheduler_ends;
    bool allowed = decided || verdict->kind == VERDICT_ABORT;

    if (allowed && !verdict->said) {
        verdict->said = true;
        verdict_say(coordinator, "%s", verdict->text);
    }
    if (!allowed || timer_running(verdict->settle) || !any_may_run(coordinator, false))
        return;
    if (!verdict->terminated) {
        terminate(coordinator);
    } else if (decided && !timer_running(verdict->grace) && !verdict->killed) {
        verdict->killed = true;
        coordinator_broadcast(coordinator, MESSAGE_SIGNAL, g_variant_new_int32(SIGKILL));
        if (any_may_run(coordinator, true))
            child_signal_step(coordinator->loop, SIGKILL);
    }
}

static void on_answer(void *arg, int, const char *output)
{
    struct coordinator *coordinator = arg;
    struct verdict *verdict = coordinator->verdict;

    verdict->scheduler_ends |= coordinator->launcher->is_ending(handoff_get(HANDOFF_STEP), output);
    verdict->inquiries--;
    advance(coordinator);
    if (verdict->kind != VERDICT_ABORT)
        coordinator_unhold(coordinator);
}

static void inquire(void *arg)
{
    struct coordinator *coordinator = arg;
    struct verdict *verdict = coordinator->verdict;
    const struct launcher *launcher = coordinator->launcher;
    g_autoptr(GPtrArray) commands =
        launcher->ending_commands ? launcher->ending_commands(handoff_get(HANDOFF_STEP)) : nullptr;

    for (guint i = 0; commands && i < commands->len; i++) {
        verdict->inquiries++;
        if (verdict->kind != VERDICT_ABORT)
            coordinator_hold(coordinator);
        child_run(coordinator->loop, commands->pdata[i], INQUIRY_SECONDS, on_answer, coordinator);
    }
    advance(coordinator);
}

struct verdict *verdict_create(struct coordinator *coordinator)
{
    struct verdict *verdict = g_new(struct verdict, 1);

    /* Asking again before SIGKILL catches a scheduler that has begun in the meantime. */
    *verdict = (struct verdict){.settle = timer_new(coordinator->loop, advance, coordinator),
                                .grace = timer_new(coordinator->loop, inquire, coordinator)};
    return verdict;
}

void verdict_end(struct coordinator *coordinator, enum verdict_kind kind, int status,
                 const char *format, ...)
{
    struct verdict *verdict = coordinator->verdict;
    va_list args;

    if (verdict->text)
        return;
    va_start(args, format);
    verdict->text = g_strdup_vprintf(format, args);
    va_end(args);
    verdict->status = status;
    verdict->kind = birth_is_pending(coordinator) ? VERDICT_ABORT : kind;
    if (verdict->kind == VERDICT_ABORT) {
        advance(coordinator);
    } else {
        timer_start(verdict->settle, SETTLE_MILLISECONDS);
        inquire(coordinator);
    }
    birth_announce(coordinator, false);
    spawn_collapse(coordinator);
}

bool verdict_is_in(const struct coordinator *coordinator)
{
    return coordinator->verdict->text;
}

int verdict_status(const struct coordinator *coordinator)
{
    const struct verdict *verdict = coordinator->verdict;
    bool binding = verdict->text && (verdict->terminated || verdict->kind == VERDICT_ABORT);

    if (coordinator->child_status && (!verdict->text || verdict->kind == VERDICT_CONNECTED))
        return coordinator->child_status;
    return binding ? verdict->status : -1;
}
