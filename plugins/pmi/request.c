/* Answering a request, now or later. */
#include "plugins/pmi/engine.h"

#include <stdarg.h>
#include <string.h>

static struct wire_writer *begin_reply(const struct pmi_request *request, const char *rc)
{
    struct wire_writer *writer = &request->engine->writer;

    wire_begin(writer, request->format, request->reply);
    if (*request->thrid)
        wire_add(writer, "thrid", request->thrid);
    wire_add(writer, "rc", rc);
    if (*request->tag)
        wire_add(writer, "tag", request->tag);
    return writer;
}

static void write_failure(const struct pmi_request *request, const char *reason)
{
    struct wire_writer *writer = begin_reply(request, "-1");
    struct error copy;

    /* Not every client reads a space in PMI-1 or an escaped semicolon in PMI-2. */
    errorf(&copy, "%s", reason);
    if (request->format == WIRE_FRAME)
        wire_add(writer, "errmsg", g_strdelimit(copy.text, ";", ','));
    else
        wire_add(writer, "msg", g_strdelimit(copy.text, " \n", '_'));
}

struct wire_writer *pmi_reply(const struct pmi_request *request)
{
    return begin_reply(request, "0");
}

void pmi_send(const struct pmi_request *request, int fd)
{
    struct pmi_engine *engine = request->engine;
    const struct pmi_task *task = &engine->tasks[request->local];
    struct error err;

    if (task->gone || task->conversation != request->conversation)
        return;
    if (wire_end(&engine->writer, &err) < 0) {
        write_failure(request, err.text);
        if (wire_end(&engine->writer, nullptr) < 0)
            return;
    }
    engine->host->send(engine->host, request->local, engine->writer.bytes, engine->writer.length,
                       fd);
}

void pmi_acknowledge(const struct pmi_request *request)
{
    pmi_reply(request);
    pmi_send(request, -1);
}

void pmi_fail(const struct pmi_request *request, const char *reason)
{
    write_failure(request, reason);
    pmi_send(request, -1);
}

void pmi_refuse(const struct pmi_request *request, const char *format, ...)
{
    struct pmi_engine *engine = request->engine;
    struct pmi_task *task = &engine->tasks[request->local];
    struct error reason, line;
    va_list args;

    va_start(args, format);
    g_vsnprintf(reason.text, sizeof reason.text, format, args);
    va_end(args);
    for (char *at = reason.text; *at; at++) {
        if (g_ascii_iscntrl(*at))
            *at = '?';
    }
    if (!task->warned) {
        task->warned = true;
        errorf(&line, "refused a PMI request from rank %u on %s: %s",
               engine->step->tasks[request->local].rank, engine->step->hostname, reason.text);
        engine->host->say(engine->host, line.text);
    }
    pmi_fail(request, reason.text);
}

const char *pmi_require(const struct pmi_request *request, const struct wire_message *message,
                        const char *key, size_t limit)
{
    const char *value = wire_get(message, key);
    size_t length = value ? strlen(value) : 0;

    if (!value || (length == 0 && limit != PMI_VALUE_MAX))
        pmi_refuse(request, "%s has no %s", message->command, key);
    else if (length > limit)
        pmi_refuse(request, "the %s in %s has %zu bytes, and the limit is %zu", key,
                   message->command, length, limit);
    else
        return value;
    return nullptr;
}

struct pmi_request *pmi_defer(const struct pmi_request *request)
{
    struct pmi_task *task = &request->engine->tasks[request->local];
    struct pmi_request *copy;

    if (task->waiting >= PMI_WAITING_MAX) {
        pmi_refuse(request, "the task has reached the limit of %d unanswered requests",
                   PMI_WAITING_MAX);
        return nullptr;
    }
    task->waiting++;
    copy = g_new(struct pmi_request, 1);
    *copy = *request;
    copy->link = (GList){.data = copy};
    g_queue_push_tail_link(&request->engine->deferred, &copy->link);
    return copy;
}

void pmi_release(struct pmi_request *request)
{
    request->engine->tasks[request->local].waiting--;
    g_queue_unlink(&request->engine->deferred, &request->link);
    g_free(request->detail[0]);
    g_free(request->detail[1]);
    g_free(request);
}

const char *pmi_status_text(enum status status)
{
    switch (status) {
    case STATUS_NOT_FOUND:
        return "not found";
    case STATUS_EXISTS:
        return "already exists";
    case STATUS_TIMEOUT:
        return "timed out";
    case STATUS_UNREACHABLE:
        return "a rank or daemon that it needs is gone";
    case STATUS_INVALID:
        return "invalid request";
    default:
        return "failed";
    }
}

void pmi_conclude(void *request, enum status status)
{
    if (status == STATUS_OK)
        pmi_acknowledge(request);
    else
        pmi_fail(request, pmi_status_text(status));
    pmi_release(request);
}
