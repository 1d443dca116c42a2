#include "tests/scale/network.h"

#include "common/loop.h"
#include "server/greeting.h"

#include <stdlib.h>
#include <time.h>

struct network network;

/* Something that is to happen in a process. */
struct happening {
    double time;
    uint64_t order;
    unsigned depth;
    struct process *process;
    loop_fn *run;
    void *arg;
};

struct link {
    struct process *owner;
    struct link *other; /* NULL if it was refused */
    const struct link_ops *ops;
    void *arg;
    double ready;
    GArray *calls; /* by number, from 1 */
};

struct call {
    enum message_type type;
    reply_fn *reply;
    void *arg;
};

struct request {
    struct link *link;
    struct message message;
};

struct packet {
    struct link *to;
    struct message message;
    GBytes *raw_args;
    size_t length;
};

struct timer {
    struct process *owner;
    loop_fn *fire;
    void *arg;
    GSequenceIter *due;
};

static GSequence *agenda;
static double last_message;
static size_t in_flight;

static int compare_happenings(const void *a, const void *b, void *)
{
    const struct happening *x = a, *y = b;

    return (x->time != y->time ? x->time > y->time : x->order > y->order) ? 1 : -1;
}

static GSequenceIter *schedule(double time, struct process *process, loop_fn *run, void *arg)
{
    static uint64_t order;
    struct happening *happening = g_new(struct happening, 1);

    if (!agenda)
        agenda = g_sequence_new(g_free);
    *happening = (struct happening){time, order++, network.depth, process, run, arg};
    return g_sequence_insert_sorted(agenda, happening, compare_happenings, nullptr);
}

static double cpu_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void network_run(double seconds)
{
    last_message = network.now;
    while (!g_sequence_is_empty(agenda)) {
        GSequenceIter *first = g_sequence_get_begin_iter(agenda);
        struct happening next = *(struct happening *)g_sequence_get(first);

        if (!in_flight && next.time > last_message + seconds)
            return;
        g_sequence_remove(first);
        network.now = next.time;
        network.depth = next.depth;
        network.running = next.process;
        double before = next.process->timed ? cpu_seconds() : 0;
        next.run(next.arg);
        if (next.process->timed)
            next.process->traffic.cpu += cpu_seconds() - before;
    }
}

static double port_time(size_t length)
{
    return network.overhead + (double)length / network.bandwidth;
}

static void deliver(void *arg)
{
    g_autofree struct packet *packet = arg;
    struct message *message = &packet->message;
    struct link *link = packet->to;
    bool is_reply = message->type == MESSAGE_REPLY;
    struct call call = is_reply ? g_array_index(link->calls, struct call, message->call - 1)
                                : (struct call){.type = message->type};

    in_flight--;
    last_message = network.now;
    network.depth++;
    message->args = message_args(call.type, is_reply, packet->raw_args);
    if (is_reply)
        call.reply(call.arg, message);
    else
        link->ops->receive(link->arg, link, message);
    g_variant_unref(message->args);
    g_bytes_unref(message->data);
    g_bytes_unref(packet->raw_args);
}

static void arrive(void *arg)
{
    const struct packet *packet = arg;
    struct process *process = network.running;

    process->traffic.messages++;
    process->traffic.received += packet->length;
    process->traffic.data += g_bytes_get_size(packet->message.data);
    process->receiving = MAX(network.now, process->receiving + port_time(packet->length));
    if (process->receiving > network.now)
        schedule(process->receiving, process, deliver, arg);
    else
        deliver(arg);
}

/* A single piece is not copied, which is what lets every node receive the whole of a large job. */
static GBytes *join(GBytes *const *pieces, size_t count)
{
    if (count == 1)
        return g_bytes_ref(*pieces);
    GByteArray *whole = g_byte_array_new();
    for (; count; count--, pieces++)
        g_byte_array_append(whole, g_bytes_get_data(*pieces, nullptr),
                            (guint)g_bytes_get_size(*pieces));
    return g_byte_array_free_to_bytes(whole);
}

static void transmit(struct link *link, struct message message, GBytes *const *data, size_t count)
{
    g_autoptr(GVariant) args = message.args ? g_variant_ref_sink(message.args) : nullptr;

    if (link_is_closed(link))
        return;
    struct process *sender = link->owner;
    struct packet *packet = g_new(struct packet, 1);

    message.data = join(data, count);
    *packet = (struct packet){link->other, message,
                              args ? g_variant_get_data_as_bytes(args) : g_bytes_new(nullptr, 0),
                              MESSAGE_HEADER_SIZE};
    packet->length += g_bytes_get_size(packet->raw_args) + g_bytes_get_size(message.data);
    sender->traffic.messages++;
    sender->traffic.sent += packet->length;
    sender->traffic.data += g_bytes_get_size(message.data);
    sender->sending = MAX(sender->sending, network.now) + port_time(packet->length);
    link->ready = MAX(link->ready, sender->sending);
    in_flight++;
    schedule(link->ready + network.latency, link->other->owner, arrive, packet);
}

