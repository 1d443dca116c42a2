#include "server/coordinator/coordinator.h"

#include "common/base/launch.h"
#include "common/base/net.h"
#include "common/stream.h"
#include "plugins/launcher.h"
#include "server/door.h"
#include "server/greeting.h"
#include "server/roles.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* The launcher can hear that the tasks have ended before we have heard their daemons' last words.
 */
enum {
    DRAIN_MILLISECONDS = 500
};

const char *site_name(const struct site *site)
{
    return site->coordinator->plan.hosts->pdata[site->index];
}

struct site *site_of(const struct coordinator *coordinator, uint32_t rank)
{
    return &coordinator->sites[coordinator->plan.node_of[rank]];
}

void coordinator_broadcast(struct coordinator *coordinator, enum message_type type, GVariant *args)
{
    g_autoptr(GVariant) kept = g_variant_ref_sink(args);

    for (uint32_t i = 0; i < coordinator->site_count; i++)
        link_send(coordinator->sites[i].link, type, kept);
}

static void try_exit(void *arg)
{
    struct coordinator *coordinator = arg;

    if (!coordinator->finished || (coordinator->connected && timer_running(coordinator->draining)))
        return;
    if (birth_is_pending(coordinator))
        birth_announce(coordinator, false);
    if (coordinator->holds)
        return;
    timeline_show(coordinator);
    int status = verdict_status(coordinator);
    net_send(LAUNCH_CONTROL_FD, &status, sizeof status, -1, 0);
    _exit(0);
}

void coordinator_hold(struct coordinator *coordinator)
{
    coordinator->holds++;
}

void coordinator_unhold(struct coordinator *coordinator)
{
    coordinator->holds--;
    try_exit(coordinator);
}

static void locate(struct coordinator *coordinator, struct request *request)
{
    uint32_t index = g_variant_get_uint32(request_args(request));
    struct site *site = index < coordinator->site_count ? &coordinator->sites[index] : nullptr;

    if (!site || site->lost)
        request_reply(request, STATUS_UNREACHABLE, nullptr, nullptr);
    else if (!site->link)
        g_queue_push_tail(&site->waiting, request);
    else
        request_reply(request, STATUS_OK, g_variant_new("(^ayq)", site->address, site->port),
                      nullptr);
}

static void welcome(struct site *site)
{
    struct coordinator *coordinator = site->coordinator;

    if (site->join) {
        request_reply(g_steal_pointer(&site->join), STATUS_OK, coordinator->welcome, nullptr);
        judge_welcome(site);
    }
    for (struct request *request; (request = g_queue_pop_head(&site->waiting));) {
        if (request_type(request) == MESSAGE_LOCATE)
            locate(coordinator, request);
        else
            exchange_fetch(coordinator, request);
    }
    /* What it has said before there was a map. */
    for (GVariant *fates; (fates = g_queue_pop_head(&site->early_fates));) {
        judge_fates(site, fates);
        g_variant_unref(fates);
    }
    if (site->lost)
        judge_loss(site);
}

/* The salt makes the nodes' secret one that was never in an environment, where it may be logged. */
static void make_welcome(struct coordinator *coordinator)
{
    g_autofree char *salt = secret_create();

    plan_make_map(coordinator);
    coordinator->welcome = g_variant_ref_sink(g_variant_new(
        "(vu^ay@aay)", coordinator->packed_map, plan_count_slots(coordinator), salt,
        coordinator->is_spawned ? coordinator->spawned.preput : variant_strings(nullptr)));
    g_variant_get_data(coordinator->welcome);
    outside_listen(coordinator);
    mention("step %s is the job %s: %u ranks on %u nodes, coordinator's port %s",
            handoff_get(HANDOFF_STEP), coordinator->name, coordinator->plan.size,
            coordinator->site_count, handoff_get(HANDOFF_PORT));
}

