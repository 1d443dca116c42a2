#include "common/stream.h"

#include "common/base/net.h"
#include "common/loop.h"

#include <errno.h>
#include <event2/buffer.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    THROTTLE_ABOVE = 4 * 1024 * 1024,
    COPY_BELOW = 2048,
    MOST_PARTS = 64, /* in one system call */
    MOST_DRAINED_READS = 256,
    SWEEP_MILLISECONDS = 1000,
    /* What a gentle stream leaves in the socket: far below the least that a sender may queue. */
    MOST_LEFT_READS = 16,
    MOST_LEFT_BYTES = 8 * 1024,
};

struct stream {
    int fd;
    unsigned flags;
    const struct stream_ops *ops;
    void *arg;
    struct event *readable, *writable;
    GByteArray *kept;        /* input that has been offered but not used; NULL if there is none */
    struct evbuffer *output; /* NULL if there is none */
    void (*progress)(void *arg);
    void *progress_arg;
    pid_t sender;
    size_t requests; /* that the latest read has completed */
    unsigned left_reads;
    size_t left_bytes;
    bool is_unswept, noting, throttled, hung_up, ended, busy, doomed;
};

static bool wants_input(const struct stream *stream)
{
    return !(stream->flags & STREAM_PAUSED) && !stream->throttled && !stream->ended &&
           !stream->doomed;
}

static void update_reading(struct stream *stream)
{
    if (!wants_input(stream)) {
        event_del(stream->readable);
        return;
    }
    event_add(stream->readable, nullptr);
    if (stream->kept)
        event_active(stream->readable, EV_READ, 0);
}

static size_t offer(struct stream *stream, char *bytes, size_t length)
{
    size_t used = 0, step = 1;

    for (stream->requests = 0; used < length && step && wants_input(stream); stream->requests++)
        used += step = stream->ops->input(stream->arg, bytes + used, length - used);
    return used;
}

static void take_input(struct stream *stream, char *bytes, size_t length)
{
    if (!stream->kept) {
        size_t used = offer(stream, bytes, length);
        if (used < length)
            stream->kept = g_byte_array_append(g_byte_array_new(), (guint8 *)bytes + used,
                                               (guint)(length - used));
        return;
    }
    g_byte_array_append(stream->kept, (guint8 *)bytes, (guint)length);
    size_t used = offer(stream, (char *)stream->kept->data, stream->kept->len);
    if (used == stream->kept->len)
        g_clear_pointer(&stream->kept, g_byte_array_unref);
    else if (used)
        g_byte_array_remove_range(stream->kept, 0, (guint)used);
}

