#include "plugins/pmix/server/line.h"

#include "common/stream.h"
#include "plugins/pmix/port.h"
#include "plugins/pmix/server/data.h"
#include "plugins/pmix/server/library.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_HANDSHAKE = 64 * 1024,
    MOST_MESSAGE = 256 * 1024 * 1024,
    MOST_LINES = 64, /* for one rank */
    SPARE_STRANGERS = 256,
    ACCEPTANCE_SIZE = 8, /* a status and an index */
};

/* Clients count their tags up from 100, and libpmix its own from half the range. */
constexpr uint32_t OWN_TAG = 0x40000000U;

static void complain(uint32_t local, const char *what)
{
    g_autofree char *text = g_strdup_printf("rank %u %s", server->step->tasks[local].rank, what);

    server->host->fail(server->host, text);
}

static void write_frame(struct stream *stream, uint32_t tag, GBytes *const *parts, size_t count)
{
    size_t length = 0;

    for (size_t i = 0; i < count; i++)
        length += g_bytes_get_size(parts[i]);
    stream_write_parts(stream, &(struct frame){.tag = htonl(tag), .length = htonl(length)},
                       sizeof(struct frame), parts, count);
}

static size_t on_library_input(void *arg, char *bytes, size_t length);
static void on_library_closed(void *arg, int error);

/* Returns whether the line has its connection to libpmix. */
static bool open_library(struct line *line)
{
    static const struct stream_ops ops = {on_library_input, on_library_closed};
    int pair[2];

    if (!library_load())
        return false;
    if (line->library)
        return true;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        complain(line->local, "cannot be connected to libpmix: the daemon has too many open files");
        return false;
    }
    line->library = stream_create(server->host->loop, pair[0], 0, &ops, line);
    stream_write(line->library, g_bytes_get_data(line->handshake, nullptr),
                 g_bytes_get_size(line->handshake));
    port_hand_over(pair[1]);
    return true;
}

void line_inject(struct line *line, GBytes *body)
{
    if (open_library(line))
        write_frame(line->library, OWN_TAG, &body, 1);
}

void line_reply(struct line *line, uint32_t tag, GBytes *const *parts, size_t count)
{
    write_frame(line->client, tag, parts, count);
}

GByteArray *line_begin_reply(const struct line *line, enum status status)
{
    const uint32_t old_form[] = {htonl(1), htonl(status_to_pmix(status))};
    GByteArray *body = g_byte_array_new();

    if (line->old)
        g_byte_array_append(body, (const guint8 *)old_form, sizeof old_form);
    else
        pack_signed(pack_one(body), status_to_pmix(status));
    return body;
}

void line_reply_status(struct line *line, uint32_t tag, enum status status)
{
    g_autoptr(GBytes) whole = g_byte_array_free_to_bytes(line_begin_reply(line, status));

    line_reply(line, tag, &whole, 1);
}

static void count_commit(const struct line *line)
{
    server->clients[line->local].commits++;
    server->clients[line->local].old = line->old;
    wanted_review(line->local);
}

/* Returns the length of the whole message, or 0 if it has not all come. */
static size_t read_frame(const char *bytes, size_t length, struct frame *frame)
{
    if (length < sizeof *frame)
        return 0;
    memcpy(frame, bytes, sizeof *frame);
    frame->tag = ntohl(frame->tag);
    frame->length = ntohl(frame->length);
    return length - sizeof *frame < frame->length ? 0 : sizeof *frame + frame->length;
}

/* From libpmix to the client. */

/* Returns what to send in place of the reply, or NULL. */
static GBytes *note_answer(struct line *line, const struct pending *pending, char *body,
                           size_t length)
{
    server->clients[line->local].requests--;
    if (pending->command == COMMAND_COMMIT)
        count_commit(line);
    if (pending->waits)
        server->host->leave(server->host, line->local, &pending->collective,
                            peek_status(body, length) == PMIX_ERR_TIMEOUT);
    return library->translate_reply(line, pending, body, length);
}

static size_t on_library_input(void *arg, char *bytes, size_t length)
{
    struct line *line = arg;
    char *body = bytes + sizeof(struct frame);
    g_autoptr(GBytes) changed = nullptr;
    struct frame frame;

    if (!line->greeted)
        return (line->greeted = length >= ACCEPTANCE_SIZE) ? ACCEPTANCE_SIZE : 0;
    size_t total = read_frame(bytes, length, &frame);
    line->own_answers += total && frame.tag == OWN_TAG;
    if (!total || frame.tag == OWN_TAG)
        return total;
    const struct pending *pending =
        g_hash_table_lookup(line->requests, GUINT_TO_POINTER(frame.tag));
    if (pending)
        changed = note_answer(line, pending, body, frame.length);
    g_hash_table_remove(line->requests, GUINT_TO_POINTER(frame.tag));
    if (line->client && changed)
        write_frame(line->client, frame.tag, &changed, 1);
    else if (line->client)
        stream_write(line->client, bytes, total);
    return total;
}

