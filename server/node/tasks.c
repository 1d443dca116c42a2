#include "server/node/tasks.h"

#include "common/base/attach.h"
#include "common/stream.h"
#include "mapping/map.h"
#include "server/node/files.h"

#include <string.h>
#include <sys/socket.h>

enum {
    STATUS_MILLISECONDS = 10000, /* a TaskEpilog runs before the status is reported */
    VANISH_MILLISECONDS = 300,   /* a program's socket closes just before its task ends */
    BATCH_MILLISECONDS = 100,
};

static unsigned bit_of(struct host *host)
{
    return 1U << ((struct served *)host - node_of(host)->served);
}

static uint32_t rank_of(const struct local *local)
{
    return local->node->step.tasks[local->index].rank;
}

void tasks_flush(struct node *node)
{
    struct tasks *tasks = node->tasks;
    GVariantBuilder fates;

    timer_stop(tasks->batch);
    if (!tasks->unreported->len)
        return;
    g_variant_builder_init(&fates, G_VARIANT_TYPE("a(uyi)"));
    for (guint i = 0; i < tasks->unreported->len; i++) {
        const struct local *local = &tasks->locals[g_array_index(tasks->unreported, uint32_t, i)];
        g_variant_builder_add(&fates, "(uyi)", local->index, local->fate, local->status);
    }
    g_array_set_size(tasks->unreported, 0);
    link_send(node->coordinator, MESSAGE_FATES,
              g_variant_new("(ua(uyi))", node->tree_rounds, &fates));
}

static void flush_batch(void *node)
{
    tasks_flush(node);
}

/* Ordinary ends are sent together, so that the coordinator's work follows nodes, not ranks. */
static void report(struct local *local, enum fate fate)
{
    struct tasks *tasks = local->node->tasks;

    local->fate = fate;
    g_array_append_val(tasks->unreported, local->index);
    if (fate != FATE_FINALIZED && fate != FATE_NEVER_BEGAN)
        tasks_flush(local->node);
    else if (!timer_running(tasks->batch))
        timer_start(tasks->batch, BATCH_MILLISECONDS);
}

static void count_begun(struct node *node)
{
    if (++node->tasks->begun != node->step.task_count || !node->step.parent.job)
        return;
    tasks_flush(node);
    link_send(node->coordinator, MESSAGE_STARTED, nullptr);
}

static void count_initialised(const struct local *local)
{
    struct node *node = local->node;

    if (++node->tasks->initialised == 1)
        timing_mark(node, MILESTONE_FIRST_INIT, rank_of(local), nullptr, 0);
    if (node->tasks->initialised == node->step.task_count)
        timing_mark(node, MILESTONE_LAST_INIT, rank_of(local), nullptr, 0);
}

static void tell_protocols_ended(struct node *node, uint32_t local)
{
    for (const struct served *at = node->served; at < node->served + PROTOCOL_COUNT; at++)
        at->protocol->ended(at->self, local);
}

static void set_active(struct local *local, unsigned protocols)
{
    struct tasks *tasks = local->node->tasks;
    bool before = tasks->active;

    tasks->active += (protocols != 0) - (local->active != 0);
    local->active = protocols;
    if (before != (tasks->active != 0))
        link_send(local->node->coordinator, MESSAGE_ACTIVE, g_variant_new_boolean(!before));
}

static void conclude(struct local *local)
{
    struct node *node = local->node;
    enum fate fate = local->dialect ? FATE_FINALIZED : FATE_NEVER_BEGAN;

    if (local->active || local->vanished)
        fate = local->was_waiting || waits_has(node, nullptr, local->index) ? FATE_IN_FENCE
                                                                            : FATE_UNFINALIZED;
    timer_stop(local->delay);
    report(local, fate);
    if (!local->dialect)
        count_begun(node);
    waits_forget(node, local->index);
    if (node->started)
        tell_protocols_ended(node, local->index);
    set_active(local, 0);
    if (++node->tasks->ended == node->step.task_count)
        node_leave(node);
}

static void count_accounted(struct node *node)
{
    if (++node->tasks->accounted < node->step.task_count)
        return;
    timer_stop(node->tasks->deadline);
    files_sweep(node->files);
}

void tasks_exited(struct local *local)
{
    struct node *node = local->node;

    if (local->fate >= FATE_NEVER_BEGAN)
        return;
    if (!local->exited) {
        /* An abort or a finalize may be the last thing that it wrote. */
        if (local->socket)
            stream_drain(local->socket);
        local->exited = true;
        node->tasks->last_exit = g_get_monotonic_time();
        g_clear_pointer(&local->task_watch, watch_destroy);
        g_clear_pointer(&local->program_watch, watch_destroy);
        if (!local->attached)
            count_accounted(node);
    }
    bool finalized = local->dialect && !local->active && !local->vanished;
    if (local->unread || (local->status < 0 && node->tasks->promised && !finalized))
        timer_start(local->delay, STATUS_MILLISECONDS);
    else
        conclude(local);
    node_try_start(node);
}

