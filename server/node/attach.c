#include "common/base/attach.h"

#include "common/base/net.h"
#include "common/stream.h"
#include "mapping/ranges.h"
#include "plugins/launcher.h"
#include "server/node/tasks.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *list_cpus(const struct attach_message *hello)
{
    uint32_t cpus[ATTACH_MOST_CPUS], count = 0,
                                     total = CPU_COUNT_S(sizeof hello->cpus, hello->cpus);

    for (uint32_t cpu = 0; count < total; cpu++)
        if (CPU_ISSET_S(cpu, sizeof hello->cpus, hello->cpus))
            cpus[count++] = cpu;
    return ranges_fold(cpus, count);
}

void attach_answer(const struct local *local)
{
    const struct node *node = local->node;
    const struct launcher *launcher = launcher_find(handoff_get(HANDOFF_LAUNCHER), nullptr);
    uint32_t rank = node->step.tasks[local->index].rank;
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) offer = g_string_new("SLURM_WIREUP_OFFER=");

    for (enum dialect dialect = DIALECT_PMI1; dialect <= DIALECT_PMIX; dialect <<= 1)
        if (node->step.offer & dialect)
            g_string_append_printf(offer, "%s%s", node->step.offer & (dialect - 1) ? "," : "",
                                   dialect_name(dialect));
    g_ptr_array_add(variables, g_strdup(offer->str));
    for (const struct served *at = node->served; at < node->served + PROTOCOL_COUNT; at++)
        at->protocol->environment(at->self, rank, variables);
    for (const char *const *at = launcher ? launcher->task_variables : nullptr; at && *at; at++)
        g_ptr_array_add(variables, g_strdup(*at));
    for (guint i = 0; i < variables->len; i++)
        stream_queue(local->socket, variables->pdata[i], strlen(variables->pdata[i]) + 1);
    stream_write(local->socket, "", 1);
}

static void take_hello(struct node *node, struct local *local, const struct attach_message *hello,
                       int fd)
{
    node->tasks->public[local->index] = (struct task){hello->rank, hello->pid, list_cpus(hello)};
    tasks_adopt(local, fd);
    if (!node->unplaced)
        attach_answer(local);
    node_join(node, hello->rank);
    node_try_start(node);
}

static void on_message(evutil_socket_t channel, short, void *arg)
{
    struct node *node = arg;
    struct attach_message message = {};
    int fd;

    ssize_t got = net_receive(channel, &message, sizeof message, &fd, nullptr, 0);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN) {
            event_del(event_base_get_running_event(node->loop));
            node->tasks->promised = false;
        }
        return;
    }
    struct local *local =
        message.local < node->step.task_count ? &node->tasks->locals[message.local] : nullptr;
    if (message.kind == ATTACH_PROMISE) {
        node->tasks->promised = true;
        node->tasks->hold = message.hold;
    } else if (local && message.kind == ATTACH_EXIT) {
        local->status = message.status;
        node->bereft |= WIFSIGNALED(message.status);
        tasks_exited(local);
    } else if (local && fd >= 0 && !local->attached && !local->exited &&
               message.rank < node->step.size) {
        take_hello(node, local, &message, fd);
        return;
    }
    if (fd >= 0)
        close(fd);
}

void attach_listen(struct node *node)
{
    net_send(ATTACH_CHANNEL_FD, "", 1, -1, 0);
    event_add(event_new(node->loop, ATTACH_CHANNEL_FD, EV_READ | EV_PERSIST, on_message, node),
              nullptr);
}
