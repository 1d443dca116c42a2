/* A socket on the event loop. Unlike a bufferevent it writes at once and reads into the stack, so
 * that a request and its answer cost one system call each and no allocation. */
#ifndef WIREUP_STREAM_H
#define WIREUP_STREAM_H

#include <event2/event.h>
#include <glib.h>
#include <sys/types.h>

struct stream;

struct stream_ops {
    /* Returns how many bytes it has used; 0 to wait for more. The rest is offered again. */
    size_t (*input)(void *arg, char *bytes, size_t length);
    /* The other end has closed (`error` is 0) or the socket has failed. Input ends here. */
    void (*closed)(void *arg, int error);
};

enum stream_flags {
    STREAM_THROTTLE = 1, /* take no input while the other end leaves much output unread */
    STREAM_PAUSED = 2,   /* take no input until stream_resume() */
    /* For a local socket whose other end sleeps in read() until it is answered. To take its request
     * out of the socket would wake it for nothing, so requests are looked at where they lie, and
     * taken out in batches. If another process may write next, drain it when one has ended.
     * All such streams must be on one loop. */
    STREAM_GENTLE = 4,
};

/* Takes over `fd`. A stream may be destroyed from within its callbacks. */
struct stream *stream_create(struct event_base *loop, int fd, unsigned flags,
                             const struct stream_ops *ops, void *arg);
void stream_destroy(struct stream *stream);
void stream_redirect(struct stream *stream, const struct stream_ops *ops, void *arg);

void stream_pause(struct stream *stream);
void stream_resume(struct stream *stream);

/* Takes in, now, all that has arrived. */
void stream_drain(struct stream *stream);

/* For TCP input that gets no answer soon. A sender such as libpmix's client holds back what follows
 * until that is acknowledged, which the kernel would put off for 40 ms. */
void stream_acknowledge(struct stream *stream);

/* Output is never refused, and a failure shows as `closed`. stream_queue() only collects output
 * until the next write. A descriptor is left out if the kernel takes none of its bytes at
 * once. */
void stream_write(struct stream *stream, const void *bytes, size_t length);
void stream_write_fd(struct stream *stream, const void *bytes, size_t length, int fd);
void stream_write_parts(struct stream *stream, const void *head, size_t length,
                        GBytes *const *parts, size_t count);
void stream_queue(struct stream *stream, const void *bytes, size_t length);

/* How much output the kernel has not yet taken. */
size_t stream_backlog(const struct stream *stream);

/* Calls back once, from the loop, when the kernel has taken more of a backlog. */
void stream_await_progress(struct stream *stream, void (*progress)(void *arg), void *arg);

int stream_fd(const struct stream *stream);
/* While it is told to, a local stream notes which process wrote its latest input. */
void stream_note_senders(struct stream *stream, bool noting);
pid_t stream_sender(const struct stream *stream);

#endif