static void on_task_ended(void *local, int)
{
    tasks_exited(local);
}

static void on_delay(void *arg)
{
    struct local *local = arg;

    if (local->exited)
        conclude(local);
    else if (local->vanished)
        report(local, FATE_VANISHED);
}

void tasks_vanish(struct host *host, uint32_t index)
{
    struct local *local = &node_of(host)->tasks->locals[index];

    if (local->exited || !(local->active & bit_of(host)))
        return;
    local->vanished = true;
    local->was_waiting |= waits_has(local->node, nullptr, index);
    waits_forget(local->node, index);
    timer_start(local->delay, VANISH_MILLISECONDS);
}

/* The protocol that speaks on the task's own socket. */
static struct served *socket_protocol(struct node *node)
{
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        if (node->served[i].protocol->feed)
            return &node->served[i];
    g_assert_not_reached();
}

/* A shell keeps the socket open after the program that it ran has died. */
static void on_program_ended(void *arg, int)
{
    struct local *local = arg;
    pid_t program = local->program;

    g_clear_pointer(&local->program_watch, watch_destroy);
    stream_drain(local->socket);
    if (local->program != program)
        return;
    local->program = 0;
    tasks_vanish(&socket_protocol(local->node)->host, local->index);
}

static void watch_program(struct local *local)
{
    pid_t sender = stream_sender(local->socket);

    /* The task itself is watched already, and has no successor before it finalizes. */
    if (sender == local->node->step.tasks[local->index].pid) {
        stream_note_senders(local->socket, false);
        return;
    }
    if (sender <= 0 || sender == local->program)
        return;
    watch_destroy(local->program_watch);
    local->program = sender;
    local->program_watch = watch_create(local->node->loop, sender, on_program_ended, local);
}

bool tasks_begin(struct host *host, uint32_t index, enum dialect dialect)
{
    struct node *node = node_of(host);
    struct local *local = &node->tasks->locals[index];

    if (!(node->step.offer & dialect)) {
        node_fail(node, "rank %u on %s asked for %s, but the setting protocols offers only %s",
                  rank_of(local), node->step.hostname, dialect_name(dialect),
                  handoff_setting(SETTING_PROTOCOLS));
        return false;
    }
    if (local->exited)
        return true;
    bool first = !local->dialect;
    local->dialect = dialect;
    local->vanished = local->was_waiting = false;
    timer_stop(local->delay);
    if (local->fate == FATE_VANISHED)
        report(local, FATE_ALIVE);
    set_active(local, local->active | bit_of(host));
    if (host == &socket_protocol(node)->host)
        watch_program(local);
    if (first) {
        count_initialised(local);
        count_begun(node);
    }
    tree_prepare(node);
    return true;
}

/* Slurm kills the daemon when this node's tasks have ended, whatever other nodes still want. */
void tasks_finish(struct host *host, uint32_t index, status_fn *done, void *arg)
{
    struct node *node = node_of(host);
    struct local *local = &node->tasks->locals[index];

    set_active(local, local->active & ~bit_of(host));
    if (local->socket)
        stream_note_senders(local->socket, true);
    if (node->tasks->active)
        done(arg, STATUS_OK);
    else
        will_make(node, done, arg);
}

void tasks_abort(struct host *host, uint32_t index, int code, const char *message)
{
    struct node *node = node_of(host);
    uint32_t rank = node->step.tasks[index].rank;

    if (node->cut_off)
        node_fail(node, "rank %u on %s aborted with code %d", rank, node->step.hostname, code);
    else
        link_send(node->coordinator, MESSAGE_ABORT,
                  g_variant_new("(ui^ay)", rank, code, message ? message : ""));
}

void tasks_send(struct host *host, uint32_t index, const void *bytes, size_t length, int fd)
{
    struct stream *socket = node_of(host)->tasks->locals[index].socket;

    if (socket)
        stream_write_fd(socket, bytes, length, fd);
}

static size_t on_input(void *arg, char *bytes, size_t length)
{
    struct local *local = arg;
    struct node *node = local->node;
    struct served *served = socket_protocol(node);
    struct error err;

    if (!node->started) {
        local->unread = true;
        stream_pause(local->socket);
        node_need(&served->host);
        return 0;
    }
    ssize_t used = served->protocol->feed(served->self, local->index, bytes, length, &err);
    if (used >= 0)
        return used;
    /* A program that knows nothing of PMI may have taken the descriptor for one of its own. */
    if (local->active & bit_of(&served->host))
        node_fail(node, "rank %u on %s: %s", rank_of(local), node->step.hostname, err.text);
    stream_pause(local->socket);
    shutdown(stream_fd(local->socket), SHUT_RDWR);
    return length;
}

static void on_closed(void *arg, int)
{
    struct local *local = arg;

    tasks_vanish(&socket_protocol(local->node)->host, local->index);
}

