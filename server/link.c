#include "server/link.h"

#include "common/base/net.h"
#include "common/loop.h"
#include "common/stream.h"
#include "server/greeting.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

/* What a caller needs until the greeting is over. */
struct dialling {
    struct greeting greetings[2];
    char *key;
    uint32_t callee;
    GPtrArray *held; /* GBytes to send afterwards */
    struct timer *deadline;
    struct error failure;
};

struct link {
    unsigned references;
    struct stream *stream; /* NULL once it is closed */
    struct dialling *dialling;
    const struct link_ops *ops;
    void *arg;
    GHashTable *calls; /* number -> struct call */
    uint32_t last_call;
};

struct call {
    enum message_type type;
    reply_fn *reply;
    void *arg;
};

struct request {
    struct link *link;
    enum message_type type;
    uint32_t call;
    GVariant *args;
};

static struct link *link_create(const struct link_ops *ops, void *arg)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){.references = 1,
                          .ops = ops,
                          .arg = arg,
                          .calls = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    return link;
}

static void unref(struct link *link)
{
    if (--link->references == 0)
        g_free(link);
}

static void fail_call(const struct call *call)
{
    g_autoptr(GBytes) nothing = g_bytes_new(nullptr, 0);
    g_autoptr(GVariant) args = message_args(call->type, true, nothing);

    call->reply(call->arg,
                &(struct message){MESSAGE_REPLY, STATUS_UNREACHABLE, 0, 0, args, nothing});
}

static void end_dialling(struct link *link)
{
    if (!link->dialling)
        return;
    g_free(link->dialling->key);
    g_ptr_array_unref(link->dialling->held);
    timer_free(link->dialling->deadline);
    g_clear_pointer(&link->dialling, g_free);
}

/* `reason` is NULL if the owner is closing it. */
static void shut(struct link *link, enum link_end end, const char *reason)
{
    g_autoptr(GHashTable) calls = g_steal_pointer(&link->calls);
    g_autofree char *text = g_strdup(reason);
    GHashTableIter open;
    void *call;

    if (!calls)
        return;
    end = link->dialling ? LINK_UNREACHED : end;
    g_clear_pointer(&link->stream, stream_destroy);
    end_dialling(link);
    if (text)
        link->ops->closed(link->arg, link, end, text);
    g_hash_table_iter_init(&open, calls);
    while (g_hash_table_iter_next(&open, nullptr, &call))
        fail_call(call);
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    shut(link, LINK_CLOSED, nullptr);
    unref(link);
}

static void take_reply(struct link *link, struct message *message, GBytes *raw_args)
{
    const struct call *found = g_hash_table_lookup(link->calls, GUINT_TO_POINTER(message->call));

    if (!found)
        return;
    struct call call = *found;
    if (!message->remaining)
        g_hash_table_remove(link->calls, GUINT_TO_POINTER(message->call));
    message->args = message_args(call.type, true, raw_args);
    call.reply(call.arg, message);
}

static size_t take_greeting(struct link *link, const char *bytes, size_t length)
{
    struct dialling *dialling = link->dialling;
    struct greeting *greetings = dialling->greetings;
    size_t total = sizeof *greetings + sizeof(struct proof);

    if (length < total)
        return 0;
    memcpy(&greetings[ROLE_CALLEE], bytes, sizeof *greetings);
    struct proof proof = greeting_prove(greetings, ROLE_CALLEE, dialling->key, dialling->callee);
    if (greeting_check_version(&greetings[ROLE_CALLEE], &dialling->failure) < 0) {
        shut(link, LINK_UNREACHED, dialling->failure.text);
    } else if (!secret_equal(&proof, bytes + sizeof *greetings, sizeof proof)) {
        shut(link, LINK_UNREACHED, "what answers there does not know the secret");
    } else {
        proof = greeting_prove(greetings, ROLE_CALLER, dialling->key, dialling->callee);
        stream_write_parts(link->stream, &proof, sizeof proof,
                           (GBytes *const *)dialling->held->pdata, dialling->held->len);
        end_dialling(link);
    }
    return total;
}