static void on_library_closed(void *arg, int)
{
    const struct line *line = arg;

    complain(line->local, "was turned away by libpmix; its own PMIx may be too old or too new");
}

/* From the client to libpmix. */

static void acknowledge_finalize(void *arg, enum status)
{
    struct line *line = arg;

    if (line->client && line->finalized)
        line_reply_status(line, line->finalize_tag, STATUS_OK);
}

/* libpmix is not told: when a client leaves, it stops waiting for that rank in the fences that are
 * open, even if the rank's next program is about to enter them. */
static void finalize(struct line *line, uint32_t tag)
{
    if (line->finalized)
        return;
    line->finalized = true;
    line->finalize_tag = tag;
    if (--server->clients[line->local].connected)
        acknowledge_finalize(line, STATUS_OK);
    else
        server->host->finish(server->host, line->local, acknowledge_finalize, line);
}

static struct reader fields_of(const struct frame *frame, char *body)
{
    struct reader in = peek_reader(body, frame->length);

    unpack_bytes(&in, COMMAND_SIZE);
    return in;
}

/* Returns whether it is for libpmix. */
static bool note_request(struct line *line, const struct frame *frame, char *body,
                         enum command command)
{
    struct client *client = &server->clients[line->local];
    struct pending *pending = g_new(struct pending, 1);

    *pending = (struct pending){.command = command};
    if (!line->old)
        peek_request(fields_of(frame, body), pending);

    if (pending->waits && command == COMMAND_FENCE && fence_enter(line, frame->tag, pending))
        return false;
    if (pending->waits) {
        server->host->enter(server->host, line->local, &pending->collective);
        standin_note(line, pending, body, frame->length);
    }

    /* Not every message is answered. */
    if (pending->waits || command == COMMAND_JOB_DATA || command == COMMAND_COMMIT ||
        command == COMMAND_GET || command == COMMAND_FENCE || command == COMMAND_GROUP_CONSTRUCT ||
        command == COMMAND_LOOKUP || command == COMMAND_SPAWN)
        client->requests +=
            g_hash_table_insert(line->requests, GUINT_TO_POINTER(frame->tag), pending);
    else
        pending_destroy(pending);
    return open_library(line);
}

static void send_job_data(struct line *line, uint32_t tag)
{
    static GBytes *common[FORM_INFOS];
    enum description_form form =
        g_str_has_prefix(line->version, "4.2.2") ? FORM_PAIRS_4_2_2 : FORM_PAIRS;
    g_autoptr(GBytes) own = describe_self(server->step->tasks[line->local].rank);

    if (!common[form])
        common[form] = describe_step(form);
    line_reply(line, tag, (GBytes *[]){common[form], own}, 2);
}

/* Returns false for a request that is libpmix's to answer. */
static bool answer_here(struct line *line, const struct frame *frame, char *body,
                        enum command command)
{
    struct reader in = fields_of(frame, body);
    struct get get;

    if (line->old && command != COMMAND_FINALIZE)
        return false;
    switch (command) {
    case COMMAND_JOB_DATA:
        send_job_data(line, frame->tag);
        return true;
    case COMMAND_COMMIT:
        if (!data_commit(line->local, line->connection, in))
            complain(line->local, "sent a PMIx commit that cannot be read");
        line_reply_status(line, frame->tag, STATUS_OK);
        count_commit(line);
        return true;
    case COMMAND_GET:
        return peek_get(in, &get) && get_answer(line, frame->tag, &get);
    case COMMAND_REFRESH:
        return peek_get(in, &get) && get_refresh(line, frame->tag, &get);
    case COMMAND_FINALIZE:
        finalize(line, frame->tag);
        return true;
    case COMMAND_DROP_EVENTS:
        stream_acknowledge(line->client);
        return library_postpone(line, body, frame->length);
    case COMMAND_WANT_EVENTS:
        if (peek_wants_system_events(in) || !library_postpone(line, body, frame->length))
            return false;
        break;
    case COMMAND_JOB_CONTROL:
        if (!peek_cleanup(in))
            return false;
        break;
    default:
        return false;
    }
    line_reply_status(line, frame->tag, STATUS_OK);
    return true;
}

static size_t on_client_input(void *arg, char *bytes, size_t length)
{
    struct line *line = arg;
    char *body = bytes + sizeof(struct frame);
    struct frame frame = {};
    size_t total = read_frame(bytes, length, &frame);

    if (frame.length > MOST_MESSAGE) {
        complain(line->local, "sent a PMIx message of more than 256 MB, which is the limit");
        stream_pause(line->client);
        return length;
    }
    if (!total)
        return 0;
    enum command command = peek_command(body, frame.length, &line->old);
    server->has_old_clients |= line->old;
    server->clients[line->local].settled |= command == COMMAND_COMMIT || command == COMMAND_FENCE;
    if (answer_here(line, &frame, body, command) || !note_request(line, &frame, body, command))
        return total;
    stream_acknowledge(line->client);
    g_autoptr(GBytes) changed = library->translate_request(line, command, body, frame.length);
    if (changed)
        write_frame(line->library, frame.tag, &changed, 1);
    else
        stream_write(line->library, bytes, total);
    return total;
}