void tasks_adopt(struct local *local, int fd)
{
    static const struct stream_ops ops = {on_input, on_closed};
    struct node *node = local->node;

    local->attached = true;
    local->socket = stream_create(node->loop, fd, STREAM_THROTTLE | STREAM_GENTLE, &ops, local);
    stream_note_senders(local->socket, true);
    local->task_watch =
        watch_create(node->loop, node->step.tasks[local->index].pid, on_task_ended, local);
    count_accounted(node);
}

static void give_up_on_absent(void *arg)
{
    struct node *node = arg;

    node->tasks->promised = false;
    for (uint32_t i = 0; i < node->step.task_count; i++)
        if (!node->tasks->locals[i].attached)
            tasks_exited(&node->tasks->locals[i]);
}

struct tasks *tasks_create(struct node *node)
{
    struct tasks *tasks = g_new(struct tasks, 1);

    *tasks = (struct tasks){
        .public = g_new0(struct task, node->step.task_count),
        .locals = g_new(struct local, node->step.task_count),
        .deadline = timer_new(node->loop, give_up_on_absent, node),
        .batch = timer_new(node->loop, flush_batch, node),
        .unreported = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .deaths = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    for (uint32_t i = 0; i < node->step.task_count; i++)
        tasks->locals[i] =
            (struct local){.node = node,
                           .index = i,
                           .delay = timer_new(node->loop, on_delay, &tasks->locals[i]),
                           .status = -1};
    node->step.tasks = tasks->public;
    timer_start(tasks->deadline, ATTACH_SECONDS * 1000ULL);
    attach_listen(node);
    return tasks;
}

bool tasks_accounted(const struct node *node)
{
    return node->tasks->accounted == node->step.task_count;
}

bool tasks_are_held(const struct node *node)
{
    return node->bereft &&
           (g_get_monotonic_time() - node->tasks->last_exit) / 1000 < node->tasks->hold;
}

void tasks_announce_death(struct node *node, uint32_t rank)
{
    node->bereft = true;
    if (!node->started) {
        g_array_append_val(node->tasks->deaths, rank);
        return;
    }
    for (const struct served *at = node->served; at < node->served + PROTOCOL_COUNT; at++)
        at->protocol->failed(at->self, rank);
}

/* A task may have aborted and ended while there was no map. */
static void catch_up(struct local *local)
{
    local->unread = false;
    stream_resume(local->socket);
    stream_drain(local->socket);
    if (local->exited)
        tasks_exited(local);
}

void tasks_start(struct node *node)
{
    struct tasks *tasks = node->tasks;

    for (uint32_t i = 0; i < node->step.task_count; i++)
        if (!tasks->locals[i].attached)
            tasks->public[i] =
                (struct task){map_node_rank(node->step.map, node->step.node, i), 0, g_strdup("")};
    for (const struct served *at = node->served; at < node->served + PROTOCOL_COUNT; at++)
        at->protocol->start(at->self);
    for (uint32_t i = 0; i < node->step.task_count; i++) {
        if (tasks->locals[i].fate >= FATE_NEVER_BEGAN)
            tell_protocols_ended(node, i);
        if (tasks->locals[i].unread)
            catch_up(&tasks->locals[i]);
    }
    for (guint i = 0; i < tasks->deaths->len; i++)
        tasks_announce_death(node, g_array_index(tasks->deaths, uint32_t, i));
}

bool tasks_is_gone(const struct node *node, uint32_t local)
{
    return node->tasks->locals[local].fate != FATE_ALIVE;
}

pid_t tasks_pid(const struct node *node, uint32_t index, bool program)
{
    const struct local *local = &node->tasks->locals[index];

    if (local->exited)
        return 0;
    return program && local->program ? local->program : node->step.tasks[index].pid;
}

static enum rank_state state_of(const struct local *local)
{
    if (local->exited || local->vanished)
        return RANK_EXITED;
    if (waits_has(local->node, nullptr, local->index))
        return RANK_IN_FENCE;
    return local->active ? RANK_RUNNING : local->dialect ? RANK_FINALIZED : RANK_STARTING;
}

GVariant *tasks_survey(const struct node *node, GBytes *key)
{
    GVariantBuilder ranks;

    g_variant_builder_init(&ranks, G_VARIANT_TYPE("a" SURVEY_RANK));
    for (uint32_t i = 0; node->started && i < node->step.task_count; i++) {
        const struct local *local = &node->tasks->locals[i];
        pid_t pid = tasks_pid(node, i, true);
        g_autofree char *path = g_strdup_printf("/proc/%d/comm", pid), *name = nullptr;

        g_file_get_contents(path, &name, nullptr, nullptr);
        g_variant_builder_add(&ranks, "(ui^ayyyb)", rank_of(local), pid,
                              name ? g_strchomp(name) : "", local->dialect, state_of(local),
                              waits_has(node, key, i));
    }
    return g_variant_new("(uua" SURVEY_RANK ")", node->tree_rounds, node->other_rounds, &ranks);
}
