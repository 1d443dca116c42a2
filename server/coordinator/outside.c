/* A step meets others at a broker: its job's own on this host, which the first step to need it
 * starts, or the `wireup serve` that the setting server names. */
#include "server/coordinator/coordinator.h"

#include "common/base/daemon.h"
#include "common/base/handoff.h"
#include "server/contact.h"
#include "server/door.h"
#include "server/rendezvous.h"
#include "server/roles.h"

#include <string.h>
#include <unistd.h>

/* A broker that has nothing left to do may exit just as a step connects. */
enum {
    LOCAL_ATTEMPTS = 4
};

struct outside {
    struct link *link;
    bool enrolled;
    GArray *waiting; /* struct waiter */
    unsigned attempts;
    struct contact contact;
    struct error trouble;
    bool complained;
};

struct waiter {
    broker_fn *reached;
    void *arg;
};

static void attempt(struct coordinator *coordinator);

static void release_waiters(struct coordinator *coordinator)
{
    struct outside *outside = coordinator->outside;
    g_autoptr(GArray) waiting = g_steal_pointer(&outside->waiting);

    if (!outside->enrolled && !outside->complained) {
        outside->complained = true;
        verdict_say(coordinator, "%s", outside->trouble.text);
    }
    for (guint i = 0; i < waiting->len; i++) {
        const struct waiter *waiter = &g_array_index(waiting, struct waiter, i);
        waiter->reached(waiter->arg, outside->enrolled ? outside->link : nullptr);
    }
}

static void on_collapse(struct coordinator *coordinator, const char *step)
{
    if (!judge_any_active(coordinator) && !coordinator->is_spawned)
        return;
    if (coordinator->survive)
        verdict_say(coordinator, "the connected step %s has failed", step);
    else
        verdict_end(coordinator, VERDICT_CONNECTED, 1,
                    "ending step %s, since it is connected to step %s, which has failed",
                    handoff_get(HANDOFF_STEP), step);
}

static void on_message(void *arg, struct link *link, const struct message *message)
{
    if (message->type == MESSAGE_FETCH)
        exchange_fetch(arg, request_create(link, message));
    else if (message->type == MESSAGE_BORN)
        spawn_born(arg, request_create(link, message));
    else if (message->type == MESSAGE_COLLAPSED)
        on_collapse(arg, g_variant_get_bytestring(message->args));
}

static void on_closed(void *arg, struct link *link, enum link_end, const char *reason)
{
    struct coordinator *coordinator = arg;
    struct outside *outside = coordinator->outside;

    if (outside->contact.hosts)
        errorf(&outside->trouble, "cannot reach the server of %s, at %s port %u: %s",
               handoff_setting(SETTING_SERVER), outside->contact.hosts[0], outside->contact.port,
               reason);
    else
        errorf(&outside->trouble, "cannot reach the job's broker: %s", reason);
    outside->enrolled = false;
    outside->link = nullptr;
    link_destroy(link);
}

static void on_enrolled(void *arg, const struct message *reply)
{
    struct coordinator *coordinator = arg;
    struct outside *outside = coordinator->outside;

    outside->enrolled = reply->status == STATUS_OK;
    if (reply->status == STATUS_UNREACHABLE) {
        attempt(coordinator);
        return;
    }
    if (!outside->enrolled) {
        errorf(&outside->trouble, "the broker already knows a job named %s", coordinator->name);
        g_clear_pointer(&outside->link, link_destroy);
    }
    release_waiters(coordinator);
}

static void reap_broker(void *watch, int)
{
    g_clear_pointer((struct watch **)watch, watch_destroy);
}

