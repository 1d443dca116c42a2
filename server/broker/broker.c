#include "server/broker/broker.h"

#include "common/key.h"
#include "common/launcher.h"
#include "common/names.h"
#include "server/rendezvous.h"

#include <string.h>

enum {
    KNOCK_MILLISECONDS = 2000,
    FIRST_GUEST_MILLISECONDS = 10000,
    EXPECTED_GUESTS = 1024
};

/* A request that waits while the job's other coordinators are asked to enrol. */
struct roll_call {
    struct broker *broker;
    char *job;
    struct request *request;
    GBytes *data;
    GPtrArray *links;
    unsigned open;
    struct timer *end;
};

/* Returns the job that a fetch or a describe is about. */
static const char *wanted_job(const struct request *request)
{
    const char *job;

    if (request_type(request) == MESSAGE_DESCRIBE)
        return g_variant_get_bytestring(request_args(request));
    g_variant_get_child(request_args(request), 1, "^&ay", &job);
    return job;
}

static bool needs_roll_call(const struct broker *broker, const struct request *request)
{
    if (request_type(request) == MESSAGE_RESERVE)
        return true;
    if (request_type(request) != MESSAGE_COLLECT)
        return !g_hash_table_contains(broker->guests, wanted_job(request));
    g_autoptr(GVariant) listed = g_variant_get_child_value(request_args(request), 0);
    g_autoptr(GBytes) key = g_variant_get_data_as_bytes(listed);
    g_auto(GStrv) jobs = key_jobs(key);
    bool unknown = false;

    for (char **job = jobs; *job; job++)
        unknown |= !g_hash_table_contains(broker->guests, *job);
    return unknown;
}

static void answer(struct guest *guest, struct request *request, GBytes *data)
{
    if (request_type(request) == MESSAGE_RESERVE) {
        slots_reserve(guest, request);
        return;
    }
    if (request_type(request) == MESSAGE_COLLECT) {
        ties_collect(guest, request, data);
        return;
    }
    const struct guest *other = g_hash_table_lookup(guest->broker->guests, wanted_job(request));
    if (!other)
        request_reply(request, STATUS_NOT_FOUND, nullptr, nullptr);
    else if (request_type(request) == MESSAGE_FETCH)
        request_forward(request, other->link);
    else
        request_reply(request, STATUS_OK, g_variant_new("(^ayv)", other->job, other->packed_map),
                      nullptr);
}

static void end_roll_call(void *arg)
{
    struct roll_call *call = arg;
    struct guest *guest = g_hash_table_lookup(call->broker->guests, call->job);

    g_ptr_array_unref(call->links);
    timer_free(call->end);
    if (guest)
        answer(guest, call->request, call->data);
    else
        request_reply(call->request, STATUS_UNREACHABLE, nullptr, nullptr);
    g_bytes_unref(call->data);
    g_free(call->job);
    g_free(call);
}

static void on_knock_answered(void *arg, const struct message *)
{
    struct roll_call *call = arg;

    if (--call->open == 0)
        timer_start(call->end, 0);
}

static gboolean is_step(void *, void *guest, void *step)
{
    return strcmp(((struct guest *)guest)->step, step) == 0;
}

static void begin_roll_call(struct guest *guest, struct request *request, GBytes *data)
{
    struct broker *broker = guest->broker;
    g_autofree char *prefix = g_strconcat(broker->session, ".", nullptr);
    g_auto(GStrv) steps = rendezvous_list(RENDEZVOUS_COORDINATOR, prefix);
    struct roll_call *call = g_new(struct roll_call, 1);

    *call = (struct roll_call){broker,
                               g_strdup(guest->job),
                               request,
                               g_bytes_ref(data),
                               g_ptr_array_new_with_free_func((GDestroyNotify)link_destroy),
                               1,
                               timer_new(broker->loop, end_roll_call, call)};
    timer_start(call->end, KNOCK_MILLISECONDS);
    for (char **step = steps; *step; step++) {
        int fd = g_hash_table_find(broker->guests, is_step, *step)
                     ? -1
                     : rendezvous_connect(RENDEZVOUS_COORDINATOR, *step);
        if (fd < 0)
            continue;
        struct link *link = link_open(broker->loop, fd, &link_only_calls, nullptr);
        g_ptr_array_add(call->links, link);
        call->open++;
        link_call(link, MESSAGE_KNOCK, nullptr, nullptr, on_knock_answered, call);
    }
    on_knock_answered(call, nullptr);
}