void stream_acknowledge(struct stream *stream)
{
    setsockopt(stream->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

/* Only a whole request that came alone is left: anything else may be of many writes, and each of
 * those holds far more of the sender's allowance than its bytes. */
static void take_out(struct stream *stream, char *room, size_t got)
{
    stream->left_bytes += got;
    if (got && stream->requests == 1 && !stream->kept && ++stream->left_reads < MOST_LEFT_READS &&
        stream->left_bytes < MOST_LEFT_BYTES)
        return;
    for (ssize_t taken = 1; stream->left_bytes && taken > 0; stream->left_bytes -= MAX(taken, 0))
        taken = recv(stream->fd, room, MIN(stream->left_bytes, READ_SIZE), MSG_DONTWAIT);
    stream->left_reads = 0;
}

/* The loop tells of a gentle stream only when something arrives. A read also stops short where the
 * sender changes, or after a descriptor. That is too rare for a second read each time, so streams
 * that have had input are looked at again within a second. */
static GQueue unswept;
static struct timer *sweeper;

static void sweep(void *)
{
    for (struct stream *stream; (stream = g_queue_pop_head(&unswept));) {
        stream->is_unswept = false;
        event_active(stream->readable, EV_READ, 0);
    }
}

static void plan_next_read(struct stream *stream, size_t got)
{
    if (got == READ_SIZE || stream->hung_up)
        event_active(stream->readable, EV_READ, 0);
    if (stream->is_unswept)
        return;
    if (!sweeper)
        sweeper = timer_new_steady(event_get_base(stream->readable), sweep, nullptr);
    if (!unswept.head)
        timer_start(sweeper, SWEEP_MILLISECONDS);
    g_queue_push_tail(&unswept, stream);
    stream->is_unswept = true;
}

/* Returns whether the stream still exists and may have more. */
static bool read_once(struct stream *stream)
{
    char bytes[READ_SIZE];

    if (stream->busy || !wants_input(stream))
        return false;
    int peek = stream->flags & STREAM_GENTLE ? MSG_PEEK : 0;
    ssize_t got = stream->noting
                      ? net_receive(stream->fd, bytes, sizeof bytes, nullptr, &stream->sender, peek)
                      : recv(stream->fd, bytes, sizeof bytes, MSG_DONTWAIT | peek);
    int error = got < 0 ? errno : 0;

    stream->busy = true;
    take_input(stream, bytes, MAX(got, 0));
    if (peek)
        take_out(stream, bytes, MAX(got, 0));
    if (peek && got > 0 && wants_input(stream))
        plan_next_read(stream, got);
    if (got > 0 && stream->kept)
        stream_acknowledge(stream);
    if (got <= 0 && error != EAGAIN && error != EINTR && wants_input(stream)) {
        stream->ended = true;
        update_reading(stream);
        stream->ops->closed(stream->arg, error);
    }
    stream->busy = false;
    if (!stream->doomed)
        return got > 0;
    stream_destroy(stream);
    return false;
}

static void on_readable(evutil_socket_t, short what, void *arg)
{
    struct stream *stream = arg;

    stream->hung_up |= what & EV_CLOSED;
    read_once(stream);
}

static void flush(struct stream *stream)
{
    struct iovec parts[MOST_PARTS];
    struct msghdr message = {.msg_iov = parts};

    while (stream_backlog(stream)) {
        int count = evbuffer_peek(stream->output, -1, nullptr, parts, G_N_ELEMENTS(parts));
        message.msg_iovlen = MIN((size_t)count, G_N_ELEMENTS(parts));
        ssize_t sent = sendmsg(stream->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
            event_add(stream->writable, nullptr);
            break;
        }
        evbuffer_drain(stream->output, sent < 0 ? stream_backlog(stream) : (size_t)sent);
    }
    if (!stream_backlog(stream))
        g_clear_pointer(&stream->output, evbuffer_free);
    bool throttled = stream->flags & STREAM_THROTTLE && stream_backlog(stream) > THROTTLE_ABOVE;
    if (throttled != stream->throttled) {
        stream->throttled = throttled;
        update_reading(stream);
    }
}

static void on_writable(evutil_socket_t, short, void *arg)
{
    struct stream *stream = arg;
    void (*progress)(void *) = stream->progress;

    stream->progress = nullptr;
    flush(stream);
    if (progress)
        progress(stream->progress_arg);
}

void stream_await_progress(struct stream *stream, void (*progress)(void *arg), void *arg)
{
    stream->progress = progress;
    stream->progress_arg = arg;
}

struct stream *stream_create(struct event_base *loop, int fd, unsigned flags,
                             const struct stream_ops *ops, void *arg)
{
    struct stream *stream = g_new(struct stream, 1);

    if (flags & STREAM_GENTLE &&
        setsockopt(fd, SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof(int)) < 0)
        flags &= ~STREAM_GENTLE;
    short edge = flags & STREAM_GENTLE ? EV_ET : 0;
    *stream = (struct stream){
        .fd = fd,
        .flags = flags,
        .ops = ops,
        .arg = arg,
        .readable = event_new(loop, fd, EV_READ | EV_PERSIST | edge | (edge ? EV_CLOSED : 0),
                              on_readable, stream),
        .writable = event_new(loop, fd, EV_WRITE | edge, on_writable, stream),
    };
    update_reading(stream);
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    stream->doomed = true;
    if (stream->busy)
        return;
    g_queue_remove(&unswept, stream);
    event_free(stream->readable);
    event_free(stream->writable);
    g_clear_pointer(&stream->output, evbuffer_free);
    g_clear_pointer(&stream->kept, g_byte_array_unref);
    close(stream->fd);
    g_free(stream);
}

void stream_note_senders(struct stream *stream, bool noting)
{
    setsockopt(stream->fd, SOL_SOCKET, SO_PASSCRED, &(int){noting}, sizeof(int));
    stream->noting = noting;
}

void stream_redirect(struct stream *stream, const struct stream_ops *ops, void *arg)
{
    stream->ops = ops;
    stream->arg = arg;
}

void stream_pause(struct stream *stream)
{
    stream->flags |= STREAM_PAUSED;
    update_reading(stream);
}

void stream_resume(struct stream *stream)
{
    stream->flags &= ~STREAM_PAUSED;
    update_reading(stream);
}

void stream_drain(struct stream *stream)
{
    for (int i = 0; i < MOST_DRAINED_READS && read_once(stream); i++)
        continue;
}

static struct evbuffer *output_of(struct stream *stream)
{
    return stream->output ? stream->output : (stream->output = evbuffer_new());
}

void stream_queue(struct stream *stream, const void *bytes, size_t length)
{
    evbuffer_add(output_of(stream), bytes, length);
}

static void release_bytes(const void *, size_t, void *bytes)
{
    g_bytes_unref(bytes);
}

static void queue_bytes(struct stream *stream, GBytes *bytes)
{
    size_t length;
    const void *data = g_bytes_get_data(bytes, &length);

    if (length >= COPY_BELOW)
        evbuffer_add_reference(output_of(stream), data, length, release_bytes, g_bytes_ref(bytes));
    else if (length)
        stream_queue(stream, data, length);
}

void stream_write_fd(struct stream *stream, const void *bytes, size_t length, int fd)
{
    ssize_t sent =
        stream_backlog(stream) ? 0 : net_send(stream->fd, bytes, length, fd, MSG_DONTWAIT);

    if (sent == (ssize_t)length)
        return;
    sent = MAX(sent, 0);
    stream_queue(stream, (const char *)bytes + sent, length - sent);
    flush(stream);
}

void stream_write(struct stream *stream, const void *bytes, size_t length)
{
    stream_write_fd(stream, bytes, length, -1);
}

void stream_write_parts(struct stream *stream, const void *head, size_t length,
                        GBytes *const *parts, size_t count)
{
    struct iovec all[MOST_PARTS];
    struct msghdr message = {.msg_iov = all, .msg_iovlen = 1 + count};
    ssize_t sent = 0;

    if (!stream_backlog(stream) && count < MOST_PARTS) {
        size_t total = length;

        all[0] = (struct iovec){(void *)head, length};
        for (size_t i = 0; i < count; i++) {
            all[1 + i].iov_base = (void *)g_bytes_get_data(parts[i], &all[1 + i].iov_len);
            total += all[1 + i].iov_len;
        }
        sent = sendmsg(stream->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent == (ssize_t)total)
            return;
    }
    stream_queue(stream, head, length);
    for (size_t i = 0; i < count; i++)
        queue_bytes(stream, parts[i]);
    evbuffer_drain(stream->output, MAX(sent, 0));
    flush(stream);
}

size_t stream_backlog(const struct stream *stream)
{
    return stream->output ? evbuffer_get_length(stream->output) : 0;
}

int stream_fd(const struct stream *stream)
{
    return stream->fd;
}

pid_t stream_sender(const struct stream *stream)
{
    return stream->sender;
}
