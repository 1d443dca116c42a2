#include "server/door.h"

#include "common/loop.h"
#include "common/stream.h"
#include "server/greeting.h"
#include "server/rendezvous.h"

#include <string.h>
#include <unistd.h>

enum {
    SPARE_PLACES = 128
};

struct door {
    struct event_base *loop;
    struct door_config config;
    char *key;
    struct listener *listener;
    GQueue silent, greeted; /* visitors, oldest first */
    GHashTable *links;
};

struct visitor {
    struct door *door;
    GQueue *queue;
    GList place;
    struct stream *stream;
    struct greeting greetings[2];
};

static void visitor_destroy(struct visitor *visitor)
{
    g_queue_unlink(visitor->queue, &visitor->place);
    stream_destroy(visitor->stream);
    g_free(visitor);
}

static void on_link_message(void *arg, struct link *link, const struct message *message)
{
    const struct door *door = arg;

    door->config.ops->receive(door->config.arg, link, message);
}

static void on_link_closed(void *arg, struct link *link, enum link_end end, const char *reason)
{
    const struct door *door = arg;

    if (door->config.ops->closed)
        door->config.ops->closed(door->config.arg, link, end, reason);
    g_hash_table_remove(door->links, link);
}

static size_t take_distress(struct visitor *visitor, const char *bytes, size_t length)
{
    const struct door_config *config = &visitor->door->config;
    struct distress distress;

    if (length < sizeof distress)
        return 0;
    memcpy(&distress, bytes, sizeof distress);
    distress.token[sizeof distress.token - 1] = distress.rank[sizeof distress.rank - 1] = '\0';
    distress.part[sizeof distress.part - 1] = '\0';
    distress.reason.text[sizeof distress.reason.text - 1] = '\0';
    config->distress(config->arg, &distress);
    visitor_destroy(visitor);
    return length;
}

static size_t take_greeting(struct visitor *visitor, const char *bytes, size_t length)
{
    struct door *door = visitor->door;
    struct greeting *greetings = visitor->greetings;

    if (length < sizeof *greetings)
        return 0;
    if (door->config.distress && memcmp(bytes, DISTRESS_MAGIC, strlen(DISTRESS_MAGIC)) == 0)
        return take_distress(visitor, bytes, length);
    memcpy(&greetings[ROLE_CALLER], bytes, sizeof *greetings);
    if (!greeting_is_wireup(&greetings[ROLE_CALLER])) {
        visitor_destroy(visitor);
        return length;
    }
    greeting_create(&greetings[ROLE_CALLEE]);
    struct proof proof = greeting_prove(greetings, ROLE_CALLEE, door->key, door->config.identity);
    stream_queue(visitor->stream, &greetings[ROLE_CALLEE], sizeof *greetings);
    stream_write(visitor->stream, &proof, sizeof proof);
    g_queue_unlink(visitor->queue, &visitor->place);
    g_queue_push_tail_link(visitor->queue = &door->greeted, &visitor->place);
    return sizeof *greetings;
}

static size_t on_input(void *arg, char *bytes, size_t length)
{
    static const struct link_ops link_ops = {on_link_message, on_link_closed};
    struct visitor *visitor = arg;
    struct door *door = visitor->door;

    if (visitor->queue == &door->silent)
        return take_greeting(visitor, bytes, length);
    if (length < sizeof(struct proof))
        return 0;
    struct proof proof =
        greeting_prove(visitor->greetings, ROLE_CALLER, door->key, door->config.identity);
    if (secret_equal(&proof, bytes, sizeof proof))
        g_hash_table_add(door->links,
                         link_adopt(g_steal_pointer(&visitor->stream), &link_ops, door));
    visitor_destroy(visitor);
    return sizeof proof;
}

static void on_closed(void *visitor, int)
{
    visitor_destroy(visitor);
}

static void on_connection(void *arg, int fd)
{
    static const struct stream_ops ops = {on_input, on_closed};
    struct door *door = arg;

    if (!door->config.key && !rendezvous_is_ours(fd)) {
        close(fd);
        return;
    }
    /* The longer queue is where a flood is, and its oldest member the least likely to be genuine.
     */
    if (door->silent.length + door->greeted.length >= door->config.expected + SPARE_PLACES)
        visitor_destroy(g_queue_peek_head(
            door->silent.length >= door->greeted.length ? &door->silent : &door->greeted));
    struct visitor *visitor = g_new(struct visitor, 1);
    *visitor = (struct visitor){.door = door,
                                .queue = &door->silent,
                                .place = {.data = visitor},
                                .stream = stream_create(door->loop, fd, 0, &ops, visitor)};
    g_queue_push_tail_link(visitor->queue, &visitor->place);
    stream_drain(visitor->stream);
}

struct door *door_create(struct event_base *loop, int fd, const struct door_config *config)
{
    struct door *door = g_new0(struct door, 1);

    door->loop = loop;
    door->config = *config;
    door->key = g_strdup(config->key ? config->key : "");
    door->links = g_hash_table_new_full(nullptr, nullptr, (GDestroyNotify)link_destroy, nullptr);
    door->listener = listener_create(loop, fd, on_connection, door);
    return door;
}

void door_destroy(struct door *door)
{
    if (!door)
        return;
    listener_destroy(door->listener);
    while (door->silent.head)
        visitor_destroy(door->silent.head->data);
    while (door->greeted.head)
        visitor_destroy(door->greeted.head->data);
    g_hash_table_unref(door->links);
    g_free(door->key);
    g_free(door);
}

void door_release(struct door *door, struct link *link, const struct link_ops *ops, void *arg)
{
    g_hash_table_steal(door->links, link);
    link_redirect(link, ops, arg);
}