static size_t on_input(void *arg, char *bytes, size_t length)
{
    struct link *link = arg;
    g_autoptr(GBytes) raw_args = nullptr;
    struct message message;

    if (link->dialling)
        return take_greeting(link, bytes, length);
    ssize_t used = message_parse(bytes, length, &message, &raw_args);
    if (used < 0)
        shut(link, LINK_CLOSED, "it sent a message that is malformed or over 1 GB");
    if (used <= 0)
        return 0;
    if (message.type == MESSAGE_REPLY) {
        take_reply(link, &message, raw_args);
    } else {
        message.args = message_args(message.type, false, raw_args);
        link->ops->receive(link->arg, link, &message);
    }
    g_clear_pointer(&message.args, g_variant_unref);
    g_bytes_unref(message.data);
    return used;
}

static void on_closed(void *arg, int error)
{
    bool closed = !error || error == ECONNRESET || error == EPIPE;

    shut(arg, closed ? LINK_CLOSED : LINK_SILENT, error ? strerror(error) : "connection closed");
}

static const struct stream_ops stream_ops = {on_input, on_closed};

static void set_option(const struct link *link, int level, int option, int value)
{
    setsockopt(stream_fd(link->stream), level, option, &value, sizeof value);
}

static void tune(struct link *link)
{
    set_option(link, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(link, SOL_SOCKET, SO_KEEPALIVE, 1);
    link_set_urgent(link, false);
}

/* Keepalives come from the kernel, so a suspended job answers them. */
void link_set_urgent(struct link *link, bool urgent)
{
    if (!link || !link->stream)
        return;
    set_option(link, IPPROTO_TCP, TCP_KEEPINTVL, urgent ? 3 : 75);
    set_option(link, IPPROTO_TCP, TCP_KEEPIDLE, urgent ? 3 : 225);
    set_option(link, IPPROTO_TCP, TCP_USER_TIMEOUT, urgent ? 30 * 1000 : 0);
}

/* The deadline is for the network alone: a busy or suspended daemon may take long to greet. */
static void on_deadline(void *arg)
{
    struct link *link = arg;
    struct sockaddr_storage address;

    if (!link->stream)
        shut(link, LINK_UNREACHED, link->dialling->failure.text);
    else if (getpeername(stream_fd(link->stream), (struct sockaddr *)&address,
                         &(socklen_t){sizeof address}) < 0)
        shut(link, LINK_UNREACHED, "no answer; is the port behind a firewall?");
}

static void begin_dialling(struct link *link, struct event_base *loop, const char *key,
                           uint32_t callee)
{
    link->dialling = g_new0(struct dialling, 1);
    link->dialling->key = g_strdup(key);
    link->dialling->callee = callee;
    link->dialling->held = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    link->dialling->deadline = timer_new(loop, on_deadline, link);
}

static void greet(struct link *link, struct event_base *loop, int fd)
{
    struct greeting *greeting = &link->dialling->greetings[ROLE_CALLER];

    link->stream = stream_create(loop, fd, 0, &stream_ops, link);
    greeting_create(greeting);
    stream_write(link->stream, greeting, sizeof *greeting);
}

struct link *link_dial(struct event_base *loop, const char *host, unsigned port, const char *key,
                       uint32_t callee, const struct link_ops *ops, void *arg)
{
    struct link *link = link_create(ops, arg);
    g_autofree char *service = g_strdup_printf("%u", port);

    begin_dialling(link, loop, key, callee);
    int fd = net_dial(host, service, &link->dialling->failure);
    if (fd >= 0) {
        greet(link, loop, fd);
        tune(link);
    }
    timer_start(link->dialling->deadline, fd < 0 ? 0 : NET_CONNECT_SECONDS * 1000);
    return link;
}

struct link *link_open(struct event_base *loop, int fd, const struct link_ops *ops, void *arg)
{
    struct link *link = link_create(ops, arg);

    begin_dialling(link, loop, "", 0);
    greet(link, loop, fd);
    return link;
}

struct link *link_adopt(struct stream *stream, const struct link_ops *ops, void *arg)
{
    struct link *link = link_create(ops, arg);

    link->stream = stream;
    stream_redirect(stream, &stream_ops, link);
    tune(link);
    return link;
}

void link_redirect(struct link *link, const struct link_ops *ops, void *arg)
{
    link->ops = ops;
    link->arg = arg;
}

bool link_is_closed(const struct link *link)
{
    return !link || !link->calls;
}

bool link_is_flushed(const struct link *link)
{
    return link && link->stream && !link->dialling && !stream_backlog(link->stream);
}

bool link_is_behind(struct link *link, size_t limit, void (*retry)(void *arg), void *arg)
{
    if (!link->stream || stream_backlog(link->stream) <= limit)
        return false;
    stream_await_progress(link->stream, retry, arg);
    return true;
}

void link_set_paused(struct link *link, bool paused)
{
    if (link && link->stream)
        (paused ? stream_pause : stream_resume)(link->stream);
}

char *link_address(const struct link *link)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "";

    if (link->stream &&
        getpeername(stream_fd(link->stream), (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, nullptr, 0,
                    NI_NUMERICHOST);
    /* An IPv4 peer of a socket that takes both families. */
    bool mapped = g_str_has_prefix(host, "::ffff:") && strchr(host, '.');
    return g_strdup(host + (mapped ? strlen("::ffff:") : 0));
}

static void emit(struct link *link, const struct message *message, GBytes *const *data,
                 size_t count)
{
    g_autoptr(GVariant) args = message->args ? g_variant_ref_sink(message->args) : nullptr;
    size_t args_length = args ? g_variant_get_size(args) : 0, data_length = 0;

    if (link_is_closed(link))
        return;
    for (size_t i = 0; i < count; i++)
        data_length += g_bytes_get_size(data[i]);
    size_t head_length = MESSAGE_HEADER_SIZE + args_length;
    alignas(uint64_t) unsigned char small[256];
    g_autofree unsigned char *large = head_length > sizeof small ? g_malloc(head_length) : nullptr;
    unsigned char *head = large ? large : small;
    message_header(message, args_length, MIN(data_length, G_MAXUINT32), head);
    if (args_length)
        g_variant_store(args, head + MESSAGE_HEADER_SIZE);
    if (!link->dialling) {
        stream_write_parts(link->stream, head, head_length, data, count);
        return;
    }
    g_ptr_array_add(link->dialling->held, g_bytes_new(head, head_length));
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(link->dialling->held, g_bytes_ref(data[i]));
}

void link_send(struct link *link, enum message_type type, GVariant *args)
{
    emit(link, &(struct message){.type = type, .args = args}, nullptr, 0);
}

void link_send_data(struct link *link, enum message_type type, GBytes *data)
{
    emit(link, &(struct message){.type = type}, &data, 1);
}

void link_call_pieces(struct link *link, enum message_type type, GVariant *args,
                      GBytes *const *pieces, size_t count, reply_fn *reply, void *arg)
{
    struct call call = {type, reply, arg};

    if (link_is_closed(link)) {
        link_send(link, type, args);
        fail_call(&call);
        return;
    }
    struct call *kept = g_new(struct call, 1);
    *kept = call;
    link->last_call += link->last_call == G_MAXUINT32 ? 2 : 1;
    g_hash_table_insert(link->calls, GUINT_TO_POINTER(link->last_call), kept);
    emit(link, &(struct message){.type = type, .call = link->last_call, .args = args}, pieces,
         count);
}

struct request *request_create(struct link *link, const struct message *message)
{
    struct request *request = g_new(struct request, 1);

    *request = (struct request){link, message->type, message->call, g_variant_ref(message->args)};
    link->references++;
    return request;
}

void request_reply_part(struct request *request, const struct message *part)
{
    struct message reply = *part;

    reply.type = MESSAGE_REPLY;
    reply.call = request->call;
    emit(request->link, &reply, &reply.data, reply.data != nullptr);
    if (reply.remaining)
        return;
    unref(request->link);
    g_variant_unref(request->args);
    g_free(request);
}

void request_reply(struct request *request, enum status status, GVariant *args, GBytes *data)
{
    request_reply_part(request, &(struct message){.status = status, .args = args, .data = data});
}

static void relay(void *request, const struct message *reply)
{
    request_reply_part(request, reply);
}

void request_forward(struct request *request, struct link *to)
{
    link_call(to, request->type, request->args, nullptr, relay, request);
}

void link_forward(struct link *from, const struct message *message, struct link *to)
{
    request_forward(request_create(from, message), to);
}

enum message_type request_type(const struct request *request)
{
    return request->type;
}

GVariant *request_args(const struct request *request)
{
    return request->args;
}

static void ignore_message(void *, struct link *, const struct message *)
{
}

static void ignore_closing(void *, struct link *, enum link_end, const char *)
{
}

const struct link_ops link_only_calls = {ignore_message, ignore_closing};
