/* A PMI client's socket: requests and their replies. */
#include "plugins/pmi/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* PMI-2's reply to NAME is NAME-response. */
static const struct {
    const char *line, *line_reply, *frame;
} names[] = {
    [PMI_INIT] = {"init", "response_to_init", nullptr},
    [PMI_FULLINIT] = {nullptr, nullptr, "fullinit"},
    [PMI_SHARE] = {nullptr, nullptr, "wireup-share"},
    [PMI_FINALIZE] = {"finalize", "finalize_ack", "finalize"},
    [PMI_ABORT] = {"abort", nullptr, "abort"},
    [PMI_MAXES] = {"get_maxes", "maxes", nullptr},
    [PMI_APPNUM] = {"get_appnum", "appnum", nullptr},
    [PMI_UNIVERSE] = {"get_universe_size", "universe_size", nullptr},
    [PMI_JOB_NAME] = {"get_my_kvsname", "my_kvsname", "job-getid"},
    [PMI_PUT] = {"put", "put_result", "kvs-put"},
    [PMI_GET] = {"get", "get_result", "kvs-get"},
    [PMI_FENCE] = {"barrier_in", "barrier_out", "kvs-fence"},
    [PMI_JOB_ATTRIBUTE] = {"get", "get_result", "info-getjobattr"},
    [PMI_PUT_NODE_ATTRIBUTE] = {nullptr, nullptr, "info-putnodeattr"},
    [PMI_GET_NODE_ATTRIBUTE] = {nullptr, nullptr, "info-getnodeattr"},
    [PMI_RING] = {nullptr, nullptr, "ring"},
    [PMI_PUBLISH] = {"publish_name", "publish_result", "name-publish"},
    [PMI_LOOKUP] = {"lookup_name", "lookup_result", "name-lookup"},
    [PMI_UNPUBLISH] = {"unpublish_name", "unpublish_result", "name-unpublish"},
    [PMI_SPAWN] = {"spawn", "spawn_result", "spawn"},
    [PMI_CONNECT] = {nullptr, nullptr, "job-connect"},
    [PMI_DISCONNECT] = {nullptr, nullptr, "job-disconnect"},
};

static const char *name_of(const struct pmi_client *client, enum pmi_command command)
{
    return client->frames || !names[command].line ? names[command].frame : names[command].line;
}

static void start_message(const struct pmi_client *client, struct wire_writer *writer,
                          enum pmi_command command)
{
    enum wire_format line = command == PMI_SPAWN ? WIRE_BLOCK : WIRE_LINE;

    wire_begin(writer, client->frames ? WIRE_FRAME : line, name_of(client, command));
}

/* After a failed call on the socket: whether to try again. Another library may have made the
 * socket non-blocking. */
static bool may_retry(int fd, short event)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){fd, event, 0}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

static int send_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL);

        if (sent >= 0) {
            bytes += sent;
            length -= sent;
        } else if (!may_retry(fd, POLLOUT)) {
            return -1;
        }
    }
    return 0;
}

static int give_up(struct pmi_client *client, const char *reason, struct error *err)
{
    errorf(&client->broken, "lost the PMI server: %s", reason);
    return errorf(err, "%s", client->broken.text);
}

static int transmit(struct pmi_client *client, struct error *err)
{
    const char *name = name_of(client, client->command);

    if (client->fd < 0)
        return errorf(err, "%s needs a PMI server, and this process was started with none", name);
    if (!client->frames && !names[client->command].line)
        return errorf(err, "%s needs PMI-2, and this connection speaks PMI-1", name);
    if (*client->broken.text)
        return errorf(err, "%s", client->broken.text);
    if (wire_end(&client->writer, err) < 0)
        return -1;
    if (send_all(client->fd, client->writer.bytes, client->writer.length) < 0)
        return give_up(client, strerror(errno), err);
    return 0;
}

