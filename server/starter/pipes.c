/* Output is sent in whole lines, and only while little of it is unacknowledged: a slow reader of
 * `wireup run` holds up the tasks, and fills nobody's memory. */
#include "server/starter/starter.h"

#include "common/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    LONGEST_LINE = 1024 * 1024,
    MOST_UNACKNOWLEDGED = 16,
    PROMPT_MILLISECONDS = 100,
};

struct outlet {
    struct starter *starter;
    uint32_t rank;
    uint8_t number;         /* of the descriptor, in the task */
    struct event *readable; /* NULL at the end */
    GByteArray *held;
    struct timer *prompt; /* may be NULL */
};

struct pipes {
    GPtrArray *outlets;
    GQueue paused;
    unsigned unacknowledged;

    struct event *inlet; /* NULL unless the reader of standard input is here, and listens */
    struct request *feeding;
    GBytes *input;
    size_t fed;
};

static void on_acknowledged(void *arg, const struct message *)
{
    struct pipes *pipes = arg;

    if (--pipes->unacknowledged > MOST_UNACKNOWLEDGED / 2)
        return;
    for (const struct outlet *outlet; (outlet = g_queue_pop_head(&pipes->paused));)
        if (outlet->readable)
            event_add(outlet->readable, nullptr);
}

static void pass_on(struct outlet *outlet, guint length)
{
    struct pipes *pipes = outlet->starter->pipes;

    if (!length)
        return;
    g_autoptr(GBytes) data = g_bytes_new(outlet->held->data, length);

    g_byte_array_remove_range(outlet->held, 0, length);
    pipes->unacknowledged++;
    link_call(outlet->starter->link, MESSAGE_OUTPUT,
              g_variant_new("(uy)", outlet->rank, outlet->number), data, on_acknowledged, pipes);
}

static void pass_on_all(void *arg)
{
    struct outlet *outlet = arg;

    pass_on(outlet, outlet->held->len);
}

static void close_event(struct event **event)
{
    int fd = event_get_fd(*event);

    g_clear_pointer(event, event_free);
    close(fd);
}

/* Returns whether there may be more to read now. */
static bool read_some(struct outlet *outlet)
{
    guint8 bytes[READ_SIZE];
    ssize_t got = read(event_get_fd(outlet->readable), bytes, sizeof bytes);

    if (got < 0)
        return errno == EINTR;
    const guint8 *last = memrchr(bytes, '\n', got);

    g_byte_array_append(outlet->held, bytes, (guint)got);
    if (last)
        pass_on(outlet, outlet->held->len - (guint)(bytes + got - last - 1));
    if (!got || outlet->held->len >= LONGEST_LINE)
        pass_on_all(outlet);
    if (!got)
        close_event(&outlet->readable);
    else if (outlet->prompt && (last || !timer_running(outlet->prompt)))
        timer_start(outlet->prompt, PROMPT_MILLISECONDS);
    return got > 0;
}

static void on_output(evutil_socket_t, short, void *arg)
{
    struct outlet *outlet = arg;
    struct pipes *pipes = outlet->starter->pipes;

    if (pipes->unacknowledged < MOST_UNACKNOWLEDGED) {
        read_some(outlet);
        return;
    }
    event_del(outlet->readable);
    g_queue_push_tail(&pipes->paused, outlet);
}

void pipes_drain(struct starter *starter)
{
    for (guint i = 0; starter->pipes && i < starter->pipes->outlets->len; i++) {
        struct outlet *outlet = starter->pipes->outlets->pdata[i];

        while (outlet->readable && read_some(outlet))
            continue;
        pass_on_all(outlet);
    }
}

static void on_room(evutil_socket_t fd, short, void *arg)
{
    struct pipes *pipes = arg;
    size_t length;
    const char *bytes = g_bytes_get_data(pipes->input, &length);
    ssize_t put = length ? write(fd, bytes + pipes->fed, length - pipes->fed) : 0;

    pipes->fed += MAX(put, 0);
    if (!length || (put < 0 && errno != EAGAIN && errno != EINTR)) {
        close_event(&pipes->inlet);
    } else if (pipes->fed < length) {
        event_add(pipes->inlet, nullptr);
        return;
    }
    g_clear_pointer(&pipes->input, g_bytes_unref);
    request_reply(g_steal_pointer(&pipes->feeding), pipes->inlet ? STATUS_OK : STATUS_FAILED,
                  nullptr, nullptr);
}

void pipes_feed(struct starter *starter, struct request *request, GBytes *input)
{
    struct pipes *pipes = starter->pipes;

    if (!pipes || !pipes->inlet || pipes->feeding) {
        request_reply(request, STATUS_FAILED, nullptr, nullptr);
        return;
    }
    pipes->feeding = request;
    pipes->input = g_bytes_ref(input);
    pipes->fed = 0;
    on_room(event_get_fd(pipes->inlet), EV_WRITE, pipes);
}

static int open_input(struct starter *starter, uint32_t rank)
{
    int ends[2];

    if (rank != starter->orders.reader)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    evutil_make_socket_nonblocking(ends[1]);
    starter->pipes->inlet = event_new(starter->loop, ends[1], EV_WRITE, on_room, starter->pipes);
    return ends[0];
}

static int open_output(struct starter *starter, uint32_t rank, uint8_t number)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    struct outlet *outlet = g_new(struct outlet, 1);

    evutil_make_socket_nonblocking(ends[0]);
    *outlet = (struct outlet){
        .starter = starter,
        .rank = rank,
        .number = number,
        .readable = event_new(starter->loop, ends[0], EV_READ | EV_PERSIST, on_output, outlet),
        .held = g_byte_array_new(),
        .prompt = rank == starter->orders.prompter ? timer_new(starter->loop, pass_on_all, outlet)
                                                   : nullptr,
    };
    event_add(outlet->readable, nullptr);
    g_ptr_array_add(starter->pipes->outlets, outlet);
    return ends[1];
}

int pipes_open(struct starter *starter, uint32_t rank, int fds[3])
{
    if (!starter->pipes) {
        starter->pipes = g_new0(struct pipes, 1);
        starter->pipes->outlets = g_ptr_array_new();
    }
    fds[0] = open_input(starter, rank);
    fds[1] = open_output(starter, rank, STDOUT_FILENO);
    fds[2] = open_output(starter, rank, STDERR_FILENO);
    return fds[0] < 0 || fds[1] < 0 || fds[2] < 0 ? -1 : 0;
}