static void relay_birth(struct guest *child, const struct message *message)
{
    struct guest *parent = slots_holder(child->broker, child->reservation);
    gboolean started;

    g_variant_get_child(message->args, 1, "b", &started);
    if (parent && started)
        ties_adopt(parent, child);
    link_forward(child->link, message, parent ? parent->link : nullptr);
}

static void on_message(void *arg, struct link *link, const struct message *message)
{
    struct guest *guest = arg;

    switch (message->type) {
    case MESSAGE_PUBLISH:
    case MESSAGE_LOOKUP:
    case MESSAGE_UNPUBLISH:
        service_request(guest, request_create(link, message));
        break;
    case MESSAGE_RESERVE:
    case MESSAGE_COLLECT:
    case MESSAGE_FETCH:
    case MESSAGE_DESCRIBE: {
        struct request *request = request_create(link, message);
        if (guest->broker->session && needs_roll_call(guest->broker, request))
            begin_roll_call(guest, request, message->data);
        else
            answer(guest, request, message->data);
        break;
    }
    case MESSAGE_GONE:
        service_ranks_gone(guest, message->args);
        break;
    case MESSAGE_RELEASE:
        slots_release(guest, g_variant_get_uint64(message->args));
        break;
    case MESSAGE_BORN:
        relay_birth(guest, message);
        break;
    case MESSAGE_COLLAPSED:
        ties_collapse(guest);
        break;
    default:
        break;
    }
}

static void on_closed(void *arg, struct link *link, enum link_end, const char *)
{
    struct guest *guest = arg;
    struct broker *broker = guest->broker;

    g_hash_table_remove(broker->guests, guest->job);
    names_end_rank(broker->names, guest->job, RANK_ALL);
    slots_release(guest, 0);
    ties_leave(guest);
    link_destroy(link);
    map_destroy(guest->map);
    g_variant_unref(guest->packed_map);
    g_free(guest->job);
    g_free(guest->step);
    g_free(guest->session);
    g_free(guest);
    timer_start(broker->round, 0);
}

static void on_newcomer(void *arg, struct link *link, const struct message *message)
{
    static const struct link_ops ops = {on_message, on_closed};
    struct broker *broker = arg;
    struct map *map = message->type == MESSAGE_ENROL ? variant_map(message->args, 3) : nullptr;
    const char *job = "";
    char *launcher;

    if (map)
        g_variant_get_child(message->args, 0, "^&ay", &job);
    if (!map || g_hash_table_contains(broker->guests, job)) {
        map_destroy(map);
        request_reply(request_create(link, message), STATUS_EXISTS, nullptr, nullptr);
        return;
    }
    struct guest *guest = g_new(struct guest, 1);
    *guest = (struct guest){.broker = broker, .link = link, .map = map};
    g_variant_get(message->args, "(^ay^ay^ayvt)", &guest->job, &guest->step, &launcher,
                  &guest->packed_map, &guest->reservation);
    guest->session = launcher_job_of(guest->step);
    guest->ties = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_hash_table_insert(broker->guests, guest->job, guest);
    g_hash_table_insert(broker->launchers, g_strdup(guest->session), launcher);
    door_release(broker->door, link, &ops, guest);
    request_reply(request_create(link, message), STATUS_OK, nullptr, nullptr);
}

struct broker *broker_create(struct event_base *loop, int fd, const char *key, const char *session)
{
    static const struct link_ops ops = {on_newcomer, nullptr};
    struct broker *broker = g_new(struct broker, 1);

    *broker = (struct broker){
        .loop = loop,
        .door = door_create(loop, fd,
                            &(struct door_config){key, 0, EXPECTED_GUESTS, &ops, broker, nullptr}),
        .session = session,
        .guests = g_hash_table_new(g_str_hash, g_str_equal),
        .launchers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .names = names_create(),
        .round = timer_new(loop, service_expire, broker),
    };
    ties_start(broker);
    timer_start(broker->round, FIRST_GUEST_MILLISECONDS);
    return broker;
}
