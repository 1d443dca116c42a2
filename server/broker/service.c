#include "server/broker/broker.h"

#include "common/fence.h"
#include "common/names.h"
#include "plugins/launcher.h"
#include "server/child.h"

#include <string.h>

enum {
    ROUND_MILLISECONDS = 5000,
    INQUIRY_SECONDS = 60
};

struct waiting {
    struct request *request;
    struct name_lookup *lookup;
    struct timer *deadline;
};

static void on_found(void *arg, enum status status, const struct name *found, size_t count)
{
    g_autofree struct waiting *waiting = arg;

    request_reply(waiting->request, status, variant_names(found, count), nullptr);
    timer_free(waiting->deadline);
}

static void on_deadline(void *arg)
{
    const struct waiting *waiting = arg;

    names_cancel(waiting->lookup, STATUS_TIMEOUT);
}

static void look_up(struct broker *broker, const struct name_user *user, struct request *request)
{
    struct waiting *waiting = g_new(struct waiting, 1);
    g_auto(GStrv) keys = nullptr;
    uint32_t wait, timeout;

    g_variant_get(request_args(request), "(u^aayuu)", nullptr, &keys, &wait, &timeout);
    *waiting = (struct waiting){request, nullptr, timer_new(broker->loop, on_deadline, waiting)};
    if (timeout)
        timer_start(waiting->deadline, timeout * 1000ULL);
    struct name_lookup *lookup = names_lookup(broker->names, user, keys, wait, on_found, waiting);
    if (lookup)
        waiting->lookup = lookup;
}

static enum status publish(struct guest *guest, const struct name_user *user, GVariant *args)
{
    g_autoptr(GVariant) list = nullptr;
    uint8_t range, life;

    g_variant_get(args, "(uyy@" NAME_LIST ")", nullptr, &range, &life, &list);
    size_t count = g_variant_n_children(list);
    g_autofree struct name *names = g_new(struct name, count);
    variant_read_names(list, names);
    /* This is how Open MPI starts to connect, and nothing else tells which MPI a step runs. */
    guest->open_mpi |=
        count == 1 && life == LIFE_FIRST_READ &&
        (g_str_has_suffix(names->key, ":accept") || g_str_has_suffix(names->key, ":connect"));
    return names_publish(guest->broker->names, user, names, count, range, life);
}

static enum status unpublish(struct broker *broker, const struct name_user *user, GVariant *args)
{
    g_auto(GStrv) keys = nullptr;
    gboolean all;

    g_variant_get(args, "(ub^aay)", nullptr, &all, &keys);
    return names_unpublish(broker->names, user, all ? nullptr : keys);
}

void service_request(struct guest *guest, struct request *request)
{
    GVariant *args = request_args(request);
    struct name_user user = {guest->session, guest->job, nullptr, 0};

    g_variant_get_child(args, 0, "u", &user.rank);
    if (user.rank >= map_size(guest->map)) {
        request_reply(request, STATUS_INVALID, nullptr, nullptr);
        return;
    }
    user.node = map_node_name(guest->map, map_node_of(guest->map, user.rank));
    if (request_type(request) == MESSAGE_LOOKUP)
        look_up(guest->broker, &user, request);
    else if (request_type(request) == MESSAGE_PUBLISH)
        request_reply(request, publish(guest, &user, args), nullptr, nullptr);
    else
        request_reply(request, unpublish(guest->broker, &user, args), nullptr, nullptr);
}

void service_ranks_gone(struct guest *guest, GVariant *ranks)
{
    size_t count;
    const uint32_t *list = g_variant_get_fixed_array(ranks, &count, sizeof *list);

    for (size_t i = 0; i < count; i++) {
        names_end_rank(guest->broker->names, guest->job, list[i]);
        guest->ended |= list[i] == RANK_ALL;
    }
    if (guest->ended)
        fence_recount(guest->broker->fence);
}

static gboolean is_in_session(void *, void *guest, void *session)
{
    return strcmp(((struct guest *)guest)->session, session) == 0;
}

struct inquiry {
    struct broker *broker;
    char *session;
};

static void end_session(struct broker *broker, const char *session)
{
    if (!g_hash_table_find(broker->guests, is_in_session, (char *)session))
        names_end_session(broker->names, session);
}

/* Stops a job's own broker once it has nothing to keep. */
static void end_round(struct broker *broker)
{
    g_auto(GStrv) sessions = names_sessions(broker->names);

    if (broker->session && !*sessions && !g_hash_table_size(broker->guests))
        event_base_loopbreak(broker->loop);
    if (*sessions)
        timer_start(broker->round, ROUND_MILLISECONDS);
}

static void on_inquiry(void *arg, int status, const char *output)
{
    g_autofree struct inquiry *inquiry = arg;

    if (status == 0 && !*output)
        end_session(inquiry->broker, inquiry->session);
    g_free(inquiry->session);
    if (--inquiry->broker->inquiries == 0)
        end_round(inquiry->broker);
}

/* Names can outlast their step, but not its job. Only the scheduler knows when that has ended. */
void service_expire(void *arg)
{
    struct broker *broker = arg;
    g_auto(GStrv) sessions = names_sessions(broker->names);

    if (broker->inquiries)
        return;
    for (char **session = sessions; *session; session++) {
        const struct launcher *launcher =
            launcher_find(g_hash_table_lookup(broker->launchers, *session), nullptr);

        if (g_hash_table_find(broker->guests, is_in_session, *session))
            continue;
        if (!launcher || !launcher->alive_command) {
            end_session(broker, *session);
            continue;
        }
        g_auto(GStrv) command = launcher->alive_command(*session);
        struct inquiry *inquiry = g_new(struct inquiry, 1);
        *inquiry = (struct inquiry){broker, g_strdup(*session)};
        broker->inquiries++;
        child_run(broker->loop, command, INQUIRY_SECONDS, on_inquiry, inquiry);
    }
    if (!broker->inquiries)
        end_round(broker);
}
