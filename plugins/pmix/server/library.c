/* Only libpmix raises events. So until it is loaded, it need not know who wants them. */
#include "plugins/pmix/server/library.h"

#include "common/base/net.h"
#include "common/module.h"
#include "common/stream.h"
#include "plugins/pmix/port.h"
#include "plugins/pmix/server/data.h"

#include <poll.h>

enum {
    MOST_POSTPONED = 32, /* on one line */
    ANSWER_MILLISECONDS = 5000
};

const struct library_module *library;

static struct module file;
static bool broken;
static GQueue failures; /* ranks, until there is a client that may care */

void library_reserve(void)
{
    file = module_reserve("pmix");
}

bool library_postpone(struct line *line, const char *body, size_t length)
{
    if (library || failures.head || line->postponed->len >= MOST_POSTPONED)
        return false;
    g_ptr_array_add(line->postponed, g_bytes_new(body, length));
    return true;
}

/* It waits for the answers, or the event that libpmix was loaded for might overtake them. They come
 * from libpmix's own thread, with no upcall. */
static void catch_up(void *data, void *)
{
    struct line *line = data;
    uint64_t answers = line->own_answers;
    bool old;

    for (guint i = 0; i < line->postponed->len; i++) {
        GBytes *body = line->postponed->pdata[i];

        line_inject(line, body);
        answers += peek_command(g_bytes_get_data(body, nullptr), g_bytes_get_size(body), &old) ==
                   COMMAND_WANT_EVENTS;
    }
    g_ptr_array_set_size(line->postponed, 0);
    while (line->library && line->own_answers < answers &&
           net_wait(stream_fd(line->library), POLLIN, ANSWER_MILLISECONDS) == POLLIN)
        stream_drain(line->library);
}

static void announce_failures(void)
{
    while (failures.head)
        library->announce_failure(GPOINTER_TO_UINT(g_queue_pop_head(&failures)));
}

bool library_load(void)
{
    static struct library_loan loan = {nullptr, port_capture, data_contribute, data_absorb,
                                       line_any_awaits};
    struct error err;

    if (library || broken)
        return library;
    const struct library_module *module = module_load(&file, &err);
    loan.server = server;
    if (!module || module->start(&loan, &err) < 0) {
        broken = true;
        server->host->fail(server->host, err.text);
        return false;
    }
    library = module;
    for (uint32_t i = 0; i < server->step->task_count; i++)
        g_queue_foreach(&server->clients[i].lines, catch_up, nullptr);
    announce_failures();
    return true;
}

void library_announce_failure(void *, uint32_t rank)
{
    g_queue_push_tail(&failures, GUINT_TO_POINTER(rank));
    if (server->connections && library_load())
        announce_failures();
}
