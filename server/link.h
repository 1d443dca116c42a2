/* An authenticated connection between two daemons, which carries messages and calls.
 *
 * Arguments that are floating references are consumed; NULL stands for none. Messages that are sent
 * before the greeting is over wait for it, and those sent on a closed link are dropped. */
#ifndef WIREUP_LINK_H
#define WIREUP_LINK_H

#include "server/message.h"

#include <event2/event.h>

struct link;
struct stream;

enum link_end {
    LINK_CLOSED,    /* by the other side, or its kernel */
    LINK_SILENT,    /* the other host has stopped answering */
    LINK_UNREACHED, /* it never came up */
};

struct link_ops {
    void (*receive)(void *arg, struct link *link, const struct message *message);
    /* Calls that were open fail after this, with STATUS_UNREACHABLE. The owner must still destroy
     * the link, and may do so here. */
    void (*closed)(void *arg, struct link *link, enum link_end end, const char *reason);
};

/* For a link that is used only to make calls. */
extern const struct link_ops link_only_calls;

/* A failure to connect is reported through `closed`, from the loop. */
struct link *link_dial(struct event_base *loop, const char *host, unsigned port, const char *key,
                       uint32_t callee, const struct link_ops *ops, void *arg);

/* Greets over a connected local socket, whose peer's uid the caller has checked. */
struct link *link_open(struct event_base *loop, int fd, const struct link_ops *ops, void *arg);

/* Takes over a stream whose greeting is done. */
struct link *link_adopt(struct stream *stream, const struct link_ops *ops, void *arg);

/* Open calls fail with STATUS_UNREACHABLE. */
void link_destroy(struct link *link);
void link_redirect(struct link *link, const struct link_ops *ops, void *arg);

bool link_is_closed(const struct link *link);
bool link_is_flushed(const struct link *link); /* up, with all output in the kernel's hands */

/* Whether more than `limit` bytes of output wait for the kernel. If so, `retry` is called when that
 * may have changed, unless the link closes first. */
bool link_is_behind(struct link *link, size_t limit, void (*retry)(void *arg), void *arg);

/* While a link is paused, what the other end sends stays in the network. */
void link_set_paused(struct link *link, bool paused);

/* The other end's numeric address; free it with g_free(). */
char *link_address(const struct link *link);

/* A link to a silent host closes after half a minute while it is `urgent`, else after a quarter of
 * an hour: a running job should survive a network fault that delays nobody. */
void link_set_urgent(struct link *link, bool urgent);

void link_send(struct link *link, enum message_type type, GVariant *args);
void link_send_data(struct link *link, enum message_type type, GBytes *data);

/* `reply` runs for each part of the answer, never with NULL args or data. `link` may be NULL, and
 * then the call fails at once. The pieces arrive joined. */
typedef void reply_fn(void *arg, const struct message *reply);
void link_call_pieces(struct link *link, enum message_type type, GVariant *args,
                      GBytes *const *pieces, size_t count, reply_fn *reply, void *arg);

/* `data` may be NULL. */
static inline void link_call(struct link *link, enum message_type type, GVariant *args,
                             GBytes *data, reply_fn *reply, void *arg)
{
    link_call_pieces(link, type, args, &data, data != nullptr, reply, arg);
}

/* A call that has been received. It may outlive its link, and its last reply frees it. */
struct request;

struct request *request_create(struct link *link, const struct message *message);
void request_reply(struct request *request, enum status status, GVariant *args, GBytes *data);
void request_reply_part(struct request *request, const struct message *part);

/* Repeats a call that came from `from` on `to`, and relays the answer. */
void link_forward(struct link *from, const struct message *message, struct link *to);

/* The same for a call that was kept. */
void request_forward(struct request *request, struct link *to);
enum message_type request_type(const struct request *request);
GVariant *request_args(const struct request *request);

#endif