static int read_more(struct pmi_client *client, struct error *err)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec space;
    struct msghdr header = {.msg_iov = &space, .msg_iovlen = 1, .msg_control = control};
    const struct cmsghdr *attached;
    ssize_t length;

    if (client->filled == client->capacity) {
        char *larger = realloc(client->input, 2 * client->capacity + BUFSIZ);

        if (!larger)
            return give_up(client, "out of memory", err);
        client->input = larger;
        client->capacity = 2 * client->capacity + BUFSIZ;
    }
    space = (struct iovec){client->input + client->filled, client->capacity - client->filled};
    do {
        header.msg_controllen = sizeof control;
        length = recvmsg(client->fd, &header, MSG_CMSG_CLOEXEC);
    } while (length < 0 && may_retry(client->fd, POLLIN));
    if (length <= 0)
        return give_up(client, length ? strerror(errno) : "it closed the connection", err);
    attached = CMSG_FIRSTHDR(&header);
    if (attached && attached->cmsg_level == SOL_SOCKET && attached->cmsg_type == SCM_RIGHTS &&
        attached->cmsg_len >= CMSG_LEN(sizeof(int))) {
        if (client->passed >= 0)
            close(client->passed);
        memcpy(&client->passed, CMSG_DATA(attached), sizeof(int));
    }
    client->filled += length;
    return 0;
}

static bool is_awaited(const struct pmi_client *client)
{
    const char *got = client->reply.command, *name = name_of(client, client->command);

    if (!client->frames)
        return strcmp(got, names[client->command].line_reply) == 0;
    return strncmp(got, name, strlen(name)) == 0 && strcmp(got + strlen(name), "-response") == 0;
}

/* Reads the reply to client->command. */
static int receive(struct pmi_client *client, struct error *err)
{
    struct error why;

    for (;;) {
        ssize_t used = 0;

        if (client->parsed) {
            client->filled -= client->parsed;
            memmove(client->input, client->input + client->parsed, client->filled);
        }
        if (client->filled)
            used = wire_parse(client->input, client->filled, WIRE_REPLY, &client->reply, &why);
        if (used < 0)
            return give_up(client, why.text, err);
        client->parsed = used;
        if (used == 0) {
            if (read_more(client, err) < 0)
                return -1;
        } else if (is_awaited(client)) {
            return 0;
        } else if (client->command != PMI_INIT) {
            /* Before init's reply, one may be left from an earlier program in this task. */
            errorf(&why, "it answered %s with %.32s", name_of(client, client->command),
                   client->reply.command);
            return give_up(client, why.text, err);
        }
    }
}

static int check_reply(const struct pmi_client *client, struct error *err)
{
    const struct wire_message *reply = &client->reply;
    const char *reason = wire_get(reply, client->frames ? "errmsg" : "msg");
    const char *verdict = wire_get(reply, "info"); /* Slurm's PMI-1 name service has no rc */

    if (wire_get_int(reply, "rc", 0) == 0 && (!verdict || strcmp(verdict, "ok") == 0))
        return 0;
    errorf(err, "the PMI server refused %s: %s", name_of(client, client->command),
           reason ? reason : "it gave no reason");
    return PMI_ABSENT;
}

static struct wire_writer *start_request(struct pmi_client *client, enum pmi_command command)
{
    client->command = command;
    start_message(client, &client->writer, command);
    return &client->writer;
}

struct wire_writer *channel_begin(struct pmi_client *client, enum pmi_command command)
{
    pthread_mutex_lock(&client->lock);
    return start_request(client, command);
}

int channel_call(struct pmi_client *client, struct error *err)
{
    if (transmit(client, err) < 0 || receive(client, err) < 0)
        return -1;
    return check_reply(client, err);
}

void channel_end(struct pmi_client *client)
{
    pthread_mutex_unlock(&client->lock);
}

