/* A task is often a script, so a signal goes to all its descendants. They are remembered, since
 * their parent's death makes orphans of them. */
#include "server/node/node.h"

#include "common/process.h"
#include "server/child.h"
#include "server/roles.h"

#include <signal.h>
#include <string.h>

struct signals {
    GHashTable *victims; /* pids */
    struct timer *grace;
};

/* Parents come first in `order`: a script whose command ended before it would start the next. */
static void add_family(GHashTable *family, GArray *order, pid_t pid)
{
    g_autoptr(GArray) children = process_children(pid);

    if (!children || !g_hash_table_add(family, GINT_TO_POINTER(pid)))
        return;
    g_array_append_val(order, pid);
    for (guint i = 0; i < children->len; i++)
        add_family(family, order, g_array_index(children, pid_t, i));
}

static void kill_step(void *arg)
{
    struct node *node = arg;

    child_signal_step(node->loop, SIGKILL);
    signals_send(node, SIGKILL);
}

static struct signals *signals_of(struct node *node)
{
    if (!node->signals) {
        node->signals = g_new(struct signals, 1);
        *node->signals = (struct signals){g_hash_table_new(nullptr, nullptr),
                                          timer_new(node->loop, kill_step, node)};
    }
    return node->signals;
}

void signals_send(struct node *node, int signal)
{
    struct signals *signals = signals_of(node);
    GHashTable *family = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(pid_t));
    GHashTableIter members;
    void *pid;

    for (uint32_t i = 0; i < node->step.task_count; i++)
        if (tasks_pid(node, i, false))
            add_family(family, order, tasks_pid(node, i, false));
    g_hash_table_iter_init(&members, signals->victims);
    while (g_hash_table_iter_next(&members, &pid, nullptr))
        add_family(family, order, GPOINTER_TO_INT(pid));
    node->bereft = true;
    for (guint i = 0; i < order->len; i++)
        kill(g_array_index(order, pid_t, i), signal);
    g_hash_table_unref(signals->victims);
    signals->victims = family;
}

void signals_end_step(struct node *node)
{
    timer_start(signals_of(node)->grace, GRACE_MILLISECONDS);
    /* Slurm would kill scancel if the local tasks ended first, and it reaches them too. */
    if (!child_signal_step(node->loop, SIGTERM))
        signals_send(node, SIGTERM);
}

static gboolean is_running(void *pid, void *, void *)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", GPOINTER_TO_INT(pid)), *stat = nullptr;

    return g_file_get_contents(path, &stat, nullptr, nullptr) && strrchr(stat, ')') &&
           !g_str_has_prefix(strrchr(stat, ')'), ") Z");
}

bool signals_pending(const struct node *node)
{
    return node->signals && g_hash_table_find(node->signals->victims, is_running, nullptr);
}
