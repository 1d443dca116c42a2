/* The standard descriptors are shared with other processes, so they cannot be made non-blocking.
 * They are used only when poll() says that they are ready, and then for no more than a pipe takes
 * at once. That keeps signals answered while a pager waits, and keeps lines whole beside those of
 * spawned runs. */
#include "client/run/run.h"

#include "common/loop.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    BACKGROUND_MILLISECONDS = 300,
};

struct piece {
    struct request *request; /* NULL for our own words */
    struct sink *sink;
    GString *text;
    size_t written;
};

struct sink {
    struct event *writable;
    bool is_file, broken;
    struct line *line;
};

/* The last line on a terminal or in a file, which both sinks may share. */
struct line {
    bool open;
    uint32_t rank;
};

struct console {
    const struct console_ops *ops;
    void *arg;
    bool label;
    struct sink out, error;
    struct line lines[2];
    GQueue pieces;

    struct link *reader;
    struct event *readable;
    struct timer *background;
};

/* Returns false if it must be tried again. */
static bool write_some(struct console *console, struct piece *piece)
{
    struct sink *sink = piece->sink;
    const char *start = piece->text->str + piece->written;
    size_t length = piece->text->len - piece->written;

    if (!sink->is_file && length > PIPE_BUF) {
        const char *last = memrchr(start, '\n', PIPE_BUF);

        length = last ? (size_t)(last + 1 - start) : PIPE_BUF;
    }
    ssize_t put = sink->broken ? 0 : write(event_get_fd(sink->writable), start, length);

    if (put < 0 && errno != EAGAIN && errno != EINTR) {
        sink->broken = true;
        console->ops->broken(console->arg, errno);
    }
    piece->written += MAX(put, 0);
    return sink->broken || piece->written == piece->text->len;
}

static void await_room(const struct console *console)
{
    const struct piece *next = g_queue_peek_head((GQueue *)&console->pieces);

    if (next)
        event_add(next->sink->writable, nullptr);
}

static void on_writable(evutil_socket_t fd, short, void *arg)
{
    struct console *console = arg;
    struct piece *piece = g_queue_peek_head(&console->pieces);

    while (piece && event_get_fd(piece->sink->writable) == fd &&
           poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) > 0) {
        if (!write_some(console, piece))
            continue;
        if (piece->request)
            request_reply(piece->request, STATUS_OK, nullptr, nullptr);
        g_string_free(piece->text, TRUE);
        g_free(g_queue_pop_head(&console->pieces));
        piece = g_queue_peek_head(&console->pieces);
    }
    await_room(console);
    if (!piece)
        console->ops->idle(console->arg);
}

static void add_piece(struct console *console, struct sink *sink, uint32_t rank, const char *bytes,
                      size_t length, struct request *request)
{
    struct piece *piece = g_new(struct piece, 1);
    struct line *line = sink->line;
    bool label = console->label && request;

    *piece = (struct piece){request, sink, g_string_sized_new(length + 1), 0};
    if (line->open && line->rank != rank) {
        g_string_append_c(piece->text, '\n');
        line->open = false;
    }
    for (const char *end = bytes + length, *next; bytes < end; bytes = next) {
        next = label ? memchr(bytes, '\n', end - bytes) : nullptr;
        next = next ? next + 1 : end;
        if (label && !line->open)
            g_string_append_printf(piece->text, "%u: ", rank);
        g_string_append_len(piece->text, bytes, next - bytes);
        *line = (struct line){next[-1] != '\n', rank};
    }
    g_queue_push_tail(&console->pieces, piece);
    await_room(console);
}

void console_show(struct console *console, struct link *link, const struct message *output)
{
    size_t length;
    const char *bytes = g_bytes_get_data(output->data, &length);
    uint32_t rank;
    uint8_t number;

    g_variant_get(output->args, "(uy)", &rank, &number);
    add_piece(console, number == STDOUT_FILENO ? &console->out : &console->error, rank, bytes,
              length, request_create(link, output));
}

void console_say(struct console *console, const char *text)
{
    g_autofree char *line = g_strdup_printf("wireup: %s\n", text);

    add_piece(console, &console->error, ORDERS_NO_RANK, line, strlen(line), nullptr);
}

bool console_is_idle(const struct console *console)
{
    return !console->pieces.length;
}

static void await_input(void *arg)
{
    const struct console *console = arg;

    if (console->reader)
        event_add(console->readable, nullptr);
}

static void on_fed(void *console, const struct message *reply)
{
    if (reply->status == STATUS_OK)
        await_input(console);
}

static void on_readable(evutil_socket_t fd, short, void *arg)
{
    struct console *console = arg;
    pid_t foreground = tcgetpgrp(fd);
    char bytes[READ_SIZE];

    /* What is typed is for the shell while we are in the background, and reading would stop us. */
    if (foreground > 0 && foreground != getpgrp()) {
        timer_start(console->background, BACKGROUND_MILLISECONDS);
        return;
    }
    ssize_t got = read(fd, bytes, sizeof bytes);

    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        await_input(console);
        return;
    }
    g_autoptr(GBytes) data = g_bytes_new(bytes, MAX(got, 0));

    link_call(console->reader, MESSAGE_INPUT, nullptr, data, on_fed, console);
}

void console_feed(struct console *console, struct link *reader)
{
    console->reader = reader;
    event_del(console->readable);
    await_input(console);
}

struct console *console_create(struct event_base *loop, bool label, const struct console_ops *ops,
                               void *arg)
{
    struct console *console = g_new(struct console, 1);
    struct stat out = {}, error = {};

    fstat(STDOUT_FILENO, &out);
    fstat(STDERR_FILENO, &error);
    bool apart = out.st_dev != error.st_dev || out.st_ino != error.st_ino;

    *console = (struct console){
        .ops = ops,
        .arg = arg,
        .label = label,
        .out = {event_new(loop, STDOUT_FILENO, EV_WRITE, on_writable, console),
                S_ISREG(out.st_mode), false, &console->lines[0]},
        .error = {event_new(loop, STDERR_FILENO, EV_WRITE, on_writable, console),
                  S_ISREG(error.st_mode), false, &console->lines[apart]},
        .readable = event_new(loop, STDIN_FILENO, EV_READ, on_readable, console),
        .background = timer_new(loop, await_input, console),
    };
    return console;
}