static struct link *link_end(struct process *owner, const struct link_ops *ops, void *arg)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){owner,
                          nullptr,
                          ops,
                          arg,
                          network.now + 4 * network.latency,
                          g_array_new(FALSE, FALSE, sizeof(struct call))};
    return link;
}

static void count_greeting(struct process *process)
{
    process->traffic.messages += 3;
    process->traffic.sent += sizeof(struct greeting) + sizeof(struct proof);
    process->traffic.received += sizeof(struct greeting) + sizeof(struct proof);
}

struct link *link_dial(struct event_base *, const char *host, unsigned, const char *, uint32_t,
                       const struct link_ops *ops, void *arg)
{
    struct process *process = &network.processes[strtoul(host, nullptr, 10)];
    struct link *link = link_end(network.running, ops, arg);

    if (process->refuses)
        return link;
    link->other = link_end(process, process->door.ops, process->door.arg);
    link->other->other = link;
    count_greeting(link->owner);
    count_greeting(process);
    return link;
}

char *link_address(const struct link *link)
{
    return g_strdup_printf("%td", link->other->owner - network.processes);
}

bool link_is_closed(const struct link *link)
{
    return !link || !link->other;
}

void link_send(struct link *link, enum message_type type, GVariant *args)
{
    transmit(link, (struct message){.type = type, .args = args}, nullptr, 0);
}

void link_send_data(struct link *link, enum message_type type, GBytes *data)
{
    transmit(link, (struct message){.type = type}, &data, 1);
}

void link_call_pieces(struct link *link, enum message_type type, GVariant *args,
                      GBytes *const *pieces, size_t count, reply_fn *reply, void *arg)
{
    if (link_is_closed(link)) {
        g_autoptr(GBytes) empty = g_bytes_new(nullptr, 0);

        reply(arg, &(struct message){.status = STATUS_UNREACHABLE,
                                     .args = message_args(type, true, empty),
                                     .data = empty});
        return;
    }
    g_array_append_vals(link->calls, &(struct call){type, reply, arg}, 1);
    transmit(link, (struct message){.type = type, .call = link->calls->len, .args = args}, pieces,
             count);
}

struct request *request_create(struct link *link, const struct message *message)
{
    struct request *request = g_new(struct request, 1);

    *request = (struct request){link, *message};
    g_variant_ref(message->args);
    return request;
}

void request_reply_part(struct request *request, const struct message *part)
{
    transmit(request->link,
             (struct message){MESSAGE_REPLY, part->status, request->message.call, part->remaining,
                              part->args, nullptr},
             &part->data, part->data != nullptr);
    if (!part->remaining) {
        g_variant_unref(request->message.args);
        g_free(request);
    }
}

void request_reply(struct request *request, enum status status, GVariant *args, GBytes *data)
{
    request_reply_part(request, &(struct message){MESSAGE_REPLY, status, 0, 0, args, data});
}

enum message_type request_type(const struct request *request)
{
    return request->message.type;
}

GVariant *request_args(const struct request *request)
{
    return request->message.args;
}

/* A port's queue has no limit here, so nothing has to wait for it. */
bool link_is_behind(struct link *, size_t, void (*)(void *), void *)
{
    return false;
}

void link_set_paused(struct link *, bool)
{
}

void link_set_urgent(struct link *, bool)
{
}

/* Doors with no key are for the wireup command. */
struct door *door_create(struct event_base *, int, const struct door_config *config)
{
    if (config->key)
        network.running->door = *config;
    return nullptr;
}

void door_release(struct door *, struct link *link, const struct link_ops *ops, void *arg)
{
    link->ops = ops;
    link->arg = arg;
}

struct timer *timer_new(struct event_base *, loop_fn *fire, void *arg)
{
    struct timer *timer = g_new(struct timer, 1);

    *timer = (struct timer){network.running, fire, arg, nullptr};
    return timer;
}

static void ring(void *arg)
{
    struct timer *timer = arg;

    timer->due = nullptr;
    timer->fire(timer->arg);
}

void timer_stop(struct timer *timer)
{
    g_clear_pointer(&timer->due, g_sequence_remove);
}

void timer_start(struct timer *timer, uint64_t milliseconds)
{
    timer_stop(timer);
    timer->due = schedule(network.now + (double)milliseconds / 1e3, timer->owner, ring, timer);
}

bool timer_running(const struct timer *timer)
{
    return timer->due;
}

struct timer *timer_new_steady(struct event_base *loop, loop_fn *fire, void *arg)
{
    return timer_new(loop, fire, arg);
}

void timer_free(struct timer *timer)
{
    if (timer)
        timer_stop(timer);
    g_free(timer);
}

/* What only a broker or a child process calls for. */
#define OUTSIDE(declaration)                                                                       \
    declaration                                                                                    \
    {                                                                                              \
        g_error("the simulation has no %s()", __func__);                                           \
    }
OUTSIDE(struct link *link_open(struct event_base *, int, const struct link_ops *, void *))
OUTSIDE(void link_destroy(struct link *))
OUTSIDE(void request_forward(struct request *, struct link *))
OUTSIDE(struct watch *watch_create(struct event_base *, pid_t, void (*)(void *, int), void *))
OUTSIDE(void watch_destroy(struct watch *))