static int connect_locally(struct coordinator *coordinator, struct error *err)
{
    static struct watch *broker;
    g_autofree char *session = launcher_job_of(handoff_get(HANDOFF_STEP));
    int fd = rendezvous_connect(RENDEZVOUS_BROKER, session);
    int listener = fd < 0 ? rendezvous_listen(RENDEZVOUS_BROKER, session) : -1;

    if (listener >= 0) {
        g_auto(GStrv) environment =
            g_environ_unsetenv(g_get_environ(), HANDOFF_PREFIX HANDOFF_TICKET);
        pid_t pid = daemon_spawn("/proc/self/exe", "broker", &listener, 1, environment, err);

        close(listener);
        if (pid < 0)
            return -1;
        watch_destroy(broker);
        broker = watch_create(coordinator->loop, pid, reap_broker, &broker);
    }
    if (fd < 0 && (fd = rendezvous_connect(RENDEZVOUS_BROKER, session)) < 0)
        errorf(err, "cannot start a broker for the job");
    return fd;
}

static void attempt(struct coordinator *coordinator)
{
    static const struct link_ops ops = {on_message, on_closed};
    struct outside *outside = coordinator->outside;
    const struct contact *contact = &outside->contact;
    int fd = -1;

    if (contact->hosts && contact->hosts[outside->attempts])
        outside->link = link_dial(coordinator->loop, contact->hosts[outside->attempts++],
                                  contact->port, contact->secret, 0, &ops, coordinator);
    while (!contact->hosts && fd < 0 && outside->attempts++ < LOCAL_ATTEMPTS)
        if ((fd = connect_locally(coordinator, &outside->trouble)) >= 0)
            outside->link = link_open(coordinator->loop, fd, &ops, coordinator);
    if (!outside->link) {
        release_waiters(coordinator);
        return;
    }
    link_call(outside->link, MESSAGE_ENROL,
              g_variant_new("(^ay^ay^ayvt)", coordinator->name, handoff_get(HANDOFF_STEP),
                            handoff_get(HANDOFF_LAUNCHER), coordinator->packed_map,
                            coordinator->spawned.reservation),
              nullptr, on_enrolled, coordinator);
}

void outside_reach(struct coordinator *coordinator, broker_fn *reached, void *arg)
{
    struct outside *outside = coordinator->outside;
    const char *server = handoff_setting(SETTING_SERVER);
    struct waiter waiter = {reached, arg};

    if (outside->enrolled) {
        reached(arg, outside->link);
        return;
    }
    bool first = !outside->waiting;
    if (first)
        outside->waiting = g_array_new(FALSE, FALSE, sizeof waiter);
    g_array_append_val(outside->waiting, waiter);
    if (!first)
        return;
    outside->attempts = 0;
    contact_clear(&outside->contact);
    if (*server && contact_read(server, &outside->contact, &outside->trouble) < 0)
        release_waiters(coordinator);
    else
        attempt(coordinator);
}

static void forward(void *request, struct link *broker)
{
    request_forward(request, broker);
}

void outside_forward(struct coordinator *coordinator, struct request *request)
{
    outside_reach(coordinator, forward, request);
}

void outside_tell(struct coordinator *coordinator, enum message_type type, GVariant *args)
{
    link_send(coordinator->outside ? coordinator->outside->link : nullptr, type, args);
}

static void answer_knock(void *request, struct link *broker)
{
    if (request)
        request_reply(request, broker ? STATUS_OK : STATUS_FAILED, nullptr, nullptr);
}

static void on_question(void *arg, struct link *link, const struct message *message)
{
    if (message->type == MESSAGE_KNOCK)
        outside_reach(arg, answer_knock, request_create(link, message));
    else if (message->type == MESSAGE_STATUS)
        survey_status(arg, request_create(link, message));
}

void outside_listen(struct coordinator *coordinator)
{
    static const struct link_ops ops = {on_question, nullptr};
    int fd = rendezvous_listen(RENDEZVOUS_COORDINATOR, handoff_get(HANDOFF_STEP));

    coordinator->outside = g_new0(struct outside, 1);
    if (fd >= 0)
        door_create(coordinator->loop, fd, &(struct door_config){.ops = &ops, .arg = coordinator});
    /* A server on another host cannot knock. */
    if (*handoff_setting(SETTING_SERVER) || coordinator->is_spawned)
        outside_reach(coordinator, answer_knock, nullptr);
}