/* A heterogeneous step has no map until each of its parts has been heard of. */
static void hear_of(struct site *site, uint32_t part)
{
    struct coordinator *coordinator = site->coordinator;
    bool all = ++coordinator->heard == coordinator->site_count,
         known = part >= coordinator->plan.size;

    for (guint i = 0; i < coordinator->parts->len; i++)
        known |= g_array_index(coordinator->parts, uint32_t, i) == part;
    if (!known)
        g_array_append_val(coordinator->parts, part);
    if (coordinator->map) {
        welcome(site);
    } else if (all) {
        make_welcome(coordinator);
        for (uint32_t i = 0; i < coordinator->site_count; i++)
            welcome(&coordinator->sites[i]);
    }
    if (all)
        birth_all_heard(coordinator);
}

static void on_site_message(void *arg, struct link *link, const struct message *message)
{
    struct site *site = arg;
    struct coordinator *coordinator = site->coordinator;

    if (!coordinator->map) {
        if (message->type == MESSAGE_FATES)
            g_queue_push_tail(&site->early_fates, g_variant_ref(message->args));
        else if (message->call)
            request_reply(request_create(link, message), STATUS_UNREACHABLE, nullptr, nullptr);
        return;
    }
    switch (message->type) {
    case MESSAGE_LOCATE:
        locate(coordinator, request_create(link, message));
        break;
    case MESSAGE_ACTIVE:
        judge_activity(site, g_variant_get_boolean(message->args));
        break;
    case MESSAGE_STARTED:
        birth_site_started(coordinator);
        break;
    case MESSAGE_FATES:
        judge_fates(site, message->args);
        break;
    case MESSAGE_WAITING:
        judge_waiting(site, message->args);
        break;
    case MESSAGE_LATE:
        survey_late(coordinator, message->args);
        break;
    case MESSAGE_ABORT:
        judge_abort(coordinator, message->args);
        break;
    case MESSAGE_FAIL:
        verdict_end(coordinator, VERDICT_FAILURE, 1, "%s", g_variant_get_bytestring(message->args));
        break;
    case MESSAGE_SAY:
        verdict_say(coordinator, "%s", g_variant_get_bytestring(message->args));
        break;
    case MESSAGE_MILESTONE:
        timeline_note(site, message->args);
        break;
    case MESSAGE_LEGACY:
        exchange_inherit(site, message);
        break;
    case MESSAGE_COLLECT:
        exchange_collect(site, message);
        break;
    case MESSAGE_FETCH:
        exchange_fetch(coordinator, request_create(link, message));
        break;
    case MESSAGE_SPAWN:
        spawn_begin(coordinator, request_create(link, message));
        break;
    case MESSAGE_STATUS:
        survey_status(coordinator, request_create(link, message));
        break;
    case MESSAGE_PUBLISH:
    case MESSAGE_LOOKUP:
    case MESSAGE_UNPUBLISH:
    case MESSAGE_DESCRIBE:
        outside_forward(coordinator, request_create(link, message));
        break;
    default:
        break;
    }
}

static void on_site_closed(void *arg, struct link *, enum link_end end, const char *reason)
{
    struct site *site = arg;
    struct coordinator *coordinator = site->coordinator;

    site->lost = end == LINK_SILENT
                     ? g_strdup_printf("%s, at %s, does not answer: %s", site_name(site),
                                       site->address, reason)
                     : g_strdup_printf("wireup's daemon on %s has died", site_name(site));
    site->silent = end == LINK_SILENT;
    coordinator->connected--;
    if (coordinator->map)
        judge_loss(site);
    try_exit(coordinator);
}

/* Returns the node of this rank if nothing has been heard from it: a ticket is good once for each.
 */
static struct site *unheard_site(const struct coordinator *coordinator, uint32_t rank)
{
    struct site *site = rank < coordinator->plan.size ? site_of(coordinator, rank) : nullptr;

    return site && !site->link && !site->lost ? site : nullptr;
}