ssize_t channel_copy(const char *text, char *value, size_t size)
{
    size_t length;

    if (!text)
        return PMI_ABSENT;
    length = strlen(text);
    if (size > 0)
        *(char *)mempcpy(value, text, length < size ? length : size - 1) = '\0';
    return (ssize_t)length;
}

static int call_with(struct pmi_client *client, enum pmi_command command,
                     const struct pmi_pair *fields, struct error *err)
{
    struct wire_writer *writer = channel_begin(client, command);

    for (; fields && fields->key; fields++) {
        if (fields->value)
            wire_add(writer, fields->key, fields->value);
    }
    return channel_call(client, err);
}

int channel_tell(struct pmi_client *client, enum pmi_command command, const struct pmi_pair *fields,
                 struct error *err)
{
    int status = call_with(client, command, fields, err);

    channel_end(client);
    return status < 0 ? -1 : 0;
}

ssize_t channel_ask(struct pmi_client *client, enum pmi_command command,
                    const struct pmi_pair *fields, const char *key, char *value, size_t size,
                    struct error *err)
{
    ssize_t result = call_with(client, command, fields, err);

    if (result == 0) {
        const char *text = wire_get(&client->reply, key);

        /* Slurm's server calls a port "value". */
        if (!text)
            text = wire_get(&client->reply, "value");
        result = channel_copy(wire_get_bool(&client->reply, "found", true) ? text : nullptr, value,
                              size);
        if (result == PMI_ABSENT)
            errorf(err, "the PMI server's answer to %s has no %s", name_of(client, command), key);
    } else if (client->info.wireup && command != PMI_LOOKUP) {
        result = -1; /* Only other servers report a missing key as a refusal. */
    }
    channel_end(client);
    return result;
}

int channel_check(const struct pmi_client *client, const char *what, const char *text, size_t limit,
                  struct error *err)
{
    size_t length = strlen(text);

    if (length > limit)
        return errorf(err, "a %s has %zu bytes, and the PMI server's limit is %zu", what, length,
                      limit);
    if (client->fd < 0 || client->info.wireup)
        return 0;
    if (length == 0 || strpbrk(text, client->frames ? ";\n" : " \\\n"))
        return errorf(err, "this PMI server cannot take a %s that is empty or has %s", what,
                      client->frames ? "a semicolon or newline" : "a space, backslash or newline");
    return 0;
}

int pmi_client_fence(struct pmi_client *client, struct error *err)
{
    if (client->fd < 0)
        return 0;

    int status = call_with(client, PMI_FENCE, nullptr, err) < 0 ? -1 : 0;

    /* Hydra answers a PMI-2 fence at once, but holds a get that misses until all ranks have fenced.
     */
    if (status == 0 && client->frames && !client->info.wireup) {
        wire_add(start_request(client, PMI_GET), "jobid", client->info.job);
        wire_add(&client->writer, "key", "-wireup-no-such-key");
        status = transmit(client, err) < 0 ? -1 : receive(client, err);
    }
    channel_end(client);
    return status;
}

void pmi_client_abort(struct pmi_client *client, int code, const char *message)
{
    enum {
        MESSAGE_MAX = 4096
    };
    struct wire_writer writer = {};
    char text[MESSAGE_MAX];

    channel_copy(message ? message : "", text, sizeof text);
    if (!client->info.wireup && *text)
        fprintf(stderr, "%s\n", text);
    start_message(client, &writer, PMI_ABORT);
    /* PMI-2 takes 1 for granted, and wireup then looks for MPI_Abort's code in the text. */
    if (!client->frames || code != 1)
        wire_add_int(&writer, "exitcode", code);
    if (client->frames) {
        wire_add_bool(&writer, "isworld", true);
        wire_add(&writer, "msg", client->info.wireup ? text : "aborted");
    }
    if (client->fd >= 0 && wire_end(&writer, nullptr) == 0)
        send_all(client->fd, writer.bytes, writer.length);
    free(writer.bytes);
}