static void on_client_closed(void *arg, int)
{
    struct line *line = arg;

    g_clear_pointer(&line->client, stream_destroy);
    g_hash_table_remove_all(line->known);
    g_ptr_array_set_size(line->postponed, 0);
    if (!line->finalized && --server->clients[line->local].connected == 0)
        server->host->vanish(server->host, line->local);
}

bool line_any_awaits(enum command command)
{
    for (uint32_t i = 0; i < server->step->task_count; i++) {
        for (const GList *at = server->clients[i].lines.head; at; at = at->next) {
            GHashTableIter requests;
            void *pending;

            g_hash_table_iter_init(&requests, ((struct line *)at->data)->requests);
            while (g_hash_table_iter_next(&requests, nullptr, &pending))
                if (((struct pending *)pending)->command == command)
                    return true;
        }
    }
    return false;
}

/* Opening. */

static struct line *line_create(uint32_t local, GBytes *handshake, size_t rank_offset)
{
    if (server->clients[local].lines.length >= MOST_LINES) {
        complain(local, "has more than 64 PMIx connections, which is the limit");
        return nullptr;
    }
    size_t length, version_offset = rank_offset + sizeof(uint32_t);
    const char *bytes = g_bytes_get_data(handshake, &length);
    struct line *line = g_new(struct line, 1);
    *line = (struct line){
        .local = local,
        .handshake = g_bytes_ref(handshake),
        .rank_offset = rank_offset,
        .version = g_strndup(bytes + version_offset, length - version_offset),
        .postponed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .groups =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .requests =
            g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)pending_destroy),
        .gets = g_hash_table_new(nullptr, nullptr),
        .known = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
    };
    g_queue_push_tail(&server->clients[local].lines, line);

    return line;
}

struct line *line_imitate(const struct line *model, uint32_t local)
{
    size_t length;
    char *bytes = g_bytes_unref_to_data(g_bytes_ref(model->handshake), &length);
    g_autoptr(GBytes) handshake = g_bytes_new_take(bytes, length);

    memcpy(bytes + model->rank_offset, &(uint32_t){htonl(server->step->tasks[local].rank)},
           sizeof(uint32_t));
    return line_create(local, handshake, model->rank_offset);
}

/* An answer to an earlier client would be taken for one to the next. */
static struct line *line_for(uint32_t local, GBytes *handshake, size_t rank_offset)
{
    for (const GList *at = server->clients[local].lines.head; at; at = at->next) {
        struct line *line = at->data;

        if (!line->client && !g_hash_table_size(line->requests) &&
            g_bytes_equal(line->handshake, handshake))
            return line;
    }
    return line_create(local, handshake, rank_offset);
}

static void turn_away(void *stream, int)
{
    server->strangers--;
    stream_destroy(stream);
}

/* Another task may have ended, or not yet have changed to its directory. */
static void note_wdir(uint32_t local)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", server->step->tasks[local].pid);

    server->wdir = g_file_read_link(link, nullptr);
}

/* The client is accepted at once, and libpmix's own answer is dropped. Were libpmix to refuse it
 * instead, Open MPI 5 would go on as a job of one rank. */
static size_t on_handshake(void *stream, char *bytes, size_t length)
{
    static const struct stream_ops ops = {on_client_input, on_client_closed};
    static const char acceptance[ACCEPTANCE_SIZE];
    struct frame frame;
    size_t rank_offset;
    uint32_t rank;

    if (length < sizeof frame)
        return 0;
    memcpy(&frame, bytes, sizeof frame);
    if (frame.length <= MOST_HANDSHAKE && length - sizeof frame < frame.length)
        return 0;
    g_autoptr(GBytes) handshake = frame.length > MOST_HANDSHAKE
                                      ? nullptr
                                      : handshake_vet(bytes, sizeof frame + frame.length,
                                                      server->step->name, &rank, &rank_offset);
    uint32_t local = handshake ? local_of(rank) : UINT32_MAX;
    if (local == UINT32_MAX) {
        turn_away(stream, 0);
        return length;
    }
    struct line *line = line_for(local, handshake, rank_offset);
    if (!line || !server->host->begin(server->host, local, DIALECT_PMIX)) {
        stream_pause(stream);
        return length;
    }
    server->strangers--;
    server->clients[local].connected++;
    line->client = stream;
    line->connection = ++server->connections;
    if (line->connection == 1)
        note_wdir(local);
    line->finalized = false;
    get_start_afresh(line);
    stream_redirect(stream, &ops, line);
    stream_write(stream, acceptance, sizeof acceptance);
    return sizeof frame + frame.length;
}

void line_adopt(int fd)
{
    static const struct stream_ops ops = {on_handshake, turn_away};

    if (server->strangers >= server->step->task_count + SPARE_STRANGERS) {
        close(fd);
        return;
    }
    struct stream *stream = stream_create(server->host->loop, fd, STREAM_THROTTLE, &ops, nullptr);
    server->strangers++;
    stream_redirect(stream, &ops, stream);
    stream_drain(stream);
}