static void on_newcomer(void *arg, struct link *link, const struct message *message)
{
    static const struct link_ops ops = {on_site_message, on_site_closed};
    struct coordinator *coordinator = arg;
    uint32_t rank = UINT32_MAX, part = 0;
    uint16_t port = 0;

    if (message->type == MESSAGE_JOIN)
        g_variant_get(message->args, "(uuq)", &rank, &part, &port);
    struct site *site = unheard_site(coordinator, rank);
    if (!site) {
        request_reply(request_create(link, message), STATUS_INVALID, nullptr, nullptr);
        return;
    }
    door_release(coordinator->door, link, &ops, site);
    site->link = link;
    site->address = link_address(link);
    site->port = port;
    site->join = request_create(link, message);
    coordinator->connected++;
    timeline_launched(site);
    mention("%s has joined from %s, and listens on port %u", site_name(site), site->address, port);
    hear_of(site, part);
}

static void on_distress(void *arg, const struct distress *distress)
{
    const char *token = handoff_get(HANDOFF_DISTRESS);
    struct site *site = unheard_site(arg, setting_number(distress->rank));

    if (!site || strlen(token) != strlen(distress->token) ||
        !secret_equal(token, distress->token, strlen(token)))
        return;
    site->lost = g_strdup_printf("%s has no daemon: %s", site_name(site), distress->reason.text);
    hear_of(site, setting_number(distress->part));
}

static size_t on_finished(void *arg, char *bytes, size_t length)
{
    struct coordinator *coordinator = arg;

    if (memchr(bytes, LAUNCH_TERMINATED, length))
        spawn_signal_all(coordinator, SIGTERM);
    coordinator->finished = true;
    timer_start(coordinator->draining, DRAIN_MILLISECONDS);
    try_exit(coordinator);
    return length;
}

/* The scheduler ends the tasks of a launcher that has died, and likewise for its children. */
static void on_launcher_gone(void *arg, int)
{
    struct coordinator *coordinator = arg;

    if (judge_any_active(coordinator))
        outside_tell(coordinator, MESSAGE_COLLAPSED, nullptr);
    spawn_signal_all(coordinator, SIGKILL);
    _exit(1);
}

static int set_up(struct coordinator *coordinator, struct error *err)
{
    if (!(coordinator->launcher = launcher_find(handoff_get(HANDOFF_LAUNCHER), err)) ||
        plan_read(&coordinator->plan, LAUNCH_PLAN_FD, err) < 0)
        return -1;
    coordinator->name = handoff_get(HANDOFF_NAME);
    coordinator->survive = setting_survives(handoff_setting(SETTING_ON_FAILURE));
    coordinator->is_spawned = spawned_decode(coordinator->plan.environment, &coordinator->spawned);
    coordinator->site_count = coordinator->plan.hosts->len;
    coordinator->sites = g_new(struct site, coordinator->site_count);
    for (uint32_t i = 0; i < coordinator->site_count; i++)
        coordinator->sites[i] = (struct site){.coordinator = coordinator, .index = i};
    coordinator->parts = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    coordinator->draining = timer_new(coordinator->loop, try_exit, coordinator);
    coordinator->timeline = timeline_create(coordinator);
    coordinator->exchange = exchange_create(coordinator);
    coordinator->judge = judge_create(coordinator);
    coordinator->verdict = verdict_create(coordinator);
    coordinator->birth = birth_create(coordinator);
    if (!coordinator->plan.in_parts)
        make_welcome(coordinator);
    return 0;
}

int coordinator_main(struct event_base *loop)
{
    static const struct stream_ops control_ops = {on_finished, on_launcher_gone};
    static const struct link_ops newcomer_ops = {on_newcomer, nullptr};
    static struct coordinator coordinator;
    struct error err;

    coordinator.loop = loop;
    if (set_up(&coordinator, &err) < 0) {
        say("%s", err.text);
        return 1;
    }
    coordinator.door =
        door_create(loop, LAUNCH_LISTENER_FD,
                    &(struct door_config){handoff_get(HANDOFF_TICKET), 0, coordinator.site_count,
                                          &newcomer_ops, &coordinator, on_distress});
    stream_create(loop, LAUNCH_CONTROL_FD, 0, &control_ops, &coordinator);
    return event_base_dispatch(loop);
}
