/* A spawned step tells its parent, through the broker, whether it has started. It has once every
 * rank has initialised or ended well. Children that need not initialise are given a moment in which
 * to fail. */
#include "server/coordinator/coordinator.h"

enum {
    MOMENT_MILLISECONDS = 1000
};

struct birth {
    bool pending, started;
    uint32_t sites;
    struct timer *moment;
};

static void on_heard(void *coordinator, const struct message *)
{
    coordinator_unhold(coordinator);
}

static void on_broker(void *arg, struct link *broker)
{
    struct coordinator *coordinator = arg;

    link_call(broker, MESSAGE_BORN,
              g_variant_new("(tb^ayv)", coordinator->spawned.reservation,
                            coordinator->birth->started, coordinator->name,
                            coordinator->packed_map),
              nullptr, on_heard, coordinator);
}

void birth_announce(struct coordinator *coordinator, bool started)
{
    if (!coordinator->birth->pending)
        return;
    coordinator->birth->pending = false;
    coordinator->birth->started = started;
    coordinator_hold(coordinator);
    outside_reach(coordinator, on_broker, coordinator);
}

static void announce_start(void *coordinator)
{
    birth_announce(coordinator, true);
}

struct birth *birth_create(struct coordinator *coordinator)
{
    struct birth *birth = g_new(struct birth, 1);

    *birth = (struct birth){.pending = coordinator->is_spawned,
                            .moment = timer_new(coordinator->loop, announce_start, coordinator)};
    return birth;
}

bool birth_is_pending(const struct coordinator *coordinator)
{
    return coordinator->birth->pending;
}

void birth_all_heard(struct coordinator *coordinator)
{
    if (coordinator->birth->pending && !coordinator->spawned.must_init)
        timer_start(coordinator->birth->moment, MOMENT_MILLISECONDS);
}

void birth_site_started(struct coordinator *coordinator)
{
    if (++coordinator->birth->sites == coordinator->site_count)
        announce_start(coordinator);
}
